// SPDX-License-Identifier: GPL-2.0
/*
 * Event lists. The grammar is the kernel's own parser, lib/core/events/, and what
 * that takes is passed on as it is. Any other event is read again for each core
 * type, with the names and terms of sysfs, perf and libpfm4 added, and passed on
 * as numbers with a name.
 */
#include "core/events/causes.h"
#include "core/events/raw.h"
#include "system/events.h"
#include "system/libpfm.h"
#include "system/perf.h"
#include "system/sysfs.h"

#define ADVICE	"; see 'kpmc list events'"

/* One reading of one event, for one core type. */
struct reading {
	struct kpmc_parser parser;	/* first, so that look_up() finds the rest */
	struct kpmc_error error;
	struct kpmc_event event;
	const struct core_pmu *pmu;
	bool bare;		/* it was written without slashes */
	bool named;		/* a name was found */
	unsigned int off;	/* KPMC_MOD_* that a name of libpfm4's sets to 0 */
	const char *cause;	/* why libpfm4 refused a name that it knows */
};

static const char * const hardware[] = {
	[PERF_COUNT_HW_CPU_CYCLES]		= "cycles",
	[PERF_COUNT_HW_INSTRUCTIONS]		= "instructions",
	[PERF_COUNT_HW_CACHE_REFERENCES]	= "cache-references",
	[PERF_COUNT_HW_CACHE_MISSES]		= "cache-misses",
	[PERF_COUNT_HW_BRANCH_INSTRUCTIONS]	= "branches",
	[PERF_COUNT_HW_BRANCH_MISSES]		= "branch-misses",
	[PERF_COUNT_HW_BUS_CYCLES]		= "bus-cycles",
	[PERF_COUNT_HW_STALLED_CYCLES_FRONTEND]	= "stalled-cycles-frontend",
	[PERF_COUNT_HW_STALLED_CYCLES_BACKEND]	= "stalled-cycles-backend",
	[PERF_COUNT_HW_REF_CPU_CYCLES]		= "ref-cycles",
};

/* In the order of enum perf_hw_cache_id, and of its operations and results. */
static const char * const caches[] = {
	"L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node",
};

static const char * const accesses[] = {
	"loads", "load-misses", "stores", "store-misses", "prefetches", "prefetch-misses",
};

/* The @i-th generic event; false past the last. */
bool events_generic(size_t i, struct generic_event *event)
{
	size_t cache, access;

	if (i < ARRAY_SIZE(hardware)) {
		*event = (struct generic_event){ "", PERF_TYPE_HARDWARE, i };
		snprintf(event->name, sizeof(event->name), "%s", hardware[i]);
		return true;
	}
	cache = (i - ARRAY_SIZE(hardware)) / ARRAY_SIZE(accesses);
	access = (i - ARRAY_SIZE(hardware)) % ARRAY_SIZE(accesses);
	if (cache >= ARRAY_SIZE(caches))
		return false;
	event->type = PERF_TYPE_HW_CACHE;
	event->config = cache | access / 2 << 8 | access % 2 << 16;
	snprintf(event->name, sizeof(event->name), "%s-%s", caches[cache], accesses[access]);
	return true;
}

/* Call @take with each event of @list. The members of a group come with its modifiers. */
void events_split(const char *list, void (*take)(const char *event, void *data), void *data)
{
	char text[KPMC_EVENTS_TEXT_SIZE] = "";
	struct kpmc_error error;
	struct kpmc_parser parser = { .error = &error };

	if (kpmc_parser_start(&parser, text, list))
		die("%s", error.text);
	while (parser.rest) {
		if (kpmc_parser_next(&parser))
			die("%s", error.text);
		take(parser.spec, data);
	}
}

