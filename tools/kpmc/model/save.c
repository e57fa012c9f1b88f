// SPDX-License-Identifier: GPL-2.0
/* Write a profile as JSON that load() reads back. */
#include <math.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <time.h>

#include "dict.h"
#include "model/ratio.h"
#include "model/save.h"
#include "model/slowest.h"

/* save_briefly() keeps as many intervals as one of these two limits allows. */
#define BRIEF_INTERVALS	64
#define BRIEF_VALUES	65536

/* Jansson escapes the C0 characters, but DEL and C1 can drive a terminal too. */
static int put_escaped(const char *json, size_t size, void *out)
{
	const unsigned char *c = (const void *)json, *end = c + size;

	for (; c < end; c++) {
		if (*c == 0xc2 && c + 1 < end && c[1] < 0xa0)
			fprintf(out, "\\u%04X", *++c);
		else if (*c == 0x7f)
			fprintf(out, "\\u%04X", *c);
		else
			putc_unlocked(*c, out);
	}
	return ferror(out) ? -1 : 0;
}

/* Steals the reference to @json. Write errors stay in @out. */
void save_json(FILE *out, json_t *json, size_t json_flags)
{
	json_flags |= JSON_REAL_PRECISION(12);
	if (json_dump_callback(must(json), put_escaped, out, json_flags) && !ferror(out))
		die("cannot encode the result as JSON");
	fputc('\n', out);
	json_decref(json);
}

static json_t *save_count(s64 value)
{
	return value == NONE ? json_null() : json_integer(value);
}

/* Each value of the list is the sum of @join intervals. */
static json_t *save_series(const struct profile *p, const s64 *values, size_t join)
{
	json_t *list = json_array();

	for (size_t i = 0; i < p->nr_intervals;) {
		s64 sum = 0;

		do {
			sum = add_counts(sum, values[i++]);
		} while (i % join && i < p->nr_intervals);
		list_push(list, json_integer(sum));
	}
	return list;
}

static json_t *save_measure(const struct row *r, size_t event)
{
	const struct measure *m = &r->measures[event];
	json_t *buckets, *json;

	if (!m->measured)
		return json_null();
	buckets = json_array();
	for (size_t i = 0; i < m->histogram.nr; i++) {
		const struct bucket *b = &m->histogram.buckets[i];

		list_push(buckets, json_pack("[III]", b->low, b->high, b->count));
	}
	json = json_pack("{so,so,so,so,so,so,so,so,so,so}",
			 "floor", save_count(m->floor), "sum", save_count(row_sum(r, event)),
			 "per_op", real_json(row_per(r, event, r->ops)),
			 "per_call", real_json(row_per(r, event, r->calls)),
			 "per_byte", real_json(row_per(r, event, r->bytes)),
			 "min", save_count(m->min), "p50", save_count(m->p50),
			 "p99", save_count(m->p99), "max", save_count(m->max),
			 "buckets", buckets);
	if (m->has_self)
		dict_set(json, "self", save_count(row_self(r, event)));
	return json;
}

static json_t *row_ratios(const struct profile *p, const struct ratios *ratios,
			  const struct row *r)
{
	json_t *json = json_object();

	for (size_t i = 0; i < ratios->nr && !r->latency; i++)
		dict_set(json, ratios->list[i].name,
			 real_json(ratio_of_row(&ratios->list[i], p, r)));
	return json;
}

/* NULL if there is none. */
static json_t *self_series(const struct profile *p, const struct row *r, size_t join)
{
	json_t *events = NULL;

	for (size_t e = 0; e < row_nr_events(p, r); e++) {
		if (!r->measures[e].measured || !r->measures[e].self_series)
			continue;
		events = events ?: json_object();
		dict_set(events, row_event(p, r, e),
			 save_series(p, r->measures[e].self_series, join));
	}
	return events;
}

static json_t *row_series(const struct profile *p, const struct row *r, size_t join)
{
	json_t *events = json_object(), *off_cpu = NULL;

	if (row_waited(r) && r->off_cpu.series)
		off_cpu = save_series(p, r->off_cpu.series, join);
	for (size_t e = 0; e < row_nr_events(p, r); e++)
		if (r->measures[e].measured)
			dict_set(events, row_event(p, r, e),
				 save_series(p, r->measures[e].series, join));
	return json_pack("{so,so,so,so,so*,so*}",
			 "calls", save_series(p, r->call_series, join),
			 "ops", save_series(p, r->op_series, join),
			 "bytes", save_series(p, r->byte_series, join), "events", events,
			 "self", self_series(p, r, join), "off_cpu", off_cpu);
}

