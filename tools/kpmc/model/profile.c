// SPDX-License-Identifier: GPL-2.0
/* The measurements in memory: every command works on a struct profile. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "dict.h"
#include "model/profile.h"

struct profile *profile_new(void)
{
	struct profile *p = xcalloc(1, sizeof(*p));

	p->index = json_object();
	return p;
}

/* An empty profile of the same machine and events. */
struct profile *profile_new_like(const struct profile *model)
{
	struct profile *p = profile_new();

	p->path = model->path;
	p->json = json_copy(model->json);
	p->shape = json_incref(model->shape);
	p->boot_id = model->boot_id;
	p->read = model->read;
	p->time_ns = model->time_ns;
	memcpy(p->events, model->events, sizeof(p->events));
	p->nr_events = model->nr_events;
	p->nr_core_types = model->nr_core_types;
	return p;
}

static void row_free(struct row *r, size_t nr_events)
{
	for (size_t e = 0; e < nr_events; e++) {
		histogram_free(&r->measures[e].histogram);
		free(r->measures[e].series);
		free(r->measures[e].self_series);
	}
	for (size_t i = 0; i < r->nr_callers; i++)
		free(r->callers[i].name);
	free(r->callers);
	free(r->paths);
	json_decref(r->index);
	json_decref(r->slowest);
	free(r->module);
	free(r->function);
	free(r->below);
	free(r->tracer);
	for (size_t i = 0; i < r->nr_drops; i++)
		free(r->drops[i].reason);
	free(r->drops);
	free(r->measures);
	free(r->call_series);
	free(r->op_series);
	free(r->byte_series);
	free(r->off_cpu.series);
	free(r->name);
	free(r->parent);
	free(r->region);
	free(r->instance);
	free(r->stage);
	free(r->core_type);
	filter_free(&r->filter);
}

static void bench_free(struct bench *b)
{
	for (size_t e = 0; e < b->nr_measures; e++)
		free(b->measures[e].rounds);
}

void profile_free(struct profile *p)
{
	if (!p)
		return;
	for (struct row *r = p->rows; r != rows_end(p); r++)
		row_free(r, p->nr_events);
	for (struct bench *b = p->benches; b != benches_end(p); b++)
		bench_free(b);
	free(p->rows);
	free(p->benches);
	free(p->intervals);
	json_decref(p->index);
	json_decref(p->shape);
	json_decref(p->json);
	free(p);
}

/* A task is known by its pid alone, since exec changes its name. */
static char *row_key(const struct row *r)
{
	if (r->kind == ROW_TASK && r->pid != NONE)
		return xasprintf("pid %lld %s", r->pid, r->core_type ?: "");
	return xasprintf("%d %d %zu %s%s", r->kind, r->latency, strlen(r->name), r->name,
			 r->core_type ?: "");
}

static void index_row(struct profile *p, size_t i)
{
	char *key = row_key(&p->rows[i]);

	dict_set(p->index, key, json_integer(i));
	free(key);
}

/* Call this after moving rows. */
void profile_reindex(struct profile *p)
{
	json_object_clear(p->index);
	for (size_t i = 0; i < p->nr_rows; i++)
		index_row(p, i);
}

/* Add a row with @model's identity and settings, and no counts. Other rows may move. */
struct row *profile_add(struct profile *p, const struct row *model)
{
	struct row *r;

	p->rows = xgrow(p->rows, p->nr_rows, sizeof(*r));
	r = &p->rows[p->nr_rows];
	r->kind = model->kind;
	r->name = xstrdup(model->name);
	r->parent = xstrdup(model->parent);
	r->region = xstrdup(model->region);
	r->instance = xstrdup(model->instance);
	r->stage = xstrdup(model->stage);
	r->core_type = xstrdup(model->core_type);
	r->module = xstrdup(model->module);
	r->function = xstrdup(model->function);
	r->below = xstrdup(model->below);
	r->tracer = xstrdup(model->tracer);
	r->pid = model->pid;
	r->total = model->total;
	r->latency = model->latency;
	r->enabled = model->enabled;
	r->clean = model->clean;
	r->follow = model->follow;
	r->filter = filter_copy(&model->filter);
	r->unused = model->unused;
	r->has_bytes = model->has_bytes;
	r->has_waits = model->has_waits;
	r->off_cpu.unknown = model->off_cpu.unknown;
	r->epoch = model->epoch;
	r->sample = model->sample;
	r->measures = xcalloc(p->nr_events, sizeof(*r->measures));
	for (size_t e = 0; e < p->nr_events; e++)
		r->measures[e] = (struct measure){
			.floor = NONE, .min = NONE, .p50 = NONE, .p99 = NONE, .max = NONE,
		};
	index_row(p, p->nr_rows++);
	return r;
}