/* These return what kpmc_parser's look_up() does. */
static int apply_term(struct reading *r, const char *key, const char *value)
{
	u64 *words[] = { &r->event.config, &r->event.config1, &r->event.config2 };
	struct term_format format;

	if (!sysfs_format(r->pmu, key, &format))
		return 0;
	if (format.word >= ARRAY_SIZE(words))
		return kpmc_causes_refuse(&r->parser, "kpmc sets only config, config1 and config2");
	return kpmc_raw_parse_field(&r->parser, words[format.word], format.bits, key, value) ?: 1;
}

/* Apply one of the terms that a name stands for. Returns 0 or an error. */
static int apply_defining_term(struct reading *r, const char *key, const char *value)
{
	char cause[96];
	int ret;

	/* perf's tables suggest a period for each event, in case it is sampled. */
	if (same(key, "period"))
		return 0;
	if (same(key, "config"))
		return kpmc_raw_parse_field(&r->parser, &r->event.config, U64_MAX, key, value);
	ret = kpmc_causes_check(&r->parser, KPMC_PART_TERM, key);
	if (!ret)
		ret = apply_term(r, key, value);
	if (ret)
		return ret < 0 ? ret : 0;
	snprintf(cause, sizeof(cause), "it needs the term '%.32s', which this PMU's driver lacks",
		 key);
	return kpmc_causes_refuse(&r->parser, cause);
}

/* Apply a name from sysfs, or else from perf. Both define it by terms. */
static int apply_name(struct reading *r, const char *name)
{
	char *terms = sysfs_event(r->pmu, name), *rest;
	int ret = 0;

	if (!terms) {
		const struct perf_name *known = perf_find(name, r->pmu);

		if (!known)
			return 0;
		if (!known->terms)
			return kpmc_causes_refuse(&r->parser,
						  "this perf lists it without its code; install a newer one");
		terms = xstrdup(known->terms);
	}
	for (rest = terms; rest && !ret;) {
		char *value = strsep(&rest, ","), *key = strsep(&value, "=");

		ret = apply_defining_term(r, key, value);
	}
	free(terms);
	return ret ?: 1;
}

/* A name of libpfm4's may have a value in it, as "UOPS_ISSUED:ANY:c=1" has. */
static int apply_libpfm_name(struct reading *r, const char *key, const char *value)
{
	char *name = xasprintf("%s%s%s", key, value ? "=" : "", value ?: "");
	struct libpfm_event found;
	bool known = libpfm_encode(name, r->pmu, &found, &r->cause);

	free(name);
	/* No term can be added to a generic event. */
	if (!known || (found.type != PERF_TYPE_RAW && !r->bare))
		return 0;
	r->event.type = found.type;
	r->event.config |= found.config;
	r->event.config1 |= found.config1;
	r->event.modifiers |= found.on;
	r->off = found.off;
	return 1;
}

static int look_up(struct kpmc_parser *parser, struct kpmc_event *event, const char *key,
		   const char *value)
{
	struct reading *r = (struct reading *)parser;
	int ret = r->bare ? 0 : apply_term(r, key, value);

	/* The parser also asks about the PMU in "cpu/.../", which is no reason to run perf. */
	if (ret || !*key || same(key, "cpu"))
		return ret;
	if (!value)
		ret = apply_name(r, key);
	if (!ret)
		ret = apply_libpfm_name(r, key, value);
	if (ret && r->named)
		return kpmc_causes_refuse(parser, "give only one event's name");
	r->named |= ret;
	return ret;
}

static int read_event(struct reading *r, const char *spec, enum kpmc_vendor vendor)
{
	r->parser = (struct kpmc_parser){
		.vendor = vendor, .error = &r->error, .advice = ADVICE,
		.look_up = r->pmu ? look_up : NULL,
	};
	strscpy(r->parser.spec, spec, sizeof(r->parser.spec));
	return kpmc_parser_read(&r->parser, &r->event);
}

static bool is_core_pmu(const char *given)
{
	size_t nr;
	const struct core_pmu *pmus = sysfs_core_pmus(&nr);

	for (size_t i = 0; i < nr; i++)
		if (same(given, pmus[i].name))
			return true;
	return false;
}

