// SPDX-License-Identifier: GPL-2.0
/*
 * The ratios that a list of events allows. The kpmc command is built with this
 * file too, so that it shows the same ratios as the kernel's tables.
 *
 * A ratio's denominator is looked for by name first, and then by what the events
 * count. Names pair up raw events that the user called "l2-misses" and
 * "l2-references"; what they count pairs up aliases such as "cpu-cycles".
 */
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

/* If @event is called STEM@ending[:MODIFIERS], find [STEM]@partner[:MODIFIERS]. */
static int find_by_name(const struct kpmc_events *events, const struct kpmc_event *event,
			const char *ending, bool keep_stem, const char *partner)
{
	const char *modifiers = strchrnul(event->name, ':');
	int stem = modifiers - event->name - (int)strlen(ending);
	char name[KPMC_EVENT_NAME_SIZE + 8];
	int i;

	if (stem < 0 || strncmp(event->name + stem, ending, strlen(ending)))
		return -ENOENT;
	snprintf(name, sizeof(name), "%.*s%s%s", keep_stem ? stem : 0, event->name, partner,
		 modifiers);
	i = kpmc_events_find(events, name);
	return i >= 0 && count_together(event, &events->event[i]) ? i : -ENOENT;
}

static int find_by_config(const struct kpmc_events *events, const struct kpmc_event *event,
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

/* The denominator of an IPC, if @event counts instructions. */
static int find_cycles(const struct kpmc_events *events, const struct kpmc_event *event)
{
	int i = find_by_name(events, event, "instructions", true, "cycles");

	if (i >= 0 || !kpmc_event_is(event, PERF_COUNT_HW_INSTRUCTIONS))
		return i;
	return find_by_config(events, event, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
}

/* The denominator of a miss rate, if @event counts misses. */
static int find_attempts(const struct kpmc_events *events, const struct kpmc_event *event)
{
	/* As in LLC-loads, branches and cache-references. */
	static const char * const endings[] = { "s", "es", "-references" };
	unsigned int n;
	u64 attempts;

	for (n = 0; n < ARRAY_SIZE(endings); n++) {
		int i = find_by_name(events, event, "-misses", true, endings[n]);

		if (i >= 0)
			return i;
	}
	if (!counts_misses(event, &attempts))
		return -ENOENT;
	return find_by_config(events, event, event->type, attempts);
}

/* The denominator of misses per thousand instructions, if @event counts misses. */
static int find_instructions(const struct kpmc_events *events, const struct kpmc_event *event)
{
	int i = find_by_name(events, event, "-misses", false, "instructions");
	u64 attempts;

	if (i >= 0 || !counts_misses(event, &attempts))
		return i;
	return find_by_config(events, event, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);
}

/* Does nothing if @den is an error. */
static void add_ratio(struct kpmc_ratios *ratios, const char *name, const char *suffix, int num,
		      int den, u16 scale)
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

	ratios->nr = 0;
	for (i = 0; i < events->nr; i++) {
		const struct kpmc_event *event = &events->event[i];
		const char *name = event->name;
		int cycles = find_cycles(events, event);

		if (cycles >= 0) {
			add_ratio(ratios, "ipc", strchrnul(name, ':'), i, cycles, KPMC_RATIO_IPC);
			continue;
		}
		add_ratio(ratios, name, "%", i, find_attempts(events, event), KPMC_RATIO_PERCENT);
		add_ratio(ratios, name, "/ki", i, find_instructions(events, event),
			  KPMC_RATIO_PER_KI);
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
