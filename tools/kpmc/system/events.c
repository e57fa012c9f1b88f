// SPDX-License-Identifier: GPL-2.0
/*
 * Event lists. The grammar is the kernel's own parser, lib/core/events/, and what
 * that takes is passed on as it is. Any other event is read again for each core
 * type, with the names and terms of sysfs and libpfm4 added, and passed on as
 * numbers with a name.
 */
#include "core/events/causes.h"
#include "core/events/raw.h"
#include "system/events.h"
#include "system/libpfm.h"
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

static int apply_sysfs_name(struct reading *r, const char *name)
{
	char *terms = sysfs_event(r->pmu, name), *rest = terms;
	int ret = !!terms;

	while (rest && ret > 0) {
		char *value = strsep(&rest, ","), *key = strsep(&value, "=");

		ret = kpmc_causes_check(&r->parser, KPMC_PART_TERM, key);
		if (!ret && same(key, "config"))
			ret = kpmc_raw_parse_field(&r->parser, &r->event.config, U64_MAX, key,
						   value) ?: 1;
		ret = ret ?: apply_term(r, key, value) ?:
		      kpmc_causes_refuse(&r->parser, "sysfs defines it by an unknown term");
	}
	free(terms);
	return ret;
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
	r->event.modifiers |= (found.user_only ? KPMC_MOD_USER : 0) |
			      (found.kernel_only ? KPMC_MOD_KERNEL : 0);
	return 1;
}

static int look_up(struct kpmc_parser *parser, struct kpmc_event *event, const char *key,
		   const char *value)
{
	struct reading *r = (struct reading *)parser;
	int ret = r->bare ? 0 : apply_term(r, key, value);

	if (ret || !*key)
		return ret;
	ret = (value ? 0 : apply_sysfs_name(r, key)) ?: apply_libpfm_name(r, key, value);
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

/* Whether @given means @pmu. As in perf, "armv8_pmuv3" also means "armv8_pmuv3_0". */
static bool means_pmu(const char *given, const struct core_pmu *pmu)
{
	const char *rest = pmu->name + strlen(given);

	if (!*given)
		return true;
	if (strncmp(given, pmu->name, strlen(given)))
		return false;
	return !*rest || (*rest == '_' && rest[1] && !rest[1 + strspn(rest + 1, "0123456789")]);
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

/*
 * "A:B:k" as "cpu/A:B/k", allocated. The kernel ends a name at its first colon, but
 * libpfm4's names go on, with letters that perf would take for modifiers.
 */
static char *put_in_slashes(const char *spec)
{
	const char *end = spec + strlen(spec), *colon;

	while ((colon = memrchr(spec, ':', end - spec)) && colon + 1 < end &&
	       colon + 1 + strspn(colon + 1, "ukhGHp") == end)
		end = colon;
	return xasprintf("cpu/%.*s/%s", (int)(end - spec), spec, end);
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
	/* Quote what the user wrote, not what put_in_slashes() made of it. */
	if (!strncmp(text, r->parser.spec, quoted))
		return xasprintf("%s%s", spec, text + quoted);
	return xstrdup(text);
}

/* Whether @spec is an event of @r's core type. If not, and there is more to say, sets @refusal. */
static bool read_for_pmu(struct reading *r, const char *spec, char **refusal)
{
	char *text = r->bare ? put_in_slashes(spec) : xstrdup(spec);
	int ret = read_event(r, text, KPMC_VENDOR_OTHER);

	free(text);
	if (!means_pmu(r->event.pmu, r->pmu))
		return false;
	if (!ret && (r->named || !r->bare))
		return true;

	/* A core type that has the name knows best what else is wrong. */
	if (!*refusal || r->named) {
		free(*refusal);
		*refusal = explain(r, spec);
	}
	return false;
}

/* Nothing that was looked up applies to @spec. */
static void __noreturn refuse(const char *spec)
{
	struct reading r = {};
	const char *pmu = r.event.pmu;

	read_event(&r, spec, KPMC_VENDOR_OTHER);
	if (!*pmu)
		die("%s", r.error.text);
	if (sysfs_pmu_has(pmu, "type"))
		die("%s: '%s' is an uncore or system PMU; kpmc reads only the core's own", spec,
		    pmu);
	die("%s: this machine has no PMU and no event called '%s'" ADVICE, spec, pmu);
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
 * Returns false if none has it.
 */
static bool resolve_per_core_type(const char *spec, char **list)
{
	size_t nr_pmus, nr = 0, nr_alike = 0;
	const struct core_pmu *pmus = sysfs_core_pmus(&nr_pmus);
	struct reading *found;
	char *refusal = NULL;
	const char *name;

	found = xcalloc(nr_pmus, sizeof(*found));
	for (size_t i = 0; i < nr_pmus; i++) {
		memset(&found[nr], 0, sizeof(*found));
		found[nr].pmu = &pmus[i];
		found[nr].bare = !strchr(spec, '/');
		if (read_for_pmu(&found[nr], spec, &refusal))
			nr_alike += count_alike(&found->event, &found[nr++].event);
	}
	if (!nr && refusal)
		die("%s", refusal);

	name = found->event.name[0] ? found->event.name : spec;
	if (nr_alike == nr_pmus)
		spell(list, found, "cpu", name);
	for (size_t i = 0; i < nr && nr_alike < nr_pmus; i++) {
		const char *pmu = found[i].pmu->name;
		char *own = nr > 1 ? xasprintf("%s.%s", pmu, name) : xstrdup(name);

		spell(list, &found[i], pmu, own);
		free(own);
	}
	free(refusal);
	free(found);
	return nr;
}

static void resolve_event(const char *spec, void *data)
{
	struct reading plain;
	bool parses = kernel_parses(spec, &plain);
	const char *pmu = plain.event.pmu;
	char **list = data;

	/* In "X/cmask=1/" the kernel takes any X for a PMU, but it may be an event's name. */
	if (!parses || (*pmu && !is_core_pmu(pmu))) {
		if (resolve_per_core_type(spec, list))
			return;
		if (!parses || sysfs_pmu_has(pmu, "cpumask"))
			refuse(spec);
	}
	append(list, "%s%s", *list ? "," : "", spec);
}

/* The list as the kernel's "events" command takes it, allocated. */
char *events_resolve(const char *list)
{
	char *resolved = NULL;

	events_split(list, resolve_event, &resolved);
	return resolved;
}

struct lister {
	const struct core_pmu *pmu;
	void (*show)(const char *name, const char *about, void *data);
	void *data;
};

/* Some of a PMU's events are only for sampling. */
static void show_if_counted(const char *name, const char *about, void *data)
{
	struct lister *lister = data;
	struct reading r = { .pmu = lister->pmu };

	if (!read_event(&r, name, KPMC_VENDOR_OTHER))
		lister->show(name, about, lister->data);
}

/* The events that are not generic: those of sysfs, and then libpfm4's. */
void events_list_vendor(void (*show)(const char *name, const char *about, void *data), void *data)
{
	size_t nr;
	const struct core_pmu *pmus = sysfs_core_pmus(&nr);

	for (size_t i = 0; i < nr; i++) {
		struct lister lister = { &pmus[i], show, data };

		sysfs_list_events(&pmus[i], show_if_counted, &lister);
	}
	libpfm_list_events(show, data);
}
