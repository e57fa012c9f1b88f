// SPDX-License-Identifier: GPL-2.0
/* Prometheus's text format. What was not measured has no sample. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "format/format.h"
#include "format/text.h"

struct family {
	const char *name, *type, *help;
	enum row_kind kind;
	void (*put)(FILE *out, const char *name, const struct profile *p, const struct row *r);
	bool (*applies)(const struct row *r);	/* NULL if it does to every row of @kind */
};

/* The format has an escape for a newline, but none for the other control characters. */
static void put_label(FILE *out, char separator, const char *key, const char *value)
{
	char *copy = xstrdup(value), *rest = copy;

	fprintf(out, "%c%s=\"", separator, key);
	while (rest) {
		char *line = text_distinct(strsep(&rest, "\n"));

		for (const char *c = line; *c; c++) {
			if (*c == '"' || *c == '\\')
				fputc('\\', out);
			fputc(*c, out);
		}
		fputs(rest ? "\\n" : "\"", out);
		free(line);
	}
	free(copy);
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

static void put_bytes(FILE *out, const char *name, const struct profile *p, const struct row *r)
{
	put_plain(out, name, r, r->bytes);
}

static void put_drops(FILE *out, const char *name, const struct profile *p, const struct row *r)
{
	for (size_t i = 0; i < r->nr_drops; i++) {
		begin(out, name, "", r);
		put_label(out, ',', "reason", r->drops[i].reason);
		fprintf(out, "} %lld\n", r->drops[i].count);
	}
}

static void put_seconds(FILE *out, const char *name, const struct row *r, s64 ns)
{
	begin(out, name, "", r);
	fprintf(out, "} %lld.%09lld\n", ns / NSEC_PER_SEC, ns % NSEC_PER_SEC);
}

static void put_waited(FILE *out, const char *name, const struct profile *p, const struct row *r)
{
	put_plain(out, name, r, r->off_cpu.calls);
}

static void put_wait_sum(FILE *out, const char *name, const struct profile *p, const struct row *r)
{
	put_seconds(out, name, r, r->off_cpu.sum);
}

static void put_wait_max(FILE *out, const char *name, const struct profile *p, const struct row *r)
{
	put_seconds(out, name, r, r->off_cpu.max);
}

static void put_summary(FILE *out, const char *name, const struct profile *p, const struct row *r)
{
	for (size_t e = 0; e < row_nr_events(p, r); e++) {
		const struct measure *m = &r->measures[e];

		if (!m->measured)
			continue;
		if (r->calls) {
			put_event(out, name, "", r, row_event(p, r, e), "0.5", m->p50);
			put_event(out, name, "", r, row_event(p, r, e), "0.99", m->p99);
			put_event(out, name, "", r, row_event(p, r, e), "1", m->max);
		}
		put_event(out, name, "_sum", r, row_event(p, r, e), NULL, row_sum(r, e));
		put_event(out, name, "_count", r, row_event(p, r, e), NULL, r->calls);
	}
}

static void put_sums(FILE *out, const char *name, const struct profile *p, const struct row *r)
{
	for (size_t e = 0; e < row_nr_events(p, r); e++)
		put_event(out, name, "", r, row_event(p, r, e), NULL, row_sum(r, e));
}

/*
 * A row's scope gives its metrics their prefix. ":all" and the stages of instances
 * repeat what "kpmc_region" has, so a sum over one metric must not meet them.
 */
enum row_scope { SCOPE_REGION, SCOPE_ALL, SCOPE_INSTANCE_STAGE, SCOPE_TASK, SCOPE_VM };

static const char * const prefixes[] = {
	[SCOPE_REGION]		= "kpmc_region",
	[SCOPE_ALL]		= "kpmc_all",
	[SCOPE_INSTANCE_STAGE]	= "kpmc_instance_stage",
	[SCOPE_TASK]		= "kpmc_task",
	[SCOPE_VM]		= "kpmc_vm",
};

static enum row_scope scope_of(const struct row *r)
{
	if (r->kind != ROW_REGION)
		return r->kind == ROW_TASK ? SCOPE_TASK : SCOPE_VM;
	if (row_is_all(r))
		return SCOPE_ALL;
	return r->instance && r->stage ? SCOPE_INSTANCE_STAGE : SCOPE_REGION;
}

static const struct family families[] = {
	{ "enabled", "gauge", "Whether the region is measured.",
	  ROW_REGION, put_enabled },
	{ "sample_period", "gauge", "One call in this many is recorded.",
	  ROW_REGION, put_sample },
	{ "calls_total", "counter", "Recorded spans.", ROW_REGION, put_calls },
	{ "ops_total", "counter", "Operations in the recorded spans.",
	  ROW_REGION, put_ops },
	{ "bytes_total", "counter", "Bytes in the recorded spans.", ROW_REGION, put_bytes },
	{ "dropped_total", "counter", "Spans that were not recorded, by reason.",
	  ROW_REGION, put_drops },
	{ "off_cpu_calls_total", "counter", "Recorded spans that left the CPU.",
	  ROW_REGION, put_waited, row_waited },
	{ "off_cpu_seconds_total", "counter", "The time that recorded spans were off the CPU.",
	  ROW_REGION, put_wait_sum, row_waited },
	{ "off_cpu_max_seconds", "gauge", "The longest time that one span was off the CPU.",
	  ROW_REGION, put_wait_max, row_waited },
	{ "events", "summary",
	  "Events per call, net of the floor. The event time is in nanoseconds.",
	  ROW_REGION, put_summary },
	{ "switches_total", "counter", "Context switches.", ROW_TASK, put_calls },
	{ "events_total", "counter", "Events charged to the task.", ROW_TASK, put_sums },
	{ "events_total", "counter", "Events of a virtual machine, in guest and host.",
	  ROW_VM, put_sums },
};

static void put_header(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void put_family(FILE *out, const struct profile *p, enum row_scope scope,
		       const struct family *f)
{
	char *name = xasprintf("%s_%s", prefixes[scope], f->name);
	bool first = true;

	for (struct row *r = p->rows; r != rows_end(p); r++) {
		if (r->kind != f->kind || scope_of(r) != scope || (f->applies && !f->applies(r)))
			continue;
		if (first)
			put_header(out, name, f->type, f->help);
		first = false;
		f->put(out, name, p, r);
	}
	free(name);
}

static void put_benches(FILE *out, const struct profile *p, bool mean)
{
	const char *name = mean ? "kpmc_benchmark_mean_events_per_op" :
				  "kpmc_benchmark_events_per_op";
	const char *help = mean ? "The mean, which includes rare work." :
				  "The median of the rounds.";
	bool first = true;

	for (struct bench *b = p->benches; b != benches_end(p); b++) {
		for (size_t e = 0; e < b->nr_measures; e++) {
			double value = mean ? b->measures[e].mean : b->measures[e].median;

			if (isnan(value))
				continue;
			if (first)
				put_header(out, name, "gauge", help);
			first = false;
			fputs(name, out);
			put_label(out, '{', "benchmark", b->name);
			put_label(out, ',', "event", b->measures[e].event);
			fprintf(out, ",cpus=\"%lld\"} %.10g\n", b->cpus, value);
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

	for (size_t scope = 0; scope < ARRAY_SIZE(prefixes); scope++)
		for (size_t i = 0; i < ARRAY_SIZE(families); i++)
			put_family(out, p, scope, &families[i]);
	put_benches(out, p, false);
	put_benches(out, p, true);
}