/* The kernel knows its vendor, and has the last word on terms that only some vendors have. */
static bool kernel_parses(const char *spec, struct reading *r)
{
	for (enum kpmc_vendor vendor = KPMC_VENDOR_OTHER; vendor <= KPMC_VENDOR_ARM; vendor++) {
		*r = (struct reading){};
		if (!read_event(r, spec, vendor))
			return true;
	}
	return false;
}

/* Refuse a name that was found, if it cannot be counted as it was asked for. */
static int check_named(struct reading *r)
{
	unsigned int on = r->event.modifiers;

	if (on & r->off)
		return kpmc_causes_refuse(&r->parser, "its modifiers contradict each other");
	if ((r->off & KPMC_MOD_LEVELS && !(on & KPMC_MOD_LEVELS)) ||
	    (r->off & KPMC_MOD_HOST && !(on & KPMC_MOD_GUEST)))
		return kpmc_causes_refuse(&r->parser,
					  "its modifiers leave nothing to count; say where to count, as in :k or :G");
	/* Only the Intel cores that have top-down metrics have "slots". */
	if (sysfs_has_event(r->pmu, "slots"))
		return kpmc_causes_check_topdown(&r->parser, &r->event);
	return 0;
}

/* Read @spec for @r's core type, as "cpu/NAME/MODIFIERS" if its name ends at @end. */
static int read_split(struct reading *r, const char *spec, const char *end)
{
	char *text = end ? xasprintf("cpu/%.*s/%s", (int)(end - spec), spec, end) : xstrdup(spec);
	int ret;

	*r = (struct reading){ .pmu = r->pmu, .bare = end };
	ret = read_event(r, text, KPMC_VENDOR_OTHER);
	free(text);
	if (!ret && r->named)
		ret = check_named(r);
	return ret;
}

/* Where a name of libpfm4's ends. It has colons, and letters that perf would take for modifiers. */
static const char *libpfm_name_end(const char *spec)
{
	const char *end = spec + strlen(spec), *colon;

	while ((colon = memrchr(spec, ':', end - spec)) && colon + 1 < end &&
	       colon + 1 + strspn(colon + 1, "ukhGHp") == end)
		end = colon;
	return end;
}

/*
 * Read @spec for @r's core type. A name that perf knows ends at the first colon,
 * and perf's modifiers follow. If other words follow, libpfm4 has the first try.
 */
static int read_spec(struct reading *r, const char *spec)
{
	const char *colon = strchrnul(spec, ':');
	bool known;
	char *name;
	int ret;

	if (strchr(spec, '/'))
		return read_split(r, spec, NULL);

	name = must(strndup(spec, colon - spec));
	known = sysfs_has_event(r->pmu, name) || perf_find(name, r->pmu);
	free(name);
	if (!known || colon[strspn(colon, KPMC_PERF_MODIFIERS)]) {
		ret = read_split(r, spec, libpfm_name_end(spec));
		if (!known || r->named)
			return ret;
	}
	return read_split(r, spec, colon);
}

/* libpfm4 also knows perf's software events, but does not say that this is what they are. */
static bool has_own_cause(const char *spec)
{
	struct reading r = {};

	return read_event(&r, spec, KPMC_VENDOR_OTHER) && !strstr(r.error.text, ADVICE) &&
	       !r.event.pmu[0];
}

/* Why @r has failed, allocated; or NULL if looking up names has added nothing to that. */
static char *explain(const struct reading *r, const char *spec)
{
	const char *text = r->error.text;
	size_t quoted = strlen(r->parser.spec);

	if (!r->named && r->cause && !has_own_cause(spec))
		return xasprintf("event '%s': %s" ADVICE, spec, r->cause);
	if (!r->named && r->bare)
		return NULL;
	/* Quote what the user wrote, not what read_split() made of it. */
	if (!strncmp(text, r->parser.spec, quoted))
		return xasprintf("%s%s", spec, text + quoted);
	return xstrdup(text);
}

