// SPDX-License-Identifier: GPL-2.0
/*
 * Turn a file into a struct profile. Recordings and benchmark results are
 * snapshots with more keys, so one reader serves all three.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "dict.h"
#include "model/instances.h"
#include "model/load.h"
#include "model/paths.h"
#include "model/reader.h"
#include "model/slowest.h"

#define MAX_DROP_REASONS	64

static void load_rounds(struct reader *rd, json_t *json, const struct bench *b,
			struct bench_measure *m)
{
	json_t *rounds = field_optional(rd, json, "rounds", JSON_ARRAY), *round;
	double overhead = field_count(rd, json, "overhead", 0);
	size_t i;

	m->median = field_real(rd, json, "median");
	m->spread = field_real(rd, json, "spread");
	m->mean = field_real(rd, json, "mean");
	m->mean_ops = field_count(rd, json, "mean_ops", NONE);
	if (m->median < 0)
		m->median = 0;
	m->nr_rounds = json_array_size(rounds);
	m->rounds = xcalloc(m->nr_rounds, sizeof(*m->rounds));
	json_array_foreach(rounds, i, round)
		m->rounds[i] = (value_count(rd, round, "rounds") - overhead) / b->iterations;
}

static void load_result(struct reader *rd, json_t *result, struct bench *b)
{
	json_t *events = field_required(rd, result, "events", JSON_OBJECT);
	json_t *shares = field_optional(rd, result, "shares", JSON_ARRAY), *item;
	const char *event;
	size_t i;

	b->cpus = field_count(rd, result, "cpus", 1);
	b->iterations = field_count(rd, result, "iterations", 0);
	b->ops_per_sec = field_real(rd, result, "ops_per_sec");
	if (!b->cpus || !b->iterations)
		field_fail(rd, "\"cpus\" and \"iterations\" must be at least 1");
	if (json_object_size(events) > MAX_EVENTS)
		field_fail(rd, "more than %d events", MAX_EVENTS);
	if (rd->error)
		return;
	json_array_foreach(shares, i, item) {
		b->min_share = fmin(b->min_share, field_real(rd, item, "share"));
		b->max_share = fmax(b->max_share, field_real(rd, item, "share"));
	}
	json_object_foreach(events, event, item) {
		struct bench_measure *m = &b->measures[b->nr_measures++];

		m->event = event;
		load_rounds(rd, field_optional(rd, events, event, JSON_OBJECT), b, m);
	}
}

static struct bench *add_bench(struct reader *rd, struct profile *p, json_t *json)
{
	p->benches = xgrow(p->benches, p->nr_benches, sizeof(*p->benches));
	p->benches[p->nr_benches] = (struct bench){
		.json = json,
		.name = rd->context,
		.group = field_text(rd, json, "group") ?: rd->context,
		.variant = field_text(rd, json, "variant"),
		.state = field_text(rd, json, "state") ?: "done",
		.error = field_text(rd, json, "error"),
		.run = field_count(rd, json, "run", NONE),
		.rounds_done = field_count(rd, json, "rounds_done", 0),
		.rounds_total = field_count(rd, json, "rounds_total", 0),
		.bytes_per_op = field_count(rd, json, "bytes_per_op", 0),
		.items_per_op = field_count(rd, json, "items_per_op", 0),
		.ops_per_sec = NAN,
		.min_share = NAN,
		.max_share = NAN,
	};
	return &p->benches[p->nr_benches++];
}

static void load_benches(struct reader *rd, struct profile *p)
{
	json_t *benches = field_optional(rd, p->json, "benchmarks", JSON_ARRAY), *json;
	size_t i;

	json_array_foreach(benches, i, json) {
		json_t *results;
		struct bench *b;

		rd->context = "a benchmark";
		rd->context = field_name(rd, json);
		results = field_optional(rd, json, "results", JSON_ARRAY);
		b = add_bench(rd, p, json);
		/* What a failed or unfinished run left behind is no result. */
		if (same(b->state, "idle") || same(b->state, "running") || same(b->state, "failed"))
			continue;
		if (!same(b->state, "done") && json_array_size(results))
			field_fail(rd, "it has results, but the unknown \"state\" '%s'", b->state);
		for (size_t j = 0; j < json_array_size(results); j++)
			load_result(rd, json_array_get(results, j), j ? add_bench(rd, p, json) : b);
	}
}

