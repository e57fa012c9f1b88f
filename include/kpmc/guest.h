/* SPDX-License-Identifier: GPL-2.0 */
/*
 * KVM guests: what one virtual machine counts, in the guest and in the host.
 */
#ifndef _KPMC_GUEST_H
#define _KPMC_GUEST_H

#include <kpmc/counter.h>

struct kpmc_guest;

/**
 * struct kpmc_guest_reading - one event, summed over a virtual machine's threads
 * @guest: while they ran the guest's code
 * @host: while they ran KVM, the rest of the host's kernel, or the monitor
 */
struct kpmc_guest_reading {
	struct kpmc_reading guest;
	struct kpmc_reading host;
};

#define __KPMC_GUEST_LAYOUT								\
	(__KPMC_LAYOUT_VERSION + __kpmc_term(1, sizeof(struct kpmc_guest_reading)) +	\
	 __kpmc_member(2, kpmc_guest_reading, guest) +					\
	 __kpmc_member(3, kpmc_guest_reading, host))
__KPMC_LAYOUT_MARK(guest, __KPMC_GUEST_LAYOUT);

#if __KPMC_HAS(CONFIG_KPMC_GUEST)

/**
 * kpmc_guest_open() - start counting a virtual machine
 * @events: the event list, without the modifiers G and H
 * @pid: the monitor's process, such as QEMU's, in the caller's PID namespace
 *
 * This counts all threads of the process, including later ones. Each event takes
 * two hardware counters. With too few, perf multiplexes them, and ``running_ns``
 * falls behind.
 *
 * Context: May sleep. Takes the CPU hotplug lock.
 * Return: as kpmc_counter_open_task(); ``-EAGAIN`` if the process kept starting
 * threads during the call.
 */
struct kpmc_guest *kpmc_guest_open(const char *events, pid_t pid);

/**
 * kpmc_guest_read() - read a virtual machine's counts, also after it has exited
 * @guest: the virtual machine
 * @readings: set on success, in the list's order
 * @nr: how many events to read, from the first
 *
 * Context: May sleep.
 * Return: 0, or ``-EINVAL`` if there are not @nr events.
 */
int kpmc_guest_read(struct kpmc_guest *guest, struct kpmc_guest_reading *readings,
		    unsigned int nr);

/**
 * kpmc_guest_close() - stop counting a virtual machine
 * @guest: the virtual machine; or NULL or an ERR_PTR()
 *
 * Context: May sleep.
 */
void kpmc_guest_close(struct kpmc_guest *guest);

#else

static inline struct kpmc_guest *kpmc_guest_open(const char *events, pid_t pid)
{
	return NULL;
}

static inline int kpmc_guest_read(struct kpmc_guest *guest, struct kpmc_guest_reading *readings,
				  unsigned int nr)
{
	return -ENODATA;
}

static inline void kpmc_guest_close(struct kpmc_guest *guest)
{
}

#endif

#endif /* _KPMC_GUEST_H */
