// SPDX-License-Identifier: GPL-2.0
/* Prometheus's text format. What was not measured has no sample. */
#include <math.h>
#include <string.h>

#include "format/format.h"

struct family {
	const char *name, *type, *help;
	enum row_kind kind;
	void (*put)(FILE *out, const char *name, const struct profile *p, const struct row *r);
};

static void put_label(FILE *out, char separator, const char *key, const char *value)
{
	fprintf(out, "%c%s=\"", separator, key);
	for (; *value; value++) {
		if (strchr("\"\\\n", *value))
			fputc('\\', out);
		fputc(*value == '\n' ? 'n' : *value, out);
	}
	fputc('"', out);
}

/* A sample's name and the labels of its row, with the brace left open. */
static void begin(FILE *out, const char *name, const char *suffix, const struct row *r)
{
	static const char * const keys[] = {
		[ROW_REGION] = "region", [ROW_TASK] = "task", [ROW_VM] = "side",
	};

	fprintf(out, "%s%s", name, suffix);
	put_label(out, '{', keys[r->kind], r->name);
	if (r->core_type)
		put_label(out, ',', "core_type", r->core_type);
	if (r->pid != NONE)
		fprintf(out, ",pid=\"%lld\"", r->pid);
}

static void put_plain(FILE *out, const char *name, const struct row *r, s64 value)
{
	begin(out, name, "", r);
	fprintf(out, "} %lld\n", value);
}

static void put_event(FILE *out, const char *name, const char *suffix, const struct row *r,
		      const char *event, const char *quantile, s64 value)
{
	if (value == NONE)
		return;
	begin(out, name, suffix, r);
	put_label(out, ',', "event", event);
	if (quantile)
		put_label(out, ',', "quantile", quantile);
	fprintf(out, "} %lld\n", value);
}

static void put_enabled(FILE *out, const char *name, const struct profile *p, const struct row *r)
{
	put_plain(out, name, r, r->enabled);
}

static void put_sample(FILE *out, const char *name, const struct profile *p, const struct row *r)
{
	put_plain(out, name, r, r->sample);
}

static void put_calls(FILE *out, const char *name, const struct profile *p, const struct row *r)
{
	put_plain(out, name, r, r->calls);
}

static void put_ops(FILE *out, const char *name, const struct profile *p, const struct row *r)
{
	put_plain(out, name, r, r->ops);
}

static void put_drops(FILE *out, const char *name, const struct profile *p, const struct row *r)
{
	for (size_t i = 0; i < r->nr_drops; i++) {
		begin(out, name, "", r);
		put_label(out, ',', "reason", r->drops[i].reason);
		fprintf(out, "} %lld\n", r->drops[i].count);
	}
}

static void put_summary(FILE *out, const char *name, const struct profile *p, const struct row *r)
{
	for (size_t e = 0; e < p->nr_events; e++) {
		const struct measure *m = &r->measures[e];

		if (!m->measured)
			continue;
		if (r->calls) {
			put_event(out, name, "", r, p->events[e], "0.5", m->p50);
			put_event(out, name, "", r, p->events[e], "0.99", m->p99);
			put_event(out, name, "", r, p->events[e], "1", m->max);
		}
		put_event(out, name, "_sum", r, p->events[e], NULL, row_sum(r, e));
		put_event(out, name, "_count", r, p->events[e], NULL, r->calls);
	}
}

static void put_sums(FILE *out, const char *name, const struct profile *p, const struct row *r)
{
	for (size_t e = 0; e < p->nr_events; e++)
		put_event(out, name, "", r, p->events[e], NULL, row_sum(r, e));
}

static const struct family families[] = {
	{ "kpmc_region_enabled", "gauge", "Whether the region is measured.",
	  ROW_REGION, put_enabled },
	{ "kpmc_region_sample_period", "gauge", "One call in this many is recorded.",
	  ROW_REGION, put_sample },
	{ "kpmc_region_calls_total", "counter", "Recorded spans.", ROW_REGION, put_calls },
	{ "kpmc_region_ops_total", "counter", "Operations in the recorded spans.",
	  ROW_REGION, put_ops },
	{ "kpmc_region_dropped_total", "counter", "Spans that were not recorded, by reason.",
	  ROW_REGION, put_drops },
	{ "kpmc_region_events", "summary",
	  "Events per call, net of the floor. The event time is in nanoseconds.",
	  ROW_REGION, put_summary },
	{ "kpmc_task_switches_total", "counter", "Context switches.", ROW_TASK, put_calls },
	{ "kpmc_task_events_total", "counter", "Events charged to the task.", ROW_TASK, put_sums },
	{ "kpmc_vm_events_total", "counter", "Events of a virtual machine, in guest and host.",
	  ROW_VM, put_sums },
};

static void put_header(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void put_benches(FILE *out, const struct profile *p)
{
	const char *name = "kpmc_benchmark_events_per_op";
	bool first = true;

	for (struct bench *b = p->benches; b != benches_end(p); b++) {
		for (size_t e = 0; e < b->nr_measures; e++) {
			if (isnan(b->measures[e].median))
				continue;
			if (first)
				put_header(out, name, "gauge", "The median of the rounds.");
			first = false;
			fputs(name, out);
			put_label(out, '{', "benchmark", b->name);
			put_label(out, ',', "event", b->measures[e].event);
			fprintf(out, ",cpus=\"%lld\"} %.10g\n", b->cpus, b->measures[e].median);
		}
	}
}

void format_prometheus(FILE *out, const struct view *v)
{
	const struct profile *p = v->profile;

	put_header(out, "kpmc_info", "gauge", "How and where the figures were measured.");
	fputs("kpmc_info", out);
	put_label(out, '{', "read", p->read ?: "");
	put_label(out, ',', "cpu_model", profile_text(p, "machine", "cpu") ?: "");
	put_label(out, ',', "kernel", profile_text(p, "machine", "kernel") ?: "");
	fputs("} 1\n", out);

	for (const struct family *f = families; f < families + ARRAY_SIZE(families); f++) {
		if (profile_count(p, f->kind))
			put_header(out, f->name, f->type, f->help);
		for (struct row *r = p->rows; r != rows_end(p); r++)
			if (r->kind == f->kind)
				f->put(out, f->name, p, r);
	}
	put_benches(out, p);
}
