// SPDX-License-Identifier: GPL-2.0
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "core/compat.h"
#include "core/events/causes.h"
#include "core/events/events.h"
#include "core/events/parser.h"

static int kpmc_events_add(struct kpmc_events *events, struct kpmc_parser *parser)
{
	struct kpmc_event *event = &events->event[events->nr];
	int ret;

	if (events->nr == KPMC_MAX_EVENTS)
		return kpmc_fail(parser->error, -E2BIG, "%s: a list has at most %d events",
				 parser->spec, KPMC_MAX_EVENTS);

	ret = kpmc_parser_read(parser, event);
	if (!ret && parser->vendor == KPMC_VENDOR_INTEL)
		ret = kpmc_causes_check_topdown(parser, event);
	if (ret)
		return ret;
	if (!event->name[0] && strscpy(event->name, parser->spec, sizeof(event->name)) < 0)
		return kpmc_fail(parser->error, -EINVAL,
				 "%.96s: over %d bytes; give it a name= term", parser->spec,
				 KPMC_EVENT_NAME_SIZE - 1);
	if (kpmc_events_find(events, event->name) >= 0)
		return kpmc_fail(parser->error, -EINVAL, "%s is in the list twice", event->name);
	events->nr++;
	return 0;
}

int kpmc_events_parse(struct kpmc_events *events, const char *text, enum kpmc_vendor vendor,
		      struct kpmc_error *error)
{
	struct kpmc_parser parser = {
		.vendor = vendor,
		.error = error,
		.advice = "; only the kpmc command resolves a PMU's or a vendor's own names",
	};
	int ret;

	memset(events, 0, sizeof(*events));
	ret = kpmc_parser_start(&parser, events->text, text);
	while (!ret && parser.rest)
		ret = kpmc_parser_next(&parser) ?: kpmc_events_add(events, &parser);
	return ret;
}
EXPORT_SYMBOL_FOR_KUNIT(kpmc_events_parse);

int kpmc_events_find(const struct kpmc_events *events, const char *name)
{
	unsigned int i;

	for (i = 0; i < events->nr; i++)
		if (!strcmp(events->event[i].name, name))
			return i;
	return -ENOENT;
}

void kpmc_event_attr(const struct kpmc_event *event, struct perf_event_attr *attr)
{
	u32 modifiers = event->modifiers;

	/* Guests are left out unless asked for: counting them blocks mediated vPMUs. */
	if (!(modifiers & KPMC_MOD_WORLDS))
		modifiers |= KPMC_MOD_HOST;
	if (!(modifiers & KPMC_MOD_LEVELS))
		modifiers |= KPMC_MOD_LEVELS;

	*attr = (struct perf_event_attr) {
		.size = sizeof(*attr),
		.type = event->type,
		.config = event->config,
		.config1 = event->config1,
		.config2 = event->config2,
		.pinned = true,
		.exclude_user = !(modifiers & KPMC_MOD_USER),
		.exclude_kernel = !(modifiers & KPMC_MOD_KERNEL),
		.exclude_hv = !(modifiers & KPMC_MOD_HV),
		.exclude_guest = !(modifiers & KPMC_MOD_GUEST),
		.exclude_host = !(modifiers & KPMC_MOD_HOST),
	};
}
EXPORT_SYMBOL_FOR_KUNIT(kpmc_event_attr);

bool kpmc_event_always_counts(const struct kpmc_event *event)
{
	struct perf_event_attr attr;

	kpmc_event_attr(event, &attr);
	return !attr.exclude_kernel && !attr.exclude_host &&
	       (kpmc_event_is(event, PERF_COUNT_HW_INSTRUCTIONS) ||
		kpmc_event_is(event, PERF_COUNT_HW_CPU_CYCLES));
}

const char *kpmc_event_caveat(const struct kpmc_event *event, enum kpmc_vendor vendor)
{
	if (!kpmc_event_is(event, PERF_COUNT_HW_CACHE_MISSES) &&
	    !kpmc_event_is(event, PERF_COUNT_HW_CACHE_REFERENCES))
		return NULL;
	if (vendor == KPMC_VENDOR_AMD)
		return "on AMD Zen this counts the L2 cache, not the last level";
	if (vendor == KPMC_VENDOR_ARM)
		return "on Arm this counts the L1 data cache, not the last level";
	return NULL;
}
EXPORT_SYMBOL_FOR_KUNIT(kpmc_event_caveat);
