/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Event lists, spelled as perf spells them. This layer touches no hardware.
 */
#ifndef _KPMC_EVENTS_H
#define _KPMC_EVENTS_H

#include <kpmc/impl.h>
#include <linux/bits.h>
#include <linux/types.h>
#include <uapi/linux/perf_event.h>

#include "core/arch/vendor.h"
#include "core/error.h"

#define KPMC_EVENT_NAME_SIZE	64
#define KPMC_PMU_NAME_SIZE	32
#define KPMC_EVENTS_TEXT_SIZE	1024

/* The clock, in nanoseconds. It needs no counter. */
#define KPMC_TYPE_TIME		U32_MAX

/* The modifiers that were written, in the order of "ukhGH". */
#define KPMC_MOD_USER		BIT(0)
#define KPMC_MOD_KERNEL		BIT(1)
#define KPMC_MOD_HV		BIT(2)
#define KPMC_MOD_GUEST		BIT(3)
#define KPMC_MOD_HOST		BIT(4)

#define KPMC_MOD_LEVELS		(KPMC_MOD_USER | KPMC_MOD_KERNEL | KPMC_MOD_HV)
#define KPMC_MOD_WORLDS		(KPMC_MOD_GUEST | KPMC_MOD_HOST)

/* Bits of config that Intel added with version 6 of its PMU. */
#define KPMC_INTEL_EQ		BIT_ULL(36)
#define KPMC_INTEL_UMASK2	GENMASK_ULL(47, 40)

struct kpmc_event {
	char name[KPMC_EVENT_NAME_SIZE];
	char pmu[KPMC_PMU_NAME_SIZE];	/* the one core type that counts it, or empty */
	u32 type;			/* PERF_TYPE_* or KPMC_TYPE_TIME */
	u32 modifiers;
	u64 config;
	u64 config1;
	u64 config2;
};

struct kpmc_events {
	unsigned int nr;
	struct kpmc_event event[KPMC_MAX_EVENTS];
	char text[KPMC_EVENTS_TEXT_SIZE];	/* parses to this list again */
};

int kpmc_events_parse(struct kpmc_events *events, const char *text, enum kpmc_vendor vendor,
		      struct kpmc_error *error);

/* The position of the event called @name, or -ENOENT. */
int kpmc_events_find(const struct kpmc_events *events, const char *name);

/* What to ask perf for: a pinned counting event. */
void kpmc_event_attr(const struct kpmc_event *event, struct perf_event_attr *attr);

/* Whether any few instructions of the host's kernel make @event count. */
bool kpmc_event_always_counts(const struct kpmc_event *event);

/* How the event's name misleads on @vendor's processors, or NULL. */
const char *kpmc_event_caveat(const struct kpmc_event *event, enum kpmc_vendor vendor);

static inline bool kpmc_event_is(const struct kpmc_event *event, enum perf_hw_id id)
{
	return event->type == PERF_TYPE_HARDWARE && event->config == id;
}

#endif
