/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The probes of attach. commands.c has the overview.
 */
#ifndef _KPMC_ATTACH_H
#define _KPMC_ATTACH_H

#include <kpmc/impl.h>
#include <linux/kprobes.h>

#include "attach/costs.h"
#include "attach/symbol.h"
#include "attach/tree.h"

/* probe.c */

/* A kretprobe that measures each call of its function as a span. */
struct kpmc_probe {
	struct kretprobe kretprobe;
	struct __kpmc_region descriptor;	/* no call is measured while its key is off */
	u8 opcode;				/* kpmc_probe_opcode() when it was registered */
	unsigned long missed;			/* hits that the region has been told of */
	bool has_missed;			/* since its row restarted */
	struct kpmc_site_costs __percpu *costs;	/* those of its type, or kpmc_no_costs */
	unsigned int hops;			/* kpmc_lookup_hops(), for the entry handler */
	u32 bucket;				/* in the kernel's table */
	unsigned int ahead;			/* kpmc's newer probes in that bucket */
	struct list_head lookup_node;
	struct kpmc_tree tree;
};

void kpmc_probe_set_handlers(struct kretprobe *kretprobe);

/* Count as dropped the hits that the kernel has missed since the last call. Needs kpmc_mutex. */
void kpmc_probe_collect_missed(struct kpmc_probe *probe);

bool kpmc_probe_has_missed(const struct kpmc_probe *probe);

/* lookup.c */

/* Call for each probe that the kernel has registered, in that order, or has unregistered. */
void kpmc_lookup_add(struct kpmc_probe *probe);
void kpmc_lookup_remove(struct kpmc_probe *probe);

/* How many of kpmc's other probes the kernel passes on its way to @probe, at each hit. */
unsigned int kpmc_lookup_hops(const struct kpmc_probe *probe);

/* For calibration: search as the kernel does. The second makes KPMC_LOOKUP_FAR more hops. */
#define KPMC_LOOKUP_FAR		4
void kpmc_lookup_near(void);
void kpmc_lookup_far(void);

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
 * Preparing returns -EBUSY if the probe needs ftrace, and that is switched off.
 */
int kpmc_probe_prepare(struct kpmc_probe *probe, unsigned int max_calls);
int kpmc_probe_arm(struct kpmc_probe *probe);
void kpmc_probe_settle(struct kpmc_probe *probe, unsigned long since);

#define KPMC_PROBES_AT_ONCE	64
void kpmc_probes_unregister(struct kpmc_probe **probes, unsigned int nr);

/* False while kprobes are disarmed. */
bool kpmc_probe_is_armed(const struct kpmc_probe *probe);

/* reference.c */

struct kpmc_reference {
	struct list_head node;
	const struct kpmc_probe_type *type;
	unsigned int users;
	struct kpmc_probe probe;
	struct kpmc_reference *chain;
	struct kpmc_calibrator calibrator;
};

/*
 * The caller serializes these two. The first returns an ERR_PTR() on failure. From then
 * on @probe uses the reference's costs, so unregister it before the second.
 */
struct kpmc_reference *kpmc_probe_get_reference(struct kpmc_probe *probe);
void kpmc_probe_put_reference(struct kpmc_reference *reference);

/* All probes of one type share these. */
struct kpmc_calibrations *kpmc_reference_calibrations(struct kpmc_reference *reference);

/* Have the next calls of its empty function make spans on @slot. Needs kpmc_mutex. */
void kpmc_reference_aim(struct kpmc_reference *reference, struct __kpmc_slot __percpu *slot,
			bool enabled);

/*
 * Make a span on @slot through each reference. Needs kpmc_mutex, and the caller keeps
 * the references from coming and going.
 */
void kpmc_probe_call_references(struct __kpmc_slot __percpu *slot);

#endif