struct row *profile_find(const struct profile *p, const struct row *like)
{
	char *key = row_key(like);
	json_t *position = json_object_get(p->index, key);

	free(key);
	return position ? &p->rows[json_integer_value(position)] : NULL;
}

struct row *profile_find_region(const struct profile *p, const char *name, const char *core_type)
{
	struct row like = { .name = (char *)name, .core_type = (char *)core_type };

	return profile_find(p, &like);
}

void profile_select_benches(struct profile *p, bool (*keep)(const struct bench *, const void *),
			    const void *data)
{
	size_t kept = 0;

	for (struct bench *b = p->benches; b != benches_end(p); b++) {
		if (keep(b, data))
			p->benches[kept++] = *b;
		else
			bench_free(b);
	}
	p->nr_benches = kept;
}

static bool keep_matching(const struct bench *b, const void *glob)
{
	return bench_matches(b, glob);
}

void profile_keep_rows(struct profile *p, bool (*keep)(const struct row *, const void *),
		       const void *data)
{
	size_t kept = 0;

	for (struct row *r = p->rows; r != rows_end(p); r++) {
		if (keep(r, data))
			p->rows[kept++] = *r;
		else
			row_free(r, p->nr_events);
	}
	p->nr_rows = kept;
	profile_reindex(p);
}

static bool is_matching_region(const struct row *r, const void *glob)
{
	return glob && r->kind == ROW_REGION && row_matches(r, glob);
}

/* Of the rows, keep only the regions that @glob names; none if it is NULL. */
void profile_select_rows(struct profile *p, const char *glob)
{
	profile_keep_rows(p, is_matching_region, glob);
}

void profile_select(struct profile *p, const char *glob)
{
	profile_select_rows(p, glob);
	profile_select_benches(p, keep_matching, glob);
}

static int compare_sums(const void *left, const void *right, void *event)
{
	s64 a = row_sum(left, *(size_t *)event), b = row_sum(right, *(size_t *)event);

	if (a != b)
		return a < b ? 1 : -1;
	return strcmp(((const struct row *)left)->name, ((const struct row *)right)->name);
}

/* Put the attached functions in order, the most expensive first. Other rows stay in place. */
void profile_order_functions(struct profile *p, size_t event)
{
	struct row *functions = xcalloc(p->nr_rows, sizeof(*functions)), *next = functions;

	for (struct row *r = p->rows; r != rows_end(p); r++)
		if (row_function(r))
			*next++ = *r;
	qsort_r(functions, next - functions, sizeof(*functions), compare_sums, &event);
	next = functions;
	for (struct row *r = p->rows; r != rows_end(p); r++)
		if (row_function(r))
			*r = *next++;
	free(functions);
	profile_reindex(p);
}

size_t profile_count(const struct profile *p, enum row_kind kind)
{
	size_t n = 0;

	for (struct row *r = p->rows; r != rows_end(p); r++)
		n += r->kind == kind;
	return n;
}

bool profile_has_latencies(const struct profile *p)
{
	for (struct row *r = p->rows; r != rows_end(p); r++)
		if (r->latency)
			return true;
	return false;
}

bool profile_has_paths(const struct profile *p)
{
	for (struct row *r = p->rows; r != rows_end(p); r++)
		if (r->has_paths)
			return true;
	return false;
}

bool profile_has_waits(const struct profile *p)
{
	for (struct row *r = p->rows; r != rows_end(p); r++)
		if (row_waited(r))
			return true;
	return false;
}

/* The event's position, or -1. */
int profile_event(const struct profile *p, const char *name)
{
	for (size_t e = 0; e < p->nr_events; e++)
		if (same(p->events[e], name))
			return e;
	return -1;
}

/* If only latency regions have the event, the other rows show their first. */
size_t profile_need_event(const struct profile *p, const char *name)
{
	int e = profile_event(p, name);

	if (e < 0 && same(name, LATENCY_EVENT) && profile_has_latencies(p))
		return 0;
	if (e < 0)
		die("%s: '%s' was not measured; the events are %s",
		    p->path, name, profile_event_list(p));
	return e;
}

