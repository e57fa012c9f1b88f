// SPDX-License-Identifier: GPL-2.0
/* Prometheus's text format. What was not measured has no sample. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "format/format.h"
#include "format/omitted.h"
#include "format/text.h"

/*
 * A histogram's bounds are 2^n - 1 for each n below this. They are the same for all data, so
 * that histograms can be added up. The kernel's buckets end at them too, so counts are exact.
 */
#define NR_BOUNDS	36

/* The samples of one metric for one row. */
struct series {
	FILE *out;
	const char *name;
	const char *labels;	/* those of the row, with the brace left open */
	const struct profile *profile;
	const struct row *row;
	json_t *gaps;
};

struct family {
	const char *name, *type, *help;
	enum row_kind kind;
	void (*put)(const struct series *s);
	bool (*applies)(const struct row *r);	/* NULL if it does to every row of @kind */
};

/* The format has an escape for a newline, but none for the other control characters. */
static void add_label(char **labels, const char *key, const char *value)
{
	char *copy = xstrdup(value), *rest = copy;

	append(labels, "%c%s=\"", *labels ? ',' : '{', key);
	while (rest) {
		char *line = text_distinct(strsep(&rest, "\n"));
		char *escaped = xcalloc(strlen(line) + 1, 2), *end = escaped;

		for (const char *c = line; *c; c++) {
			if (*c == '"' || *c == '\\')
				*end++ = '\\';
			*end++ = *c;
		}
		append(labels, "%s%s", escaped, rest ? "\\n" : "\"");
		free(escaped);
		free(line);
	}
	free(copy);
}

/*
 * A total falls when one of its parts is removed or reset. Prometheus would take that for a
 * restart from zero, and count all that is left once more. So each epoch is a new series.
 */
static char *row_labels(const struct row *r)
{
	static const char * const keys[] = {
		[ROW_REGION] = "region", [ROW_TASK] = "task", [ROW_VM] = "side",
	};
	char *labels = NULL;

	add_label(&labels, keys[r->kind], r->name);
	if (r->core_type)
		add_label(&labels, "core_type", r->core_type);
	if (r->pid != NONE)
		add_label(&labels, "pid", id_key(r->pid).s);
	if (r->total)
		add_label(&labels, "epoch", id_key(r->epoch).s);
	return labels;
}

/* The row's labels and one more. The caller frees them. */
static char *labels_with(const struct series *s, const char *key, const char *value)
{
	char *labels = xstrdup(s->labels);

	add_label(&labels, key, value);
	return labels;
}

static void put_value(const struct series *s, const char *suffix, const char *labels, s64 value)
{
	if (value != NONE)
		fprintf(s->out, "%s%s%s} %lld\n", s->name, suffix, labels, value);
}

static void put_seconds(const struct series *s, s64 ns)
{
	fprintf(s->out, "%s%s} %lld.%09lld\n", s->name, s->labels, ns / NSEC_PER_SEC,
		ns % NSEC_PER_SEC);
}

static void put_enabled(const struct series *s)
{
	put_value(s, "", s->labels, s->row->enabled);
}

static void put_sample(const struct series *s)
{
	put_value(s, "", s->labels, s->row->sample);
}

static bool is_filtered(const struct row *r)
{
	return filter_is_set(&r->filter) || r->below || r->clean;
}

static void put_filter(const struct series *s)
{
	char *filter = filter_text(&s->row->filter), *labels = xstrdup(s->labels);

	if (filter)
		add_label(&labels, "filter", filter);
	if (s->row->below)
		add_label(&labels, "below", s->row->below);
	if (s->row->clean)
		add_label(&labels, "clean", "on");
	put_value(s, "", labels, 1);
	free(labels);
	free(filter);
}

static void put_gaps(const struct series *s)
{
	put_value(s, "", s->labels, omitted_count_gaps(s->gaps, s->row));
}

static void put_calls(const struct series *s)
{
	put_value(s, "", s->labels, s->row->calls);
}

static void put_ops(const struct series *s)
{
	put_value(s, "", s->labels, s->row->ops);
}

static void put_bytes(const struct series *s)
{
	put_value(s, "", s->labels, s->row->bytes);
}

static void put_drops(const struct series *s)
{
	for (size_t i = 0; i < s->row->nr_drops; i++) {
		char *labels = labels_with(s, "reason", s->row->drops[i].reason);

		put_value(s, "", labels, s->row->drops[i].count);
		free(labels);
	}
}

static void put_waited(const struct series *s)
{
	put_value(s, "", s->labels, s->row->off_cpu.calls);
}

static void put_wait_sum(const struct series *s)
{
	put_seconds(s, s->row->off_cpu.sum);
}

static void put_wait_max(const struct series *s)
{
	if (!s->row->off_cpu.max_is_bound)
		put_seconds(s, s->row->off_cpu.max);
}

/* Call @put for each event that the row has measured. */
static void put_events(const struct series *s,
		       void (*put)(const struct series *s, const char *labels, size_t event))
{
	for (size_t e = 0; e < row_nr_events(s->profile, s->row); e++) {
		char *labels = labels_with(s, "event", row_event(s->profile, s->row, e));

		if (s->row->measures[e].measured)
			put(s, labels, e);
		free(labels);
	}
}

