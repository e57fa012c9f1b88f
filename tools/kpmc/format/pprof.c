// SPDX-License-Identifier: GPL-2.0
/*
 * A profile for pprof: the message Profile of its profile.proto, not compressed.
 *
 * A message is a sequence of fields in any order, each a number or a string of bytes. So a
 * name is written when it is first needed, and nothing but its position is kept.
 */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "dict.h"
#include "format/format.h"
#include "format/omitted.h"
#include "format/text.h"
#include "model/instances.h"

/* The numbers of the fields in profile.proto, by message. */
enum {
	PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION,
	PROFILE_FUNCTION, PROFILE_STRING, PROFILE_DURATION = 10, PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_TYPE,
};

enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT };
enum { MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7 };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1 };
enum { FUNCTION_ID = 1, FUNCTION_NAME };
enum { WIRE_NUMBER = 0, WIRE_BYTES = 2 };

/* The one mapping tells pprof that there are no addresses to look up. */
#define MAPPING		1

/* The position of the calls among a sample's values. "pprof -mean" divides by the first. */
#define CALLS		0

struct message {
	char *bytes;
	size_t size;
};

struct writer {
	FILE *out;
	const struct profile *profile;
	json_t *strings;	/* from a text to its position in the table of strings */
	json_t *frames;		/* the names that have a function and a location */
	json_t *types;		/* from an event to its position among a sample's values */
	double *values;		/* of the next sample */
};

static void add_varint(struct message *m, __u64 value)
{
	do {
		m->bytes = xgrow(m->bytes, m->size, 1);
		m->bytes[m->size++] = (value & 0x7f) | (value > 0x7f ? 0x80 : 0);
		value >>= 7;
	} while (value);
}

static void add_number(struct message *m, int field, s64 value)
{
	add_varint(m, field << 3 | WIRE_NUMBER);
	add_varint(m, value);
}

/* Frees the bytes of @inner. */
static void add_message(struct message *m, int field, struct message *inner)
{
	add_varint(m, field << 3 | WIRE_BYTES);
	add_varint(m, inner->size);
	for (size_t i = 0; i < inner->size; i++) {
		m->bytes = xgrow(m->bytes, m->size, 1);
		m->bytes[m->size++] = inner->bytes[i];
	}
	free(inner->bytes);
}

/* Write @m as a field of the profile, and free its bytes. */
static void put_message(struct writer *w, int field, struct message *m)
{
	struct message profile = {};

	add_message(&profile, field, m);
	fwrite(profile.bytes, 1, profile.size, w->out);
	free(profile.bytes);
}

static void put_number(struct writer *w, int field, s64 value)
{
	struct message profile = {};

	add_number(&profile, field, value);
	fwrite(profile.bytes, 1, profile.size, w->out);
	free(profile.bytes);
}

/* The position of @text in the table of strings. pprof prints it, so it is made printable. */
static s64 string_id(struct writer *w, const char *text)
{
	json_t *known = json_object_get(w->strings, text);
	s64 id = json_object_size(w->strings);
	char *printable;

	if (known)
		return json_integer_value(known);
	dict_set(w->strings, text, json_integer(id));
	printable = text_distinct(text);
	put_message(w, PROFILE_STRING, &(struct message){ printable, strlen(printable) });
	return id;
}

/* The ID of the location @name, and of its function. No ID may be 0. */
static s64 frame_id(struct writer *w, const char *name)
{
	struct message function = {}, line = {}, location = {};
	s64 id = string_id(w, name) + 1;

	if (json_object_get(w->frames, name))
		return id;
	dict_mark(w->frames, name);
	add_number(&function, FUNCTION_ID, id);
	add_number(&function, FUNCTION_NAME, string_id(w, name));
	put_message(w, PROFILE_FUNCTION, &function);
	add_number(&line, LINE_FUNCTION, id);
	add_number(&location, LOCATION_ID, id);
	add_number(&location, LOCATION_MAPPING, MAPPING);
	add_message(&location, LOCATION_LINE, &line);
	put_message(w, PROFILE_LOCATION, &location);
	return id;
}

/* The frame @name, on the core type of @r. */
static s64 row_frame_id(struct writer *w, const struct row *r, const char *name)
{
	char *label = row_label(&(struct row){ .name = (char *)name, .core_type = r->core_type });
	s64 id = frame_id(w, label);

	free(label);
	return id;
}

