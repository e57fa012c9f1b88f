/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The probes of attach. commands.c has the overview.
 */
#ifndef _KPMC_ATTACH_H
#define _KPMC_ATTACH_H

#include <kpmc/impl.h>
#include <linux/kprobes.h>

#include "attach/symbol.h"
#include "attach/tree.h"

/* probe.c */

/* A kretprobe that measures each call of its function as a span. */
struct kpmc_probe {
	struct kretprobe kretprobe;
	struct __kpmc_region descriptor;	/* no call is measured while its key is off */
	u8 opcode;				/* kpmc_probe_opcode() when it was registered */
	unsigned long missed;			/* hits that the region has been told of */
	struct kpmc_tree tree;
};

void kpmc_probe_set_handlers(struct kretprobe *kretprobe);

/* Count as dropped the hits that the kernel has missed since the last call. Needs kpmc_mutex. */
void kpmc_probe_collect_missed(struct kpmc_probe *probe);

/* register.c */

/*
 * These sleep, and take the CPU hotplug lock. @probe must be zeroed, except for its
 * kprobe's address or symbol. @max_calls can be in progress at once.
 */
int kpmc_probe_register(struct kpmc_probe *probe, unsigned int max_calls);
void kpmc_probe_unregister(struct kpmc_probe *probe);

/*
 * The same in steps, so that many probes share each wait. A probe that has been
 * prepared must be unregistered. All of a batch have the same @since, in jiffies.
 */
int kpmc_probe_prepare(struct kpmc_probe *probe, unsigned int max_calls);
int kpmc_probe_arm(struct kpmc_probe *probe);
void kpmc_probe_settle(struct kpmc_probe *probe, unsigned long since);

#define KPMC_PROBES_AT_ONCE	64
void kpmc_probes_unregister(struct kpmc_probe **probes, unsigned int nr);

/* False while kprobes are disarmed, or while ftrace is off and the probe relies on it. */
bool kpmc_probe_is_armed(const struct kpmc_probe *probe);

/* reference.c */

struct kpmc_reference;

/* The caller serializes these two. The first returns an ERR_PTR() on failure. */
struct kpmc_reference *kpmc_probe_get_reference(const struct kpmc_probe *probe);
void kpmc_probe_put_reference(struct kpmc_reference *reference);

/* All probes of one type share these. */
struct kpmc_calibrations *kpmc_reference_calibrations(struct kpmc_reference *reference);

/*
 * Call the empty function, which makes one span on @slot. With a NULL @slot, call
 * one that has no probe. Needs kpmc_mutex.
 */
void kpmc_probe_call_reference(struct kpmc_reference *reference, struct __kpmc_slot __percpu *slot);

/* The same for each reference. The caller also keeps them from coming and going. */
void kpmc_probe_call_references(struct __kpmc_slot __percpu *slot);

/* empty_arm64.S and empty_x86.S each have some of these. */

void kpmc_empty_adrp(void);
void kpmc_empty_b(void);
void kpmc_empty_cbz(void);
void kpmc_empty_emulated(void);
void kpmc_empty_ldr(void);
void kpmc_empty_nop(void);
void kpmc_empty_optimized(void);
void kpmc_empty_ret(void);
void kpmc_empty_stepped(void);
void kpmc_empty_tbz(void);

#endif
