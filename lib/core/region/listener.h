/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How the layers above the core hear of what happens to CPUs, counters and regions.
 */
#ifndef _KPMC_REGION_LISTENER_H
#define _KPMC_REGION_LISTENER_H

#include <linux/cpumask.h>
#include <linux/list.h>

struct kpmc_region;
struct kpmc_row;

/* Any function may be NULL. Unless it says otherwise, each runs under kpmc_lock(). */
struct kpmc_listener {
	/* These CPUs have come online or woken, or are about to go or sleep. Both may repeat. */
	void (*cpus_came)(const struct cpumask *cpus);
	void (*cpus_going)(const struct cpumask *cpus);

	/* The shared counters of these CPUs may be read now. Their regions start afterwards. */
	void (*counters_started)(const struct cpumask *cpus);
	/* Start no more reads there. The counters are closed a grace period later. */
	void (*counters_stopping)(const struct cpumask *cpus);
	/* The event list or the read method has changed. Nothing is reading. */
	void (*list_changed)(void);

	/* A new region is about to be enabled for the first time. Its options may be set. */
	void (*region_created)(struct kpmc_region *region);
	/* It has been disabled, and no more of its spans begin. */
	void (*region_disabled)(struct kpmc_region *region);
	/* It is about to be freed, and no span can reach it. */
	void (*region_freed)(struct kpmc_region *region);
	/* Under kpmc_mutex: its records are about to be read or stopped. Add any drops to them. */
	void (*region_reading)(const struct kpmc_region *region);

	/* The row is about to be emptied or removed, with the event list unchanged. */
	void (*row_ending)(const struct kpmc_row *row);
	/* The row is being emptied. Its records have been stopped for a grace period. */
	void (*row_emptied)(const struct kpmc_row *row);
	/* An instance's rows, or some regions, are about to go. All of them still exist. */
	void (*rows_leaving)(void);
	/* The row is being freed. A span may use it for another grace period. */
	void (*row_freed)(struct kpmc_row *row);
	/* These two run under kpmc_registry_mutex alone, and may wait for holders of kpmc_mutex. */
	void (*row_added)(struct kpmc_row *row);
	void (*row_removed)(struct kpmc_row *row);

	struct list_head node;
};

extern struct list_head kpmc_listeners;

/* Call these while there are no regions. They take kpmc_mutex. */
void kpmc_listener_add(struct kpmc_listener *listener);
void kpmc_listener_remove(struct kpmc_listener *listener);

/* Call @function of each listener that has it. */
#define kpmc_listeners_tell(function, ...) do {			\
	struct kpmc_listener *__listener;			\
								\
	list_for_each_entry(__listener, &kpmc_listeners, node)	\
		if ((*__listener).function)			\
			(*__listener).function(__VA_ARGS__);	\
} while (0)

#endif