/* pprof has only integers, so what was not measured is 0. So is what noise has made negative. */
static s64 whole(double value)
{
	return value >= 0x1p63 ? INT64_MAX : llrint(fmax(value, 0));
}

static double *value_of(struct writer *w, const char *event)
{
	return &w->values[dict_integer(w->types, event)];
}

/* Write the writer's values, and clear them. @stack starts with the outermost frame. */
static void put_sample(struct writer *w, const char *kind, const s64 *stack, size_t depth)
{
	struct message sample = {}, label = {};

	while (depth--)
		add_number(&sample, SAMPLE_LOCATION, stack[depth]);
	for (size_t i = 0; i <= json_object_size(w->types); i++) {
		add_number(&sample, SAMPLE_VALUE, whole(w->values[i]));
		w->values[i] = 0;
	}
	add_number(&label, LABEL_KEY, string_id(w, "kind"));
	add_number(&label, LABEL_TEXT, string_id(w, kind));
	add_message(&sample, SAMPLE_LABEL, &label);
	put_message(w, PROFILE_SAMPLE, &sample);
}

static void put_type(struct writer *w, const char *name)
{
	const char *unit = event_is(name, "time") ? "nanoseconds" : "count";
	struct message type = {};

	add_number(&type, TYPE_NAME, string_id(w, name));
	add_number(&type, TYPE_UNIT, string_id(w, unit));
	put_message(w, PROFILE_SAMPLE_TYPE, &type);
}

static void add_event(struct writer *w, const char *event)
{
	if (json_object_get(w->types, event))
		return;
	dict_set(w->types, event, json_integer(json_object_size(w->types) + 1));
	put_type(w, event);
}

/* Latency regions and benchmarks may have events that are not in the profile's list. */
static void put_types(struct writer *w)
{
	const struct profile *p = w->profile;

	put_type(w, "calls");
	for (size_t e = 0; e < p->nr_events; e++)
		add_event(w, p->events[e]);
	if (profile_has_latencies(p))
		add_event(w, LATENCY_EVENT);
	for (struct bench *b = p->benches; b != benches_end(p); b++)
		for (size_t e = 0; e < b->nr_measures; e++)
			add_event(w, b->measures[e].event);
	w->values = xcalloc(json_object_size(w->types) + 1, sizeof(*w->values));
}

static void put_paths(struct writer *w, const struct tree *tree)
{
	s64 *stack = xcalloc(tree->height, sizeof(*stack));

	for (const struct node *n = tree->nodes; n < tree->nodes + tree->nr_nodes; n++) {
		stack[n->depth] = frame_id(w, node_function(n));
		if (!n->measured)
			continue;
		w->values[CALLS] = n->calls;
		for (size_t e = 0; e < w->profile->nr_events; e++)
			*value_of(w, w->profile->events[e]) = node_self(n, e);
		put_sample(w, "function", stack, n->depth + 1);
	}
	free(stack);
}

/* What a row has that no other row has, scaled up to all calls. */
struct own {
	double calls;
	double costs[MAX_EVENTS];
};

/* Take the costs of @part out of the row @from, which may be NULL. A @total loses its calls too. */
static void take_out(const struct profile *p, struct own *own, const struct row *part,
		     const struct row *from, bool total)
{
	if (!from || from == part)
		return;
	for (size_t e = 0; e < row_nr_events(p, part); e++)
		own[from - p->rows].costs[e] -= own[part - p->rows].costs[e];
	if (total)
		own[from - p->rows].calls -= own[part - p->rows].calls;
}

/*
 * Divide each region's cost among its rows, so that it is in the profile once.
 * The laps in a region's own row have no row: they are what is left of the stage's total.
 * If a GLOB has left out the own row, what is left of ":all" stands in for it.
 */
static struct own *divide_regions(const struct profile *p)
{
	struct own *own = xcalloc(p->nr_rows, sizeof(*own));
	struct row *r;

