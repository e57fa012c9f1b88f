// SPDX-License-Identifier: GPL-2.0
/*
 * IPC, miss rates and misses per thousand instructions. The kernel's own code,
 * lib/core/events/, decides which ratios a file's events allow. This file hands
 * it the events, and gives the ratios the names that the command's output uses.
 */
#include <assert.h>
#include <math.h>

#include "core/events/ratios.h"
#include "model/ratio.h"

static_assert(KPMC_MAX_EVENTS >= MAX_RATIO_EVENTS, "the Makefile's KPMC_MAX_EVENTS is too low");

/* The file may be from any processor. The vendor affects only raw codes, which no ratio uses. */
static bool parse_events(struct kpmc_events *events, const char *text)
{
	struct kpmc_error error;

	return !kpmc_events_parse(events, text, KPMC_VENDOR_INTEL, &error) ||
	       !kpmc_events_parse(events, text, KPMC_VENDOR_AMD, &error) ||
	       !kpmc_events_parse(events, text, KPMC_VENDOR_OTHER, &error);
}

/* What @name alone says about an event. One that the kernel does not know is a raw event. */
static struct kpmc_event event_from_name(const char *name)
{
	char *raw = xasprintf("r0%s", strchrnul(name, ':'));
	struct kpmc_event event = { .type = PERF_TYPE_RAW };
	struct kpmc_events parsed;

	if ((parse_events(&parsed, name) || parse_events(&parsed, raw)) && parsed.nr == 1)
		event = parsed.event[0];
	strscpy(event.name, name, sizeof(event.name));
	free(raw);
	return event;
}

/* Add those of the kernel's ratios for @events that @ratios does not have yet. */
static void add_ratios(struct ratios *ratios, const struct kpmc_events *events)
{
	struct kpmc_ratios found;

	kpmc_ratios_find(&found, events);
	for (const struct kpmc_ratio *new = found.ratio; new < found.ratio + found.nr; new++) {
		struct ratio *r = ratios->list, *end = r + ratios->nr;

		while (r < end && (r->numerator != new->num || r->scale != new->scale))
			r++;
		if (r == end && ratios->nr < MAX_RATIOS)
			ratios->list[ratios->nr++] = (struct ratio){
				.numerator = new->num, .denominator = new->den, .scale = new->scale,
			};
	}
}

static const char *ratio_word(const struct ratio *r)
{
	if (r->scale == KPMC_RATIO_IPC)
		return "ipc";
	return r->scale == KPMC_RATIO_PERCENT ? "-miss%" : "-mpki";
}

/*
 * Name @r after its numerator @event: "instructions:k" gives "ipc:k", and
 * "cache-misses" gives "cache-miss%". Returns false if @event ends otherwise.
 */
static bool name_by_ending(struct ratio *r, const char *event)
{
	const char *ending = r->scale == KPMC_RATIO_IPC ? "instructions" : "-misses";
	const char *modifiers = strchrnul(event, ':');
	int stem = modifiers - event - (int)strlen(ending);

	if (stem < 0 || strncmp(event + stem, ending, strlen(ending)))
		return false;
	snprintf(r->name, sizeof(r->name), "%.*s%s%s", stem, event, ratio_word(r), modifiers);
	return true;
}

/* Names are JSON keys, so they must differ even where the kernel's column titles do not. */
static void name_ratio(struct ratio *r, const char *event, bool only_ipc)
{
	const char *misses = strstr(event, "-misses/");

	if (name_by_ending(r, event))
		return;
	if (r->scale == KPMC_RATIO_IPC && only_ipc)
		snprintf(r->name, sizeof(r->name), "ipc%s", strchrnul(event, ':'));
	else if (r->scale == KPMC_RATIO_IPC)
		snprintf(r->name, sizeof(r->name), "ipc(%s)", event);
	else if (misses)
		snprintf(r->name, sizeof(r->name), "%.*s%s%s", (int)(misses - event), event,
			 ratio_word(r), strchr(misses, '/'));
	else
		snprintf(r->name, sizeof(r->name), "(%s)%s", event, ratio_word(r));
}

/*
 * @event_list is the text that the kernel made the events from, or NULL. Only it
 * can tell what an event counts that was renamed, as in "cpu/cycles,name=c/".
 */
void ratios_find(struct ratios *ratios, const char * const *names, size_t nr_names,
		 const char *event_list)
{
	struct kpmc_events by_name = { .nr = nr_names }, by_list = { .nr = nr_names }, listed;
	bool has_list = event_list && parse_events(&listed, event_list);
	size_t nr_ipcs = 0;

	for (size_t e = 0; e < nr_names; e++) {
		int i = has_list ? kpmc_events_find(&listed, names[e]) : -ENOENT;

		by_name.event[e] = event_from_name(names[e]);
		by_list.event[e] = i < 0 ? by_name.event[e] : listed.event[i];
	}
	ratios->nr = 0;
	add_ratios(ratios, &by_list);
	/* Scripts read these keys, so a ratio that the names promise is always there. */
	add_ratios(ratios, &by_name);

	for (size_t i = 0; i < ratios->nr; i++)
		nr_ipcs += ratios->list[i].scale == KPMC_RATIO_IPC;
	for (size_t i = 0; i < ratios->nr; i++)
		name_ratio(&ratios->list[i], names[ratios->list[i].numerator], nr_ipcs == 1);
}

void ratios_of_profile(struct ratios *ratios, const struct profile *p)
{
	ratios_find(ratios, p->events, p->nr_events, profile_text(p, NULL, "event_list"));
}

double ratio_of(const struct ratio *ratio, double numerator, double denominator)
{
	return numerator >= 0 && denominator > 0 ? ratio->scale * numerator / denominator : NAN;
}

double ratio_of_row(const struct ratio *ratio, const struct profile *p, const struct row *r)
{
	if (r->latency)
		return NAN;
	/* A VM's totals span all core types, and their ratio describes none of them. */
	if (r->kind != ROW_REGION && !r->core_type && p->nr_core_types > 1)
		return NAN;
	return ratio_of(ratio, row_sum(r, ratio->numerator), row_sum(r, ratio->denominator));
}
