// SPDX-License-Identifier: GPL-2.0
/* Read the "benchmarks" of a snapshot. */
#include <math.h>

#include "model/load.h"

static void load_rounds(struct reader *rd, json_t *json, const struct bench *b,
			struct bench_measure *m)
{
	json_t *rounds = field_optional(rd, json, "rounds", JSON_ARRAY), *round;
	double overhead = field_count(rd, json, "overhead", 0);
	size_t i;

	m->median = field_real(rd, json, "median");
	m->spread = field_real(rd, json, "spread");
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

void load_benches(struct reader *rd, struct profile *p)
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
		if (!same(b->state, "done"))
			continue;
		for (size_t j = 0; j < json_array_size(results); j++)
			load_result(rd, json_array_get(results, j), j ? add_bench(rd, p, json) : b);
	}
}