static void load_buckets(struct reader *rd, json_t *list, struct histogram *h)
{
	s64 previous = 0;
	json_t *item;
	size_t i;

	json_array_foreach(list, i, item) {
		struct bucket b;

		if (json_array_size(item) != 3) {
			field_fail(rd, "a bucket is not [low, high, count]");
			return;
		}
		b.low = value_count(rd, json_array_get(item, 0), "buckets");
		b.high = value_count(rd, json_array_get(item, 1), "buckets");
		b.count = value_count(rd, json_array_get(item, 2), "buckets");
		if (b.low > b.high || b.low < previous) {
			field_fail(rd, "\"buckets\" are not in ascending order");
			return;
		}
		previous = b.low;
		histogram_append(h, b);
	}
}

/* A sum that may be negative, or null. Returns whether it is there. */
static bool load_sum(struct reader *rd, json_t *object, const char *key, s64 *sum)
{
	json_t *value = json_object_get(object, key);

	if (!value || json_is_null(value))
		return false;
	*sum = add_counts(*sum, value_integer(rd, value, key));
	return true;
}

static void load_measure(struct reader *rd, json_t *json, struct measure *m)
{
	if (!json)
		return;
	m->measured = true;
	m->sum = value_integer(rd, json_object_get(json, "sum"), "sum");
	m->has_self = load_sum(rd, json, "self", &m->self);
	m->peak = field_count(rd, json, "peak", 0);
	m->floor = field_count(rd, json, "floor", NONE);
	m->min = field_count(rd, json, "min", NONE);
	m->p50 = field_count(rd, json, "p50", NONE);
	m->p99 = field_count(rd, json, "p99", NONE);
	m->max = field_count(rd, json, "max", NONE);
	load_buckets(rd, field_optional(rd, json, "buckets", JSON_ARRAY), &m->histogram);
}

static s64 *load_series(struct reader *rd, const struct profile *p, json_t *object,
			const char *key, s64 (*read)(struct reader *, json_t *, const char *))
{
	json_t *list = field_required(rd, object, key, JSON_ARRAY);
	s64 *series = xcalloc(p->nr_intervals, sizeof(*series));

	if (json_array_size(list) != p->nr_intervals)
		field_fail(rd, "the series \"%s\" has %zu values for %zu intervals",
			   key, json_array_size(list), p->nr_intervals);
	for (size_t i = 0; i < p->nr_intervals && !rd->error; i++)
		series[i] = read(rd, json_array_get(list, i), key);
	return series;
}

static void load_all_series(struct reader *rd, const struct profile *p, json_t *json,
			    struct row *r)
{
	json_t *series = field_required(rd, json, "series", JSON_OBJECT);
	json_t *events = field_required(rd, series, "events", JSON_OBJECT);
	json_t *self = field_optional(rd, series, "self", JSON_OBJECT);

	r->call_series = load_series(rd, p, series, "calls", value_count);
	r->op_series = load_series(rd, p, series, "ops", value_count);
	if (json_object_get(series, "bytes"))
		r->byte_series = load_series(rd, p, series, "bytes", value_count);
	else
		r->byte_series = xcalloc(p->nr_intervals, sizeof(*r->byte_series));
	if (json_object_get(series, "off_cpu"))
		r->off_cpu.series = load_series(rd, p, series, "off_cpu", value_count);
	for (size_t e = 0; e < row_nr_events(p, r); e++) {
		const char *event = row_event(p, r, e);
		struct measure *m = &r->measures[e];

		if (m->measured)
			m->series = load_series(rd, p, events, event, value_integer);
		if (m->has_self && self)
			m->self_series = load_series(rd, p, self, event, value_integer);
	}
}