/* An event as the core types have it. */
struct readings {
	struct reading *found;	/* one for each type that has it */
	size_t nr;
	char *refusal;		/* if none has it, and there is more to say */
	bool named;		/* a type has the name, so the refusal is the whole cause */
};

/* If a core type has the name and cannot count it, the others alone would mislead: none counts. */
static struct readings read_per_core_type(const char *spec)
{
	size_t nr_pmus;
	const struct core_pmu *pmus = sysfs_core_pmus(&nr_pmus);
	struct readings all = { .found = xcalloc(nr_pmus, sizeof(*all.found)) };

	for (size_t i = 0; i < nr_pmus && !all.named; i++) {
		struct reading *r = &all.found[all.nr];
		int ret;

		r->pmu = &pmus[i];
		ret = read_spec(r, spec);
		if (r->event.pmu[0] && !sysfs_means_pmu(r->event.pmu, r->pmu))
			continue;
		if (!ret && (r->named || !r->bare)) {
			all.nr++;
		} else if (!all.refusal || r->named) {
			free(all.refusal);
			all.refusal = explain(r, spec);
			all.named = r->named;
		}
	}
	if (all.named)
		all.nr = 0;
	return all;
}

static void free_readings(struct readings *all)
{
	free(all->found);
	free(all->refusal);
}

/* No core type has a name in @spec. @refusal is what looking it up has found, or NULL. */
static void __noreturn refuse(const char *spec, const char *refusal)
{
	struct reading r = {};
	const char *pmu = r.event.pmu;
	char *cause = NULL;

	read_event(&r, spec, KPMC_VENDOR_OTHER);
	if (has_own_cause(spec))
		die("%s", refusal ?: r.error.text);
	if (!refusal && *pmu && sysfs_pmu_has(pmu, "type"))
		die("%s: '%s' is an uncore or system PMU; kpmc reads only the core's own", spec,
		    pmu);
	if (*pmu || strstr(r.error.text, "unknown event"))
		cause = perf_why_not_counted(must(strndup(spec, strcspn(spec, ":/"))));
	if (cause)
		die("%s: %s", spec, cause);

	if (refusal)
		cause = xstrdup(refusal);
	else if (*pmu)
		cause = xasprintf("%s: this machine has no PMU and no event called '%s'" ADVICE,
				  spec, pmu);
	else
		cause = r.error.text;
	if (!strstr(cause, ADVICE) || !perf_why_no_names())
		die("%s", cause);
	note("%s", cause);
	die("%s", perf_why_no_names());
}

static bool find_generic(const struct kpmc_event *event, struct generic_event *generic)
{
	for (size_t i = 0; events_generic(i, generic); i++)
		if (generic->type == event->type && generic->config == event->config)
			return true;
	return false;
}

/* Add @r's event to @list, for the PMU called @pmu, under @name. */
static void spell(char **list, const struct reading *r, const char *pmu, const char *name)
{
	const char *quote = strpbrk(name, ",/") ? "'" : "";
	const struct kpmc_event *event = &r->event;
	size_t length = strlen(name);
	struct generic_event generic;
	bool is_generic = find_generic(event, &generic);

	append(list, "%s", *list ? "," : "");
	if (is_generic && r->bare) {
		append(list, "%s%s", generic.name, event->modifiers ? ":" : "");
	} else {
		if (is_generic)
			append(list, "%s/%s", pmu, generic.name);
		else
			append(list, "%s/config=%#llx", pmu, event->config);
		if (event->config1)
			append(list, ",config1=%#llx", event->config1);
		if (event->config2)
			append(list, ",config2=%#llx", event->config2);
		/* The end tells two long names apart better than the start. */
		name += length < KPMC_EVENT_NAME_SIZE ? 0 : length - (KPMC_EVENT_NAME_SIZE - 1);
		append(list, ",name=%s%s%s/", quote, name, quote);
	}
	for (int i = 0; i < 5; i++)
		if (event->modifiers & BIT(i))
			append(list, "%c", "ukhGH"[i]);
}