char *profile_event_list(const struct profile *p)
{
	char *list = xstrdup("");

	for (size_t e = 0; e < p->nr_events; e++)
		append(&list, "%s%s", e ? "," : "", p->events[e]);
	return list;
}

/* A string of the file's description, at the top or in a @section; NULL if absent. */
const char *profile_text(const struct profile *p, const char *section, const char *key)
{
	json_t *object = section ? json_object_get(p->json, section) : p->json;

	return dict_text(object, key);
}

double profile_seconds(const struct profile *p)
{
	double ns = 0;

	for (size_t i = 0; i < p->nr_intervals; i++)
		ns += p->intervals[i];
	return ns / NSEC_PER_SEC;
}

/* Whether @event is @name, with or without modifiers. */
bool event_is(const char *event, const char *name)
{
	return strcspn(event, ":") == strlen(name) && !strncmp(event, name, strlen(name));
}

/* Whether a warning of the kernel's, which may be NULL, is "MODULE/REGION: TEXT". */
bool warning_is_of_row(const char *warning)
{
	const char *blank = warning ? strchr(warning, ' ') : NULL;

	return blank && memchr(warning, '/', blank - warning) && blank[-1] == ':';
}

const char *without_probe_prefix(const char *name)
{
	return after(name, PROBE_PREFIX) ?: name;
}

/* The attached function that @r measures, or NULL if it is another kind of row. */
const char *row_function(const struct row *r)
{
	return r->kind == ROW_REGION ? after(r->name, PROBE_PREFIX) : NULL;
}

/* Whether it is an attached function that has no call, recorded or dropped. */
bool row_is_uncalled(const struct row *r)
{
	return row_function(r) && !r->calls && !row_dropped(r);
}

/* The name of a region, an instance or a total stands for the rows below it too. */
bool row_matches(const struct row *r, const char *glob)
{
	char *all = r->total ? row_name_of_all(r) : NULL;
	bool match = glob_matches(glob, r->name) || glob_matches(glob, r->region) ||
		     (r->parent && glob_matches(glob, r->parent)) ||
		     (all && glob_matches(glob, all));

	free(all);
	return match;
}

bool row_is_part(const struct row *r, const struct row *total)
{
	return !r->total && same(r->region, total->region) && same(r->stage, total->stage) &&
	       same(r->core_type, total->core_type) && r->latency == total->latency;
}

char *row_name_of_all(const struct row *r)
{
	return xasprintf("%s:all", r->region ?: "");
}

/* The event's position in @r's measures, or -1. */
int row_find_event(const struct profile *p, const struct row *r, const char *name)
{
	if (r->latency)
		return same(name, LATENCY_EVENT) ? 0 : -1;
	return profile_event(p, name);
}

void row_alloc_series(const struct profile *p, struct row *r, size_t length)
{
	r->call_series = xcalloc(length, sizeof(s64));
	r->op_series = xcalloc(length, sizeof(s64));
	r->byte_series = xcalloc(length, sizeof(s64));
	r->off_cpu.series = xcalloc(length, sizeof(s64));
	for (size_t e = 0; e < row_nr_events(p, r); e++)
		r->measures[e].series = xcalloc(length, sizeof(s64));
}

char *row_label(const struct row *r)
{
	return r->core_type ? xasprintf("%s [%s]", r->name, r->core_type) : xstrdup(r->name);
}

void row_add_drop(struct row *r, const char *reason, s64 count)
{
	for (size_t i = 0; i < r->nr_drops; i++) {
		if (same(r->drops[i].reason, reason)) {
			r->drops[i].count = add_counts(r->drops[i].count, count);
			return;
		}
	}
	r->drops = xgrow(r->drops, r->nr_drops, sizeof(*r->drops));
	r->drops[r->nr_drops++] = (struct drop){ xstrdup(reason), count };
}

/* The position that @r's index has under @key. A key that is new gets @next. */
static size_t row_position(struct row *r, const char *key, size_t next)
{
	json_t *position = json_object_get(r->index, key);

	if (position)
		return json_integer_value(position);
	if (!r->index)
		r->index = json_object();
	dict_set(r->index, key, json_integer(next));
	return next;
}