static void load_callers(struct reader *rd, const struct profile *p, json_t *counts, struct row *r)
{
	json_t *callers = field_optional(rd, counts, "callers", JSON_ARRAY), *json;
	size_t i;

	if (!callers || r->latency)
		return;
	r->has_callers = true;
	r->inner_calls = field_count(rd, counts, "inner_calls", 0);
	r->unmeasured_calls = field_count(rd, counts, "unmeasured_calls", 0);
	json_array_foreach(callers, i, json) {
		s64 calls = value_count(rd, json_object_get(json, "calls"), "calls");
		json_t *events = field_required(rd, json, "events", JSON_OBJECT);
		struct caller *c = row_caller(r, field_text(rd, json, "name"));

		c->calls = add_counts(c->calls, calls);
		for (size_t e = 0; e < p->nr_events; e++)
			load_sum(rd, events, p->events[e], &c->sums[e]);
	}
}

static void load_paths(struct reader *rd, const struct profile *p, json_t *counts, struct row *r)
{
	json_t *paths = field_optional(rd, counts, "paths", JSON_ARRAY), *json;
	size_t i;

	if (!paths || r->latency)
		return;
	r->has_paths = true;
	json_array_foreach(paths, i, json) {
		struct path *path = row_path(r, value_count(rd, json_object_get(json, "id"), "id"));
		s64 calls = value_count(rd, json_object_get(json, "calls"), "calls");
		json_t *events = field_required(rd, json, "events", JSON_OBJECT);

		path->calls = add_counts(path->calls, calls);
		path->skipped = add_counts(path->skipped, field_count(rd, json, "skipped", 0));
		for (size_t e = 0; e < p->nr_events; e++) {
			json_t *figures = field_optional(rd, events, p->events[e], JSON_OBJECT);

			load_sum(rd, figures, "sum", &path->sums[e]);
			load_sum(rd, figures, "self", &path->selves[e]);
		}
	}
}

/* A snapshot's counts are not read at one instant, so they need not agree with each other. */
static void load_off_cpu(struct reader *rd, json_t *counts, struct row *r)
{
	json_t *json = field_optional(rd, counts, "off_cpu", JSON_OBJECT);
	struct off_cpu *off = &r->off_cpu;

	off->unknown = !json;
	if (!json)
		return;
	off->calls = value_count(rd, json_object_get(json, "calls"), "off_cpu.calls");
	off->sum = value_count(rd, json_object_get(json, "sum"), "off_cpu.sum");
	off->max = value_count(rd, json_object_get(json, "max"), "off_cpu.max");
	off->max_is_bound = field_flag(rd, counts, "off_cpu_max_is_bound", false);
	r->has_waits = off->calls;
}

static void load_counts(struct reader *rd, struct profile *p, json_t *json, struct row *model)
{
	json_t *events = field_required(rd, json, "events", JSON_OBJECT);
	json_t *dropped = field_optional(rd, json, "dropped", JSON_OBJECT);
	s64 calls = value_count(rd, json_object_get(json, "calls"), "calls");
	const char *reason;
	json_t *count;
	struct row *r;

	/* The kernel disables the second of two regions with one name. */
	if (profile_find(p, model)) {
		if (calls)
			field_fail(rd, "the region is listed twice");
		return;
	}
	if (json_object_size(dropped) > MAX_DROP_REASONS) {
		field_fail(rd, "\"dropped\" has more than %d reasons", MAX_DROP_REASONS);
		return;
	}
	r = profile_add(p, model);
	r->calls = calls;
	r->ops = value_count(rd, json_object_get(json, "ops"), "ops");
	r->bytes = field_count(rd, json, "bytes", 0);
	r->has_bytes = r->bytes;
	r->restarts = field_count(rd, json, "restarts", 0);
	json_object_foreach(dropped, reason, count)
		row_add_drop(r, reason, value_count(rd, count, reason));
	for (size_t e = 0; e < row_nr_events(p, r); e++)
		load_measure(rd, field_optional(rd, events, row_event(p, r, e), JSON_OBJECT),
			     &r->measures[e]);
	load_off_cpu(rd, json, r);
	load_callers(rd, p, json, r);
	load_paths(rd, p, json, r);
	if (p->is_recording)
		load_all_series(rd, p, json, r);
}