	for (r = p->rows; r != rows_end(p); r++) {
		double scale = r->kind == ROW_REGION ? r->sample : 1;

		own[r - p->rows].calls = r->calls * scale;
		for (size_t e = 0; e < row_nr_events(p, r); e++)
			own[r - p->rows].costs[e] = fmax(row_sum(r, e), 0) * scale;
	}
	for (r = p->rows; r != rows_end(p); r++)
		if (r->instance)
			take_out(p, own, r, instances_find_total(p, r), true);
	for (r = p->rows; r != rows_end(p); r++) {
		const struct row *whole_row = r->stage ? instances_find_whole(p, r) : NULL;

		if (r->stage && !r->instance && instances_find_own(p, r))
			whole_row = instances_find_own(p, r);
		take_out(p, own, r, whole_row, false);
	}
	return own;
}

/* A stage stands on its instance, and that on its region. */
static void put_region(struct writer *w, const struct row *r)
{
	size_t depth = 0;
	s64 stack[3];

	stack[depth++] = row_frame_id(w, r, r->region);
	if (r->instance && r->stage && r->parent)
		stack[depth++] = row_frame_id(w, r, r->parent);
	if (r->instance || r->stage)
		stack[depth++] = row_frame_id(w, r, r->name);
	put_sample(w, r->latency ? "latency" : "region", stack, depth);
}

static void put_task_or_vm(struct writer *w, const struct row *r)
{
	char *name = r->pid == NONE ? xstrdup(r->name) : xasprintf("%s/%lld", r->name, r->pid);
	bool task = r->kind == ROW_TASK;
	s64 stack[2];

	stack[0] = frame_id(w, task ? "[tasks]" : "[vm]");
	stack[1] = row_frame_id(w, r, name);
	put_sample(w, task ? "task" : "vm", stack, ARRAY_SIZE(stack));
	free(name);
}

/* The rows that are not in the call tree. */
static void put_rows(struct writer *w)
{
	const struct profile *p = w->profile;
	struct own *own = divide_regions(p);

	for (struct row *r = p->rows; r != rows_end(p); r++) {
		if (r->has_paths || r->has_callers || (row_is_all(r) && instances_find_own(p, r)))
			continue;
		if (r->kind == ROW_REGION && own[r - p->rows].calls <= 0)
			continue;
		w->values[CALLS] = own[r - p->rows].calls;
		for (size_t e = 0; e < row_nr_events(p, r); e++)
			*value_of(w, row_event(p, r, e)) = own[r - p->rows].costs[e];
		if (r->kind == ROW_REGION)
			put_region(w, r);
		else
			put_task_or_vm(w, r);
	}
	free(own);
}

/* A benchmark's sample is its median round. */
static void put_bench(struct writer *w, const struct bench *b)
{
	char *label = bench_label(b);
	s64 stack[2];

	stack[0] = frame_id(w, "[benchmarks]");
	stack[1] = frame_id(w, label);
	w->values[CALLS] = b->iterations;
	for (size_t e = 0; e < b->nr_measures; e++)
		*value_of(w, b->measures[e].event) = b->measures[e].median * b->iterations;
	put_sample(w, "benchmark", stack, ARRAY_SIZE(stack));
	free(label);
}

static void put_comments(struct writer *w)
{
	json_t *notes = json_array(), *text;
	size_t i;

	omitted_note_settings(notes, w->profile);
	omitted_note_losses(notes, w->profile);
	json_array_foreach(notes, i, text)
		put_number(w, PROFILE_COMMENT, string_id(w, json_string_value(text)));
	json_decref(notes);
}

void format_pprof(FILE *out, const struct view *v)
{
	const struct profile *p = v->profile;
	struct writer w = { out, p, json_object(), json_object(), json_object() };
	struct message mapping = {};

	/* The table of strings must start with the empty one. */
	string_id(&w, "");
	put_types(&w);
	put_number(&w, PROFILE_DEFAULT_TYPE, string_id(&w, v->only_event ?: p->events[0]));
	put_number(&w, PROFILE_DURATION, whole(profile_seconds(p) * NSEC_PER_SEC));
	add_number(&mapping, MAPPING_ID, MAPPING);
	add_number(&mapping, MAPPING_FILE, string_id(&w, "[kernel]"));
	add_number(&mapping, MAPPING_HAS_FUNCTIONS, true);
	put_message(&w, PROFILE_MAPPING, &mapping);
	put_comments(&w);

	put_paths(&w, &v->tree);
	put_rows(&w);
	for (struct bench *b = p->benches; b != benches_end(p); b++)
		if (b->cpus)
			put_bench(&w, b);
	json_decref(w.strings);
	json_decref(w.frames);
	json_decref(w.types);
	free(w.values);
}