static bool count_alike(const struct kpmc_event *a, const struct kpmc_event *b)
{
	return a->type == b->type && a->config == b->config && a->config1 == b->config1 &&
	       a->config2 == b->config2;
}

/*
 * A code may mean something else on another core type. So unless all types agree,
 * each that has the event gets an entry of its own, which is n/a on the others.
 */
static void spell_per_core_type(char **list, const struct readings *all, const char *spec)
{
	const struct reading *first = all->found;
	const char *name = first->event.name[0] ? first->event.name : spec;
	size_t nr_pmus, nr_alike = 0;

	sysfs_core_pmus(&nr_pmus);
	for (size_t i = 0; i < all->nr; i++)
		nr_alike += count_alike(&first->event, &all->found[i].event);
	if (nr_alike == nr_pmus) {
		spell(list, first, "cpu", name);
		return;
	}
	for (size_t i = 0; i < all->nr; i++) {
		const char *pmu = all->found[i].pmu->name;
		char *own = all->nr > 1 ? xasprintf("%s.%s", pmu, name) : xstrdup(name);

		spell(list, &all->found[i], pmu, own);
		free(own);
	}
}

static void resolve_event(const char *spec, void *data)
{
	struct reading plain;
	bool parses = kernel_parses(spec, &plain);
	const char *pmu = plain.event.pmu;
	struct readings all = {};
	char **list = data;

	/* In "X/cmask=1/" the kernel takes any X for a PMU, but it may be an event's name. */
	if (!parses || (*pmu && !is_core_pmu(pmu))) {
		all = read_per_core_type(spec);
		if (all.named)
			die("%s", all.refusal);
		if (!all.nr && (all.refusal || !parses || sysfs_pmu_has(pmu, "cpumask")))
			refuse(spec, all.refusal);
	}
	if (all.nr)
		spell_per_core_type(list, &all, spec);
	else
		append(list, "%s%s", *list ? "," : "", spec);
	free_readings(&all);
}

/* The list as the kernel's "events" command takes it, allocated. */
char *events_resolve(const char *list)
{
	char *resolved = NULL;

	events_split(list, resolve_event, &resolved);
	return resolved;
}

struct lister {
	void (*show)(const char *name, const char *about, void *data);
	void *data;
};

/* The first core type that counts @spec, or NULL if -e would refuse it. */
static const struct core_pmu *first_to_count(const char *spec)
{
	struct readings all = read_per_core_type(spec);
	const struct core_pmu *pmu = all.nr ? all.found->pmu : NULL;

	free_readings(&all);
	return pmu;
}

static void show_if_counted(const char *name, const char *about, void *data)
{
	struct lister *lister = data;

	if (first_to_count(name))
		lister->show(name, about, lister->data);
}

/* A name is shown once. If another core type cannot count it, it is shown with its PMU. */
static void show_perf_name(const struct perf_name *event, struct lister *lister)
{
	const struct core_pmu *first = first_to_count(event->name);
	const char *about = event->about ?: event->terms;
	char *spec;

	if (first == event->core)
		lister->show(event->name, about, lister->data);
	if (first)
		return;
	spec = xasprintf("%s/%s/", event->core->name, event->name);
	show_if_counted(spec, about, lister);
	free(spec);
}

/* The events that are not generic: those of sysfs, and then perf's or, without any, libpfm4's. */
void events_list_vendor(void (*show)(const char *name, const char *about, void *data), void *data)
{
	struct lister lister = { show, data };
	size_t nr_pmus, nr_names;
	const struct core_pmu *pmus = sysfs_core_pmus(&nr_pmus);
	const struct perf_name *names = perf_names(&nr_names);

	for (size_t i = 0; i < nr_pmus; i++)
		sysfs_list_events(&pmus[i], show_if_counted, &lister);
	for (size_t i = 0; i < nr_names; i++)
		if (names[i].core)
			show_perf_name(&names[i], &lister);
	if (perf_why_no_names())
		libpfm_list_events(show_if_counted, &lister);
}