/* Adds the caller if @r does not have it yet. */
struct caller *row_caller(struct row *r, const char *name)
{
	char *key = name ? xasprintf("from %s", name) : xstrdup("from");
	size_t i = row_position(r, key, r->nr_callers);

	free(key);
	if (i == r->nr_callers) {
		r->callers = xgrow(r->callers, r->nr_callers++, sizeof(*r->callers));
		r->callers[i].name = xstrdup(name);
	}
	return &r->callers[i];
}

/* Adds the path if @r does not have it yet. */
struct path *row_path(struct row *r, s64 id)
{
	size_t i = row_position(r, id_key(id).s, r->nr_paths);

	if (i == r->nr_paths) {
		r->paths = xgrow(r->paths, r->nr_paths++, sizeof(*r->paths));
		r->paths[i].id = id;
	}
	return &r->paths[i];
}

s64 row_dropped(const struct row *r)
{
	s64 total = 0;

	for (size_t i = 0; i < r->nr_drops; i++)
		total = add_counts(total, r->drops[i].count);
	return total;
}

/* The spans that were dropped because their task was switched out. */
s64 row_switched(const struct row *r)
{
	for (size_t i = 0; i < r->nr_drops; i++)
		if (same(r->drops[i].reason, "switched"))
			return r->drops[i].count;
	return 0;
}

/* Whether it dropped spans that "follow" would have kept. "clean" drops them regardless. */
bool row_needs_follow(const struct row *r)
{
	return row_switched(r) && !r->follow && !r->clean;
}

/* Whether some of its recorded calls are known to have left the CPU. */
bool row_waited(const struct row *r)
{
	return !r->off_cpu.unknown && r->off_cpu.calls;
}

/* The part of its spans, or of a task's switches, that was dropped: 0 to 1, and 0 of none. */
double row_dropped_share(const struct row *r)
{
	double dropped = row_dropped(r);
	/* A task's switches include those that were dropped. */
	double all = r->kind == ROW_TASK ? fmax(r->calls, dropped) : r->calls + dropped;

	return dropped > 0 ? dropped / all : 0;
}

/*
 * Whether so much was dropped that the rest may not stand for the whole. Dropped
 * spans are no fair sample: the longest are the likeliest to be switched out.
 */
bool row_dropped_many(const struct row *r)
{
	return row_dropped_share(r) >= LARGE_DROP_SHARE;
}

/* An event's total as it is shown: never below zero, and NONE if not measured. */
s64 row_sum(const struct row *r, size_t event)
{
	const struct measure *m = &r->measures[event];

	if (!m->measured)
		return NONE;
	return m->sum > 0 ? m->sum : 0;
}

/* Likewise, an attached function's own part of that total. */
s64 row_self(const struct row *r, size_t event)
{
	const struct measure *m = &r->measures[event];

	if (!m->measured || !m->has_self)
		return NONE;
	return m->self > 0 ? m->self : 0;
}

/* An event's total over @divisor, which is the row's calls, operations or bytes; or NAN. */
double row_per(const struct row *r, size_t event, s64 divisor)
{
	s64 sum = row_sum(r, event);

	return sum != NONE && divisor > 0 ? (double)sum / divisor : NAN;
}

/* A benchmark's bare name stands for all its variants and arguments. */
bool bench_matches(const struct bench *b, const char *glob)
{
	char *bare = must(strndup(b->group, strcspn(b->group, ":")));
	bool match = glob_matches(glob, b->name) || glob_matches(glob, b->group) ||
		     glob_matches(glob, bare);

	free(bare);
	return match;
}

char *bench_label(const struct bench *b)
{
	return b->cpus > 1 ? xasprintf("%s [%lld CPUs]", b->name, b->cpus) : xstrdup(b->name);
}

/* By more than 5%, and more than the loop may leave behind. The kernel has the same rule. */
bool bench_mean_disagrees(const struct bench_measure *m)
{
	return fabs(m->mean - m->median) > fmax(0.05 * m->median, 0.05);
}

/* NULL if the benchmark did not measure @event. */
const struct bench_measure *bench_measure(const struct bench *b, const char *event)
{
	for (size_t e = 0; e < b->nr_measures; e++)
		if (same(b->measures[e].event, event) && !isnan(b->measures[e].median))
			return &b->measures[e];
	return NULL;
}