/* Calls below the floor lower a sum. Prometheus would take that for a restart from zero. */
static s64 rising_sum(const struct row *r, size_t event)
{
	s64 sum = row_sum(r, event), peak = r->measures[event].peak;

	return peak > sum ? peak : sum;
}

static void put_quantile(const struct series *s, const char *labels, const char *part, s64 value)
{
	if (s->row->calls && value != NONE)
		fprintf(s->out, "%s%s,quantile=\"%s\"} %lld\n", s->name, labels, part, value);
}

static void put_summary(const struct series *s, const char *labels, size_t event)
{
	const struct measure *m = &s->row->measures[event];

	put_quantile(s, labels, "0.5", m->p50);
	put_quantile(s, labels, "0.99", m->p99);
	put_quantile(s, labels, "1", m->max);
	put_value(s, "_sum", labels, rising_sum(s->row, event));
	put_value(s, "_count", labels, s->row->calls);
}

static void put_summaries(const struct series *s)
{
	put_events(s, put_summary);
}

/* An older file's buckets may straddle a bound. Such a bucket counts where its middle is. */
static void put_histogram(const struct series *s, const char *labels, size_t event)
{
	const struct histogram *h = &s->row->measures[event].histogram;
	s64 counts[NR_BOUNDS + 1] = {}, calls = 0;

	if (s->row->calls && !h->nr)
		return;
	for (size_t i = 0; i < h->nr; i++) {
		const struct bucket *b = &h->buckets[i];
		s64 middle = b->low + (b->high - b->low) / 2;
		int n = 0;

		while (n < NR_BOUNDS && middle >> n)
			n++;
		counts[n] = add_counts(counts[n], b->count);
	}
	for (int n = 0; n <= NR_BOUNDS; n++) {
		calls = add_counts(calls, counts[n]);
		fprintf(s->out, "%s_bucket%s,le=\"%s\"} %lld\n", s->name, labels,
			n < NR_BOUNDS ? id_key((1LL << n) - 1).s : "+Inf", calls);
	}
	put_value(s, "_sum", labels, rising_sum(s->row, event));
	put_value(s, "_count", labels, calls);
}

static void put_histograms(const struct series *s)
{
	put_events(s, put_histogram);
}

static void put_sum(const struct series *s, const char *labels, size_t event)
{
	put_value(s, "", labels, row_sum(s->row, event));
}

static void put_sums(const struct series *s)
{
	put_events(s, put_sum);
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
	{ "filter_info", "gauge", "The conditions that a call must meet to be recorded.",
	  ROW_REGION, put_filter, is_filtered },
	{ "gaps", "gauge", "The times at which the recording may lack calls.",
	  ROW_REGION, put_gaps },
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
	  ROW_REGION, put_summaries },
	{ "events_per_call", "histogram",
	  "Events per call, in buckets that can be summed. The event time is in nanoseconds.",
	  ROW_REGION, put_histograms },
	{ "switches_total", "counter", "Context switches.", ROW_TASK, put_calls },
	{ "events_total", "counter", "Events charged to the task.", ROW_TASK, put_sums },
	{ "events_total", "counter", "Events of a virtual machine, in guest and host.",
	  ROW_VM, put_sums },
};

static void put_header(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void put_family(FILE *out, const struct profile *p, json_t *gaps, enum row_scope scope,
		       const struct family *f)
{
	char *name = xasprintf("%s_%s", prefixes[scope], f->name);
	bool first = true;

	for (struct row *r = p->rows; r != rows_end(p); r++) {
		char *labels;

		if (r->kind != f->kind || scope_of(r) != scope || (f->applies && !f->applies(r)))
			continue;
		if (f->put == put_gaps && !omitted_count_gaps(gaps, r))
			continue;
		if (first)
			put_header(out, name, f->type, f->help);
		first = false;
		labels = row_labels(r);
		f->put(&(struct series){ out, name, labels, p, r, gaps });
		free(labels);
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
			char *labels = NULL;

			if (isnan(value))
				continue;
			if (first)
				put_header(out, name, "gauge", help);
			first = false;
			add_label(&labels, "benchmark", b->name);
			add_label(&labels, "event", b->measures[e].event);
			fprintf(out, "%s%s,cpus=\"%lld\"} %.10g\n", name, labels, b->cpus, value);
			free(labels);
		}
	}
}

void format_prometheus(FILE *out, const struct view *v)
{
	const struct profile *p = v->profile;
	json_t *gaps = omitted_index_gaps(p);
	char *labels = NULL;

	put_header(out, "kpmc_info", "gauge", "How and where the figures were measured.");
	add_label(&labels, "read", p->read ?: "");
	add_label(&labels, "cpu_model", profile_text(p, "machine", "cpu") ?: "");
	add_label(&labels, "kernel", profile_text(p, "machine", "kernel") ?: "");
	fprintf(out, "kpmc_info%s} 1\n", labels);

	for (size_t scope = 0; scope < ARRAY_SIZE(prefixes); scope++)
		for (size_t i = 0; i < ARRAY_SIZE(families); i++)
			put_family(out, p, gaps, scope, &families[i]);
	put_benches(out, p, false);
	put_benches(out, p, true);
	json_decref(gaps);
	free(labels);
}
