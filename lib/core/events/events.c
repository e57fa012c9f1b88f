// SPDX-License-Identifier: GPL-2.0
#include <linux/ctype.h>
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "core/compat.h"
#include "core/events/events.h"
#include "core/events/names.h"
#include "core/events/raw.h"

/* The longest spelling of one event; its name is shorter. */
#define SPEC_SIZE 192

static int parse_modifiers(struct kpmc_event *event, const char *text, const char *spec,
			   struct kpmc_error *error)
{
	static const char letters[] = "ukhGH";

	if (event->type == KPMC_TYPE_TIME)
		return kpmc_fail(error, -EINVAL, "%.96s: time takes no modifier", spec);
	if (!*text)
		return kpmc_fail(error, -EINVAL, "%.96s: no modifier after the colon", spec);

	for (; *text; text++) {
		const char *letter = strchr(letters, *text);

		if (!letter)
			return kpmc_fail(error, -EINVAL,
					 "%.96s: unknown modifier '%c'; there are u, k, h, G and H",
					 spec, *text);
		event->modifiers |= BIT(letter - letters);
	}
	return 0;
}

/* PMU/TERMS/[:][MODIFIERS] */
static int parse_with_terms(struct kpmc_event *event, const char *spec, enum kpmc_vendor vendor,
			    struct kpmc_error *error)
{
	char buffer[SPEC_SIZE], *rest = buffer, *pmu, *terms;
	int ret;

	strscpy(buffer, spec, sizeof(buffer));
	pmu = strsep(&rest, "/");
	terms = strsep(&rest, "/");
	if (!rest)
		return kpmc_fail(error, -EINVAL, "%.96s: the closing / is missing", spec);

	ret = kpmc_raw_parse_terms(event, pmu, terms, vendor, spec, error);
	if (ret || !*rest)
		return ret;
	return parse_modifiers(event, rest + (*rest == ':'), spec, error);
}

/* NAME[:MODIFIERS] or rHEX[:MODIFIERS]. Leaves @spec in the case that perf lists it in. */
static int parse_plain(struct kpmc_event *event, char *spec, struct kpmc_error *error)
{
	char *colon = strchr(spec, ':');

	if (colon)
		*colon = '\0';
	if (!kpmc_raw_parse_hex(event, spec) && !kpmc_names_parse(event, spec))
		return kpmc_names_refuse(spec, error);
	if (!colon)
		return 0;
	*colon = ':';
	return parse_modifiers(event, colon + 1, spec, error);
}

static int parse_event(struct kpmc_event *event, char *spec, enum kpmc_vendor vendor,
		       struct kpmc_error *error)
{
	int ret = strchr(spec, '/') ? parse_with_terms(event, spec, vendor, error) :
				      parse_plain(event, spec, error);

	if (!ret && !event->name[0] && strscpy(event->name, spec, sizeof(event->name)) < 0)
		return kpmc_fail(error, -EINVAL, "%.96s: over %d bytes; give it a name= term", spec,
				 KPMC_EVENT_NAME_SIZE - 1);
	return ret;
}

/* Commas between a pair of slashes separate terms, not events. */
static size_t spec_length(const char *text)
{
	bool in_terms = false;
	size_t n;

	for (n = 0; text[n] && (in_terms || text[n] != ','); n++)
		if (text[n] == '/')
			in_terms = !in_terms;
	return n;
}

/* Copy @text without the blanks at its ends and around its commas. */
static int copy_text(char *to, const char *text, struct kpmc_error *error)
{
	size_t n = 0;

	for (text = skip_spaces(text); *text; text++) {
		if (isspace(*text)) {
			text = skip_spaces(text);
			if (!*text)
				break;
			if (*text != ',' && to[n - 1] != ',')
				return kpmc_fail(error, -EINVAL,
						 "a comma is missing before '%.32s'", text);
		}
		if (n == KPMC_EVENTS_TEXT_SIZE - 1)
			return kpmc_fail(error, -E2BIG, "the event list is over %zu bytes", n);
		to[n++] = *text;
	}
	return 0;
}

int kpmc_events_parse(struct kpmc_events *events, const char *text, enum kpmc_vendor vendor,
		      struct kpmc_error *error)
{
	int ret;

	memset(events, 0, sizeof(*events));
	ret = copy_text(events->text, text, error);
	if (ret)
		return ret;

	text = events->text;
	do {
		size_t length = spec_length(text);
		struct kpmc_event *event;
		char spec[SPEC_SIZE];

		if (!length)
			return kpmc_fail(error, -EINVAL, "event %u of the list is empty",
					 events->nr + 1);
		if (length >= sizeof(spec))
			return kpmc_fail(error, -E2BIG, "%.32s...: an event is at most %d bytes",
					 text, SPEC_SIZE - 1);
		strscpy(spec, text, length + 1);
		text += length;
		if (events->nr == KPMC_MAX_EVENTS)
			return kpmc_fail(error, -E2BIG, "%s: a list has at most %d events", spec,
					 KPMC_MAX_EVENTS);

		event = &events->event[events->nr];
		ret = parse_event(event, spec, vendor, error);
		if (ret)
			return ret;
		if (kpmc_events_find(events, event->name) >= 0)
			return kpmc_fail(error, -EINVAL, "%s is in the list twice", event->name);
		events->nr++;
	} while (*text++);
	return 0;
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
