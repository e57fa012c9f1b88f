/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The one event list that regions and tasks share, kept counting on every
 * online CPU for as long as it has a user.
 */
#ifndef _KPMC_COUNTERS_H
#define _KPMC_COUNTERS_H

#include <linux/mutex.h>
#include <linux/notifier.h>

#include "core/counters/set.h"

/*
 * kpmc_mutex guards these counters and all that is built on them. Readers need
 * only the mutex. Writers use kpmc_lock(), which takes the hotplug lock first.
 * Under either, call nothing that takes the hotplug lock itself.
 */
extern struct mutex kpmc_mutex;
void kpmc_lock(void);
void kpmc_unlock(void);

enum kpmc_method {
	KPMC_METHOD_SERIALIZED,
	KPMC_METHOD_RELAXED,
	KPMC_METHOD_PERF,
	KPMC_NR_METHODS
};

extern const char * const kpmc_method_names[KPMC_NR_METHODS];

struct kpmc_cpu {
	bool counting;
	bool checked;			/* has passed the self-check with this list */
	int failure;			/* why it is not counting though it should, or 0 */
	struct kpmc_error cause;
	unsigned int read_ns;
	struct kpmc_set set;		/* keeps its description once closed */
};

/* Notifications, all under kpmc_lock(). */
enum kpmc_counters_action {
	/* The sets of these CPUs (a cpumask) may be read from now on. */
	KPMC_COUNTERS_UP,
	/* Start no more reads there. The sets are closed an RCU grace period later. */
	KPMC_COUNTERS_DOWN,
	/* The list or method may change (a struct kpmc_change). A client can refuse this. */
	KPMC_COUNTERS_PREPARE,
	/* The change that was prepared will not happen. */
	KPMC_COUNTERS_ABORT,
	/* The list or method has changed. No CPU is up, so nothing is reading. */
	KPMC_COUNTERS_CHANGED,
	/* These CPUs (a cpumask) have come online or woken: open your own events there. */
	KPMC_CPUS_USABLE,
	/* They are about to go offline or to sleep: close those events. Both may repeat. */
	KPMC_CPUS_UNUSABLE,
};

struct kpmc_change {
	const struct kpmc_events *events;
	struct kpmc_error *error;
};

/* These take the lock themselves. */
void kpmc_counters_register(struct notifier_block *notifier);
void kpmc_counters_unregister(struct notifier_block *notifier);
int kpmc_counters_set_events(const char *text, struct kpmc_error *error);
int kpmc_counters_set_method(enum kpmc_method method, struct kpmc_error *error);

/* Under kpmc_lock(). A CPU that cannot count is retried, and is no failure of the caller's. */
void kpmc_counters_get(void);
void kpmc_counters_put(void);

/* Under kpmc_mutex. The list is also stable for whoever may read a set. */
const struct kpmc_events *kpmc_counters_events(void);
enum kpmc_method kpmc_counters_method(void);
const struct kpmc_cpu *kpmc_counters_cpu(unsigned int cpu);
/* Whether the system is on its way into or out of sleep, when no CPU's event may be open. */
bool kpmc_counters_suspended(void);

/* Why the list is "time" though nobody asked for that, or NULL. */
const char *kpmc_counters_fallback(void);

/* Choose the first list: @text, or the default if that is NULL or empty. */
int kpmc_counters_choose(const char *text, struct kpmc_error *error);

int kpmc_counters_init(void);
void kpmc_counters_exit(void);

#endif