/* Without a "parent" key: the earlier region whose name this one extends. */
static char *find_parent(const struct profile *p, const struct row *r)
{
	const char *local = strchrnul(r->name, '/');
	char *name = must(strndup(r->name, local + strcspn(local, ".:") - r->name));

	if (!same(name, r->name) && profile_find_region(p, name, r->core_type))
		return name;
	free(name);
	return NULL;
}

/* Without the keys "instance" and "stage": what the name adds to the parent's tells which it is. */
static void split_name(struct row *r)
{
	size_t n = r->parent ? strlen(r->parent) : 0;

	if (!n || strncmp(r->name, r->parent, n))
		return;
	if (r->name[n] == '.')
		r->stage = r->name + n + 1;
	else if (r->name[n] == ':')
		r->instance = r->name + n + 1;
}

/* The parent of an instance's stage is "<region>:<instance>". */
static char *region_name(struct reader *rd, const struct row *r)
{
	size_t length = strlen(r->parent ?: r->name);

	if (!r->parent && (r->instance || r->stage || r->total))
		field_fail(rd, "an instance, a stage or a total has no \"parent\"");
	else if (r->instance && r->stage && length <= strlen(r->instance))
		field_fail(rd, "\"parent\" is not the row of its \"instance\"");
	else if (r->instance && r->stage)
		length -= strlen(r->instance) + 1;
	return must(strndup(r->parent ?: r->name, length));
}

/* Its strings belong to @region. */
static struct filter load_filter(struct reader *rd, json_t *region)
{
	json_t *json = field_optional(rd, region, "filter", JSON_OBJECT);

	return (struct filter){
		.pid = field_count(rd, json, "pid", 0),
		.pids = (char *)field_text(rd, json, "pids"),
		.cpus = (char *)field_text(rd, json, "cpus"),
		.inside = (char *)field_text(rd, json, "inside"),
	};
}

static void load_slowest(struct reader *rd, struct profile *p, json_t *region, struct row *r)
{
	json_t *calls = field_optional(rd, region, "slowest", JSON_ARRAY), *call;
	size_t i;

	json_array_foreach(calls, i, call) {
		slowest_check(rd, call);
		if (!json_object_get(region, "core_types") || slowest_ran_on(p, call, r->core_type))
			slowest_add(r, call);
	}
}

static void load_region_on(struct reader *rd, struct profile *p, json_t *region, json_t *counts,
			   const char *core_type)
{
	json_t *function = field_optional(rd, region, "function", JSON_OBJECT);
	struct row model = {
		.name = (char *)rd->context,
		.instance = (char *)field_text(rd, region, "instance"),
		.stage = (char *)field_text(rd, region, "stage"),
		.core_type = (char *)core_type,
		.pid = NONE,
		.total = field_flag(rd, region, "total", false),
		.latency = field_flag(rd, region, "latency", false),
		.enabled = field_flag(rd, region, "enabled", true),
		.clean = field_flag(rd, region, "clean", false),
		.follow = field_flag(rd, region, "follow", false),
		.filter = load_filter(rd, region),
		.epoch = field_count(rd, region, "epoch", 0),
		.sample = field_count(rd, region, "sample", 1),
		.below = (char *)field_text(rd, region, "below"),
		.tracer = (char *)field_text(rd, region, "other_tracer"),
	};
	size_t position = p->nr_rows;

	if (function) {
		model.function = (char *)field_name(rd, function);
		model.module = (char *)json_string_value(field_required(rd, function, "module",
									JSON_STRING));
	}
	if (json_object_get(region, "parent"))
		model.parent = xstrdup(field_text(rd, region, "parent"));
	else
		model.parent = find_parent(p, &model);
	if (!json_object_get(region, "total"))
		split_name(&model);
	model.region = region_name(rd, &model);
	load_counts(rd, p, counts, &model);
	if (position < p->nr_rows)
		load_slowest(rd, p, region, &p->rows[position]);
	free(model.region);
	free(model.parent);
}