static json_t *save_difference(s64 count)
{
	return json_integer(count > 0 ? count : 0);
}

static void save_callers(json_t *json, const struct profile *p, const struct row *r)
{
	json_t *callers = json_array();

	for (size_t i = 0; i < r->nr_callers; i++) {
		const struct caller *c = &r->callers[i];
		json_t *events;

		if (c->calls <= 0)
			continue;
		events = json_object();
		for (size_t e = 0; e < p->nr_events; e++)
			dict_set(events, p->events[e],
				 r->measures[e].measured ? json_integer(c->sums[e]) : json_null());
		list_push(callers, json_pack("{ss?,sI,so}", "name", c->name, "calls", c->calls,
					     "events", events));
	}
	dict_set(json, "callers", callers);
	dict_set(json, "inner_calls", save_difference(r->inner_calls));
	dict_set(json, "unmeasured_calls", save_difference(r->unmeasured_calls));
}

static json_t *save_path(const struct profile *p, const struct row *r, const struct path *path)
{
	json_t *events = json_object();

	for (size_t e = 0; e < p->nr_events; e++)
		dict_set(events, p->events[e], !r->measures[e].measured ? json_null() :
			 json_pack("{sI,sI}", "sum", path->sums[e], "self", path->selves[e]));
	return json_pack("{sI,so,so,so}", "id", path->id, "calls", save_difference(path->calls),
			 "skipped", save_difference(path->skipped), "events", events);
}

static json_t *save_paths(const struct profile *p, const struct row *r)
{
	json_t *paths = json_array();

	for (size_t i = 0; i < r->nr_paths; i++)
		if (path_ran(&r->paths[i]))
			list_push(paths, save_path(p, r, &r->paths[i]));
	return paths;
}

static json_t *save_shape(const struct profile *p)
{
	json_t *paths = json_array(), *entry;
	const char *id;

	json_object_foreach(p->shape, id, entry)
		list_push(paths, json_incref(entry));
	return paths;
}

static void save_function(json_t *json, const struct profile *p, const struct row *r)
{
	if (r->function)
		dict_set(json, "function",
			 json_pack("{ss,ss}", "module", r->module, "name", r->function));
	if (r->below)
		dict_set(json, "below", text_json(r->below));
	if (r->tracer)
		dict_set(json, "other_tracer", text_json(r->tracer));
	if (r->has_callers)
		save_callers(json, p, r);
	if (r->has_paths)
		dict_set(json, "paths", save_paths(p, r));
}

static void save_off_cpu(json_t *json, const struct off_cpu *off)
{
	dict_set(json, "off_cpu",
		 json_pack("{sI,sI,sI}", "calls", off->calls, "sum", off->sum, "max", off->max));
	if (off->max_is_bound)
		dict_set(json, "off_cpu_max_is_bound", json_true());
}

static json_t *save_filter(const struct filter *f)
{
	return json_pack("{so,ss*,ss?,ss?}", "pid", save_count(f->pid ?: NONE), "pids", f->pids,
			 "cpus", f->cpus, "inside", f->inside);
}

static json_t *save_region(const struct profile *p, const struct ratios *ratios,
			   const struct row *r, size_t join)
{
	json_t *dropped = json_object(), *events = json_object(), *json;

	for (size_t i = 0; i < r->nr_drops; i++)
		dict_set(dropped, r->drops[i].reason, json_integer(r->drops[i].count));
	for (size_t e = 0; e < row_nr_events(p, r); e++)
		dict_set(events, row_event(p, r, e), save_measure(r, e));
	json = must(json_pack("{ss,ss?,ss?,ss?,sb,sb,ss*,sb,sb,sI,sI,sI,sI,sI,so,so,so}",
			      "name", r->name, "parent", r->parent, "instance", r->instance,
			      "stage", r->stage, "total", r->total, "latency", r->latency,
			      "core_type", r->core_type, "enabled", r->enabled, "follow", r->follow,
			      "epoch", r->epoch, "sample", r->sample, "calls", r->calls,
			      "ops", r->ops, "bytes", r->bytes, "dropped", dropped,
			      "ratios", row_ratios(p, ratios, r), "events", events));
	if (!r->off_cpu.unknown)
		save_off_cpu(json, &r->off_cpu);
	if (r->clean)
		dict_set(json, "clean", json_true());
	if (filter_is_set(&r->filter))
		dict_set(json, "filter", save_filter(&r->filter));
	save_function(json, p, r);
	if (r->slowest)
		dict_set(json, "slowest", slowest_for_file(r));
	if (p->is_recording) {
		dict_set(json, "restarts", json_integer(r->restarts));
		dict_set(json, "series", row_series(p, r, join));
	}
	return json;
}

