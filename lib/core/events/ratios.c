// SPDX-License-Identifier: GPL-2.0
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "core/compat.h"
#include "core/events/ratios.h"

#define CACHE_MISS ((u64)PERF_COUNT_HW_CACHE_RESULT_MISS << 16)

/* A ratio means something only between events that count the same code. */
static bool count_together(const struct kpmc_event *a, const struct kpmc_event *b)
{
	return a->modifiers == b->modifiers &&
	       (!a->pmu[0] || !b->pmu[0] || !strcmp(a->pmu, b->pmu));
}

static int find_partner(const struct kpmc_events *events, const struct kpmc_event *event,
			u32 type, u64 config)
{
	unsigned int i;

	for (i = 0; i < events->nr; i++) {
		const struct kpmc_event *other = &events->event[i];

		if (other->type == type && other->config == config && count_together(event, other))
			return i;
	}
	return -ENOENT;
}

static int find_cycles(const struct kpmc_events *events, const struct kpmc_event *event)
{
	if (!kpmc_event_is(event, PERF_COUNT_HW_INSTRUCTIONS))
		return -ENOENT;
	return find_partner(events, event, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
}

/* If @event counts misses, give the config of the event that counts the attempts. */
static bool counts_misses(const struct kpmc_event *event, u64 *attempts)
{
	if (kpmc_event_is(event, PERF_COUNT_HW_CACHE_MISSES))
		*attempts = PERF_COUNT_HW_CACHE_REFERENCES;
	else if (kpmc_event_is(event, PERF_COUNT_HW_BRANCH_MISSES))
		*attempts = PERF_COUNT_HW_BRANCH_INSTRUCTIONS;
	else if (event->type == PERF_TYPE_HW_CACHE && (event->config & CACHE_MISS))
		*attempts = event->config & ~CACHE_MISS;
	else
		return false;
	return true;
}

static void add(struct kpmc_ratios *ratios, const char *name, const char *suffix, int num, int den,
		u16 scale)
{
	struct kpmc_ratio *ratio = &ratios->ratio[ratios->nr];

	if (den < 0)
		return;
	snprintf(ratio->name, sizeof(ratio->name), "%s%s", name, suffix);
	ratio->num = num;
	ratio->den = den;
	ratio->scale = scale;
	ratios->nr++;
}

void kpmc_ratios_find(struct kpmc_ratios *ratios, const struct kpmc_events *events)
{
	unsigned int i;
	u64 attempts;

	ratios->nr = 0;
	for (i = 0; i < events->nr; i++) {
		const struct kpmc_event *event = &events->event[i];

		add(ratios, "ipc", strchrnul(event->name, ':'), i, find_cycles(events, event), 1);
		if (!counts_misses(event, &attempts))
			continue;
		add(ratios, event->name, "%", i, find_partner(events, event, event->type, attempts),
		    100);
		add(ratios, event->name, "/ki", i,
		    find_partner(events, event, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS),
		    1000);
	}
}
EXPORT_SYMBOL_FOR_KUNIT(kpmc_ratios_find);

bool kpmc_ratios_find_ipc(const struct kpmc_events *events, int *instructions, int *cycles)
{
	for (*instructions = 0; *instructions < events->nr; ++*instructions) {
		*cycles = find_cycles(events, &events->event[*instructions]);
		if (*cycles >= 0)
			return true;
	}
	return false;
}