/* Each core type gets a row of its own, so that nothing downstream can pool them. */
void load_region(struct reader *rd, struct profile *p, json_t *region)
{
	json_t *types, *type;
	size_t i;

	rd->context = "a region";
	rd->context = field_name(rd, region);
	types = field_optional(rd, region, "core_types", JSON_ARRAY);
	if (!json_array_size(types))
		load_region_on(rd, p, region, region, field_text(rd, region, "core_type"));
	json_array_foreach(types, i, type)
		load_region_on(rd, p, region, type, field_name(rd, type));
	if (json_array_size(types) > p->nr_core_types)
		p->nr_core_types = json_array_size(types);
}

static void load_total(struct reader *rd, json_t *object, const char *key, struct measure *m)
{
	s64 count = field_count(rd, object, key, NONE);

	if (count != NONE) {
		m->measured = true;
		m->sum = add_counts(m->sum, count);
	}
}

static void load_tasks(struct reader *rd, struct profile *p, json_t *tasks)
{
	struct row model = { .kind = ROW_TASK, .epoch = field_count(rd, tasks, "epoch", 0) };
	json_t *rows = field_optional(rd, tasks, "rows", JSON_ARRAY), *task;
	size_t i;

	json_array_foreach(rows, i, task) {
		json_t *events = field_required(rd, task, "events", JSON_OBJECT);
		struct row *r;

		model.name = (char *)field_name(rd, task);
		model.pid = field_count(rd, task, "pid", NONE);
		model.core_type = (char *)field_text(rd, task, "core_type");
		r = profile_find(p, &model) ?: profile_add(p, &model);
		r->calls = add_counts(r->calls, field_count(rd, task, "switches", 0));
		row_add_drop(r, "switches", field_count(rd, task, "dropped", 0));
		for (size_t e = 0; e < p->nr_events; e++)
			load_total(rd, events, p->events[e], &r->measures[e]);
	}
}

static void load_vm_side(struct reader *rd, struct profile *p, json_t *vm, const char *side)
{
	json_t *events = field_required(rd, vm, "events", JSON_OBJECT);
	struct row model = {
		.kind = ROW_VM,
		.name = (char *)side,
		.pid = value_count(rd, json_object_get(vm, "pid"), "pid"),
		.epoch = field_count(rd, vm, "epoch", 0),
	};
	struct row *r = profile_add(p, &model);

	for (size_t e = 0; e < p->nr_events; e++)
		load_total(rd, field_optional(rd, events, p->events[e], JSON_OBJECT), side,
			   &r->measures[e]);
}

static void load_rows(struct reader *rd, struct profile *p)
{
	json_t *regions = field_required(rd, p->json, "regions", JSON_ARRAY);
	json_t *tasks = field_optional(rd, p->json, "tasks", JSON_OBJECT);
	json_t *vm = field_optional(rd, p->json, "vm", JSON_OBJECT);

	for (size_t i = 0; i < json_array_size(regions) && !rd->error; i++)
		load_region(rd, p, json_array_get(regions, i));
	if (rd->error)
		return;
	/* A file whose rows lack the key "total" has instances without their total. */
	if (!json_object_get(json_array_get(regions, 0), "total"))
		instances_add_totals(p);
	instances_mark_unused(p);
	instances_order(p);
	slowest_fill_totals(p);
	rd->context = "tasks";
	load_tasks(rd, p, tasks);
	rd->context = "vm";
	if (vm) {
		load_vm_side(rd, p, vm, "guest");
		load_vm_side(rd, p, vm, "host");
	}
	rd->context = NULL;
	json_object_del(p->json, "regions");
}