static json_t *save_task(const struct profile *p, const struct ratios *ratios, const struct row *r)
{
	json_t *events = json_object();

	for (size_t e = 0; e < p->nr_events; e++)
		dict_set(events, p->events[e], save_count(row_sum(r, e)));
	return json_pack("{so,ss,ss*,sI,sI,so,so}", "pid", save_count(r->pid), "name", r->name,
			 "core_type", r->core_type, "switches", r->calls, "dropped", row_dropped(r),
			 "ratios", row_ratios(p, ratios, r), "events", events);
}

static void add_task(json_t *root, const struct row *r, json_t *row)
{
	if (!json_object_get(root, "tasks"))
		dict_set(root, "tasks",
			 json_pack("{sb,sI,s[]}", "enabled", true, "epoch", r->epoch, "rows"));
	list_push(json_object_get(json_object_get(root, "tasks"), "rows"), row);
}

static void add_vm_side(json_t *root, const struct profile *p, const struct row *r)
{
	json_t *events;

	if (!json_object_get(root, "vm"))
		dict_set(root, "vm",
			 json_pack("{sI,sI,s{}}", "pid", r->pid, "epoch", r->epoch, "events"));
	events = json_object_get(json_object_get(root, "vm"), "events");
	for (size_t e = 0; e < p->nr_events; e++)
		dict_set(dict_child(events, p->events[e]), r->name, save_count(row_sum(r, e)));
}

static json_t *save_profile(const struct profile *p, size_t join)
{
	json_t *root = json_copy(p->json), *regions = json_array(), *benches = json_array();
	struct ratios ratios;

	ratios_of_profile(&ratios, p);
	json_object_del(root, "tasks");
	json_object_del(root, "vm");
	dict_set(root, "time_ns", json_integer(p->time_ns));
	if (p->is_recording)
		dict_set(json_object_get(root, "recording"), "intervals_ns",
			 save_series(p, p->intervals, join));
	if (profile_has_paths(p))
		dict_set(root, "paths", save_shape(p));
	dict_set(root, "regions", regions);
	for (struct row *r = p->rows; r != rows_end(p); r++) {
		if (r->kind == ROW_REGION)
			list_push(regions, save_region(p, &ratios, r, join));
		else if (r->kind == ROW_TASK)
			add_task(root, r, save_task(p, &ratios, r));
		else
			add_vm_side(root, p, r);
	}
	for (struct bench *b = p->benches; b != benches_end(p); b++)
		if (b == p->benches || b->json != b[-1].json)
			list_push(benches, json_incref(b->json));
	dict_set(root, "benchmarks", benches);
	return root;
}

void save(FILE *out, const struct profile *p, size_t json_flags)
{
	save_json(out, save_profile(p, 1), json_flags);
}

/* Save a recording at a cost that does not grow with its length, by joining its intervals. */
void save_briefly(FILE *out, const struct profile *p)
{
	size_t nr_series = profile_count(p, ROW_REGION) * (3 + p->nr_events), join = 1;

	while (p->nr_intervals > join * BRIEF_INTERVALS &&
	       p->nr_intervals * nr_series > join * BRIEF_VALUES)
		join *= 2;
	save_json(out, save_profile(p, join), JSON_COMPACT);
}

/* Where and when a measurement starts: what a snapshot does not say. */
json_t *save_origin(void)
{
	time_t now = time(NULL);
	struct utsname host;
	char date[32];

	uname(&host);
	strftime(date, sizeof(date), "%Y-%m-%dT%H:%M:%SZ", gmtime(&now));
	return json_pack("{so,ss}", "host", text_json(host.nodename), "date", date);
}