/* Add the "paths" of @object to the shape of @p. */
void load_links(struct reader *rd, struct profile *p, json_t *object)
{
	json_t *paths = field_optional(rd, object, "paths", JSON_ARRAY), *json;
	size_t i;

	rd->context = "a path";
	json_array_foreach(paths, i, json) {
		struct link link = {
			.name = field_name(rd, json),
			.parent = field_count(rd, json, "parent", NONE),
			.place = field_text(rd, json, "place"),
		};

		paths_set(p->shape, value_count(rd, json_object_get(json, "id"), "id"), &link);
	}
	rd->context = NULL;
}

static void load_shape(struct reader *rd, struct profile *p)
{
	p->shape = json_object();
	load_links(rd, p, p->json);
	json_object_del(p->json, "paths");
}

static void check_format(struct reader *rd, json_t *json)
{
	const char *kind = dict_text(json, "kind");
	json_t *format = json_object_get(json, "format");

	if (!json_is_number(format))
		field_fail(rd, "not a kpmc file: it has no \"format\" number");
	else if (json_number_value(format) > FILE_FORMAT)
		field_fail(rd, "format %g is newer than this kpmc's format %d; upgrade kpmc",
			   json_number_value(format), FILE_FORMAT);
	else if (json_number_value(format) != FILE_FORMAT)
		field_fail(rd, "not a kpmc file: there is no format %g", json_number_value(format));
	else if (kind && !same(kind, "recording") && !same(kind, "benchmarks"))
		field_fail(rd, "its \"kind\" is '%s', which is not a file of measurements", kind);
	else if (!json_object_get(json, "event_names"))
		field_fail(rd, "not a kpmc file: it has no \"event_names\"");
}

static void load_events(struct reader *rd, struct profile *p)
{
	json_t *names = field_required(rd, p->json, "event_names", JSON_ARRAY), *name;
	size_t i;

	if (!json_array_size(names) || json_array_size(names) > MAX_EVENTS)
		field_fail(rd, "\"event_names\" must have 1 to %d names", MAX_EVENTS);
	json_array_foreach(names, i, name) {
		if (!json_is_string(name) || profile_event(p, json_string_value(name)) >= 0)
			field_fail(rd, "\"event_names\" is not a list of different names");
		if (rd->error)
			return;
		p->events[p->nr_events++] = json_string_value(name);
	}
}

static void load_description(struct reader *rd, struct profile *p)
{
	p->boot_id = field_text(rd, p->json, "boot_id");
	p->read = field_text(rd, p->json, "read");
	p->time_ns = field_count(rd, p->json, "time_ns", 0);
	p->nr_core_types = json_array_size(field_optional(rd, p->json, "core_types", JSON_ARRAY));
	p->is_recording = same(field_text(rd, p->json, "kind"), "recording");
	if (p->is_recording) {
		json_t *recording = field_required(rd, p->json, "recording", JSON_OBJECT);

		p->nr_intervals = json_array_size(json_object_get(recording, "intervals_ns"));
		p->intervals = load_series(rd, p, recording, "intervals_ns", value_count);
	}
}

/*
 * Reads @fd, or opens @path if that is -1. On failure returns NULL, with an allocated
 * message that names the file in *@error.
 */
struct profile *load_open_file(int fd, const char *path, char **error)
{
	static void (* const steps[])(struct reader *, struct profile *) = {
		load_events, load_description, load_shape, load_rows, load_benches,
	};
	struct profile *p = profile_new();
	struct reader rd = {};

	p->path = same(path, "-") ? "standard input" : path;
	file_being_read = p->path;
	p->json = fd < 0 ? read_json_file(path, &rd.error) : read_json(fd, &rd.error);
	if (p->json)
		check_format(&rd, p->json);
	for (size_t i = 0; i < ARRAY_SIZE(steps) && !rd.error; i++)
		steps[i](&rd, p);
	file_being_read = NULL;
	if (!rd.error)
		return p;
	*error = xasprintf("%s: %s", p->path, rd.error);
	free(rd.error);
	profile_free(p);
	return NULL;
}

struct profile *load_try(const char *path, char **error)
{
	return load_open_file(-1, path, error);
}

struct profile *load(const char *path)
{
	char *error;
	struct profile *p = load_try(path, &error);

	if (!p)
		die("%s", error);
	return p;
}
