// SPDX-License-Identifier: GPL-2.0
/* From estimates to verdicts, and from verdicts to a table. */
#include <math.h>
#include <stdlib.h>

#include "format/text.h"
#include "format/view.h"
#include "model/save.h"
#include "stats/compare.h"

/* False alarms must stay below 5%. Aim for half that: the test is approximate on skewed data. */
#define FALSE_ALARMS	0.025

/* Per operation: what subtracting the floor or the empty loop can leave behind. */
#define RESOLUTION	0.05

/* Per operation, in cycles or ns: what moving a loop to another address can do to it. */
#define PLACEMENT	1.0

/* How far off a benchmark's mean may be if it has rare work, as a share of it. */
#define MEAN_ERROR	0.1

static const char * const verdict_names[NR_VERDICTS] = {
	[VERDICT_SLOWER]	= "slower",
	[VERDICT_FASTER]	= "faster",
	[VERDICT_EQUIVALENT]	= "equivalent",
	[VERDICT_INCONCLUSIVE]	= "inconclusive",
	[VERDICT_UNMEASURED]	= "n/a",
	[VERDICT_ADDED]		= "new",
};

static bool is_clock(const char *event)
{
	return event_is(event, "cycles") || event_is(event, "ref-cycles") ||
	       event_is(event, "time");
}

static double margin_of(const struct comparison *c, double old, double percent)
{
	double margin = fmax(old, 0) * percent / 100;

	if (is_clock(c->event) || event_is(c->event, "instructions"))
		margin = fmax(margin, RESOLUTION);
	/* A change of exactly the margin is within it, whatever the rounding. */
	return margin * 1.000000001;
}

static void decide(struct comparison *c, double percent, double significant)
{
	const struct estimate *e = &c->estimate;
	double low = e->new - e->old - e->error, high = e->new - e->old + e->error;
	double margin = margin_of(c, e->old, percent);

	c->within_margin = high <= margin;
	if (low >= -margin && high <= margin)
		c->verdict = VERDICT_EQUIVALENT;
	else if (low <= margin && high >= -margin)
		c->remark = "the interval crosses the margin";
	else if (e->p > significant)
		c->remark = "could be chance, among so many rows";
	else
		c->verdict = low > margin ? VERDICT_SLOWER : VERDICT_FASTER;
}

static bool is_change(const struct comparison *c)
{
	return c->verdict == VERDICT_SLOWER || c->verdict == VERDICT_FASTER;
}

static void doubt(struct comparison *c, const char *remark)
{
	c->verdict = VERDICT_INCONCLUSIVE;
	c->remark = remark;
}

/* With rare work the rounds mislead, so the means decide. They have no interval. */
static void decide_by_means(struct comparison *c, double percent)
{
	double old = c->old_measure->mean, new = c->new_measure->mean;
	double margin = margin_of(c, old, percent), error = MEAN_ERROR * fmax(old, new);

	/* Means that are this close confirm the rounds. */
	if (c->verdict == VERDICT_EQUIVALENT && fabs(new - old) <= margin)
		return;

	c->tested = false;
	c->estimate = (struct estimate){ old, new, .relative = old > 0, .error = NAN, .p = NAN };
	c->within_margin = new - old + error <= margin;
	if (fabs(new - old) <= margin + error)
		return doubt(c, "rare work, and the means are close");
	c->verdict = new > old ? VERDICT_SLOWER : VERDICT_FASTER;
	c->remark = "by the means, because of rare work";
}

static double mean_of_rounds(const struct bench_measure *m)
{
	double sum = 0;

	for (size_t i = 0; i < m->nr_rounds; i++)
		sum += m->rounds[i];
	return sum / m->nr_rounds;
}

/* Its long loops differed or were disturbed, so rare work cannot be ruled out. */
static bool mean_is_unsettled(const struct bench_measure *m)
{
	return isnan(m->mean) && m->mean_ops > 0;
}

/* The test of the rounds leaves out the highest, and with them any rare, heavy work. */
static void allow_for_rare_work(struct comparison *c, double percent)
{
	const struct bench_measure *old = c->old_measure, *new = c->new_measure;
	double change = new->mean - old->mean;

	if (!isnan(change)) {
		if (bench_mean_disagrees(old) || bench_mean_disagrees(new))
			decide_by_means(c, percent);
		else if ((c->verdict == VERDICT_FASTER &&
			  change >= -margin_of(c, old->mean, percent)) ||
			 (c->verdict == VERDICT_SLOWER && change <= 0))
			doubt(c, "the means do not bear it out");
	} else if (is_change(c)) {
		const struct bench_measure *cheaper = c->verdict == VERDICT_FASTER ? new : old;
		const struct bench_measure *dearer = cheaper == new ? old : new;

		if (mean_is_unsettled(cheaper))
			doubt(c, "no mean, so rare work may be missing");
		else if (cheaper->mean >= dearer->median ||
			 (c->baseline && mean_of_rounds(cheaper) >= mean_of_rounds(dearer)))
			doubt(c, "rare work makes up for it");
		else if (!cheaper->mean_ops)
			c->remark = "by the rounds alone; too few operations for a mean";
	}
}

/* A very short loop can take several times as long just because it lies at another address. */
static void allow_for_placement(struct comparisons *all, const struct comparison *instructions)
{
	size_t i = instructions - all->list;

	while (i && same(all->list[i - 1].name, instructions->name))
		i--;
	for (; i < all->nr && same(all->list[i].name, instructions->name); i++) {
		struct comparison *c = &all->list[i];

		if (is_change(c) && is_clock(c->event) &&
		    fabs(c->estimate.new - c->estimate.old) <= PLACEMENT)
			doubt(c, "as many instructions; code placement can do this");
	}
}

/* The names of the totals that have a part which is tested. */
static json_t *totals_of_tested(const struct comparisons *all)
{
	json_t *names = must(json_object());

	for (struct comparison *c = all->list; c != list_end(all); c++)
		if (c->tested && c->total)
			save_set(names, c->total, json_true());
	return names;
}

void verdict_decide(struct comparisons *all)
{
	double *p = xcalloc(all->nr, sizeof(*p)), significant;
	json_t *totals = totals_of_tested(all);
	size_t nr = 0;

	for (struct comparison *c = all->list; c != list_end(all); c++) {
		if (!c->tested)
			continue;
		stats_conclude(&c->estimate, &all->drift);
		/* A total only repeats its parts, so it does not make their test stricter. */
		if (!json_object_get(totals, c->name))
			p[nr++] = c->estimate.p;
	}
	significant = stats_holm(p, nr, FALSE_ALARMS);
	json_decref(totals);
	free(p);
	for (struct comparison *c = all->list; c != list_end(all); c++)
		if (c->tested)
			decide(c, all->margin, significant);
	for (struct comparison *c = all->list; c != list_end(all); c++)
		if (c->caveat && is_change(c))
			doubt(c, c->caveat);
	for (struct comparison *c = all->list; c != list_end(all); c++)
		if (c->tested && c->is_bench)
			allow_for_rare_work(c, all->margin);
	for (struct comparison *c = all->list; c != list_end(all); c++)
		if (c->is_bench && c->verdict == VERDICT_EQUIVALENT &&
		    event_is(c->event, "instructions"))
			allow_for_placement(all, c);
}

/* A cost below the floor reads 0. */
static double shown(double value)
{
	return value < 0 ? 0 : value;
}

/* The change, moved by @errors half-intervals: in percent, or NAN if that has no meaning. */
static double percent(const struct estimate *e, int errors)
{
	return e->relative ? 100 * (e->new - e->old + (errors ? errors * e->error : 0)) / e->old :
			     NAN;
}

static struct figure change(const struct estimate *e, int errors)
{
	double difference = e->new - e->old + (errors ? errors * e->error : 0);
	struct figure f = { "n/a" };

	if (isfinite(percent(e, errors)))
		snprintf(f.s, sizeof(f.s), "%+.1f%%", percent(e, errors));
	else if (isfinite(difference))
		snprintf(f.s, sizeof(f.s), "%+.3g", difference);
	return f;
}

static void add_line(struct table *t, const struct comparison *c, bool variants, bool bytes)
{
	const char *verdict = verdict_names[c->verdict];
	const struct estimate *e = &c->estimate;

	table_line(t, c);
	table_text(t, c->name);
	if (variants)
		table_text(t, c->baseline);
	table_take(t, xasprintf("%s/%s", view_unit(c->event), c->per_call ? "call" : "op"));
	table_real(t, shown(e->old));
	table_real(t, shown(e->new));
	if (bytes) {
		table_real(t, c->old_per_byte);
		table_real(t, c->new_per_byte);
	}
	table_text(t, change(e, 0).s);
	table_take(t, c->tested ? xasprintf("[%s, %s]", change(e, -1).s, change(e, 1).s) :
				  xstrdup("n/a"));
	table_take(t, xasprintf("%zu+%zu", c->nr_old, c->nr_new));
	table_take(t, c->remark ? xasprintf("%s (%s)", verdict, c->remark) : xstrdup(verdict));
}

/* Remove the functions that lead to @callee through callers that all have its verdict. */
static void excuse_callers(json_t *names, const struct comparisons *all,
			   const struct comparison *callee)
{
	json_t *above = must(json_copy(callee->callers));
	size_t before;

	do {
		before = json_object_size(above);
		for (struct comparison *c = all->list; c != list_end(all); c++) {
			if (c->verdict != callee->verdict || !c->callers || c->is_own_cost ||
			    same(c->name, callee->name) || !json_object_get(above, c->name))
				continue;
			json_object_del(names, c->name);
			json_object_update(above, c->callers);
		}
	} while (json_object_size(above) > before);
	json_decref(above);
}

/*
 * The names with this verdict on any event. A row is left out if its stage, its
 * part, its self or a function that it calls is named.
 */
static json_t *culprits(const struct comparisons *all, enum verdict verdict)
{
	json_t *names = must(json_object());

	for (struct comparison *c = all->list; c != list_end(all); c++)
		if (c->verdict == verdict)
			save_set(names, c->name, json_true());
	for (struct comparison *c = all->list; c != list_end(all); c++) {
		if (c->verdict == verdict && c->parent)
			json_object_del(names, c->parent);
		if (c->verdict == verdict && c->total)
			json_object_del(names, c->total);
	}
	/* Only a function that is still named excuses others, so one of a cycle remains. */
	for (struct comparison *c = all->list; c != list_end(all); c++)
		if (c->verdict == verdict && c->callers && json_object_get(names, c->name))
			excuse_callers(names, all, c);
	return names;
}

static void print_summary(FILE *out, const struct comparisons *all)
{
	size_t counts[NR_VERDICTS] = {};
	const char *separator = "";

	for (struct comparison *c = all->list; c != list_end(all); c++)
		counts[c->verdict]++;
	fprintf(out, "\nWith a margin of %g%%:", all->margin);
	for (int v = 0; v < NR_VERDICTS; v++) {
		if (!counts[v])
			continue;
		fprintf(out, "%s %zu %s", separator, counts[v], verdict_names[v]);
		separator = ",";
	}
	fputc('\n', out);
	for (int v = VERDICT_SLOWER; v <= VERDICT_FASTER; v++) {
		json_t *names = culprits(all, v), *unused;
		const char *name;

		json_object_foreach(names, name, unused) {
			fprintf(out, "%s: ", verdict_names[v]);
			text_put(out, name);
			fputc('\n', out);
		}
		json_decref(names);
	}
}

/* Among many attached functions, those that changed come first. */
static bool leads(const struct comparison *c)
{
	return c->callers && is_change(c);
}

/* Latency regions have a table of their own. Returns whether it had any lines. */
static bool print_table(FILE *out, const struct comparisons *all, bool latency, bool gap)
{
	bool variants = all->list[0].baseline, bytes = false, any = false;
	struct table t = { .title = latency ? xstrdup("Latency regions") : NULL };

	for (struct comparison *c = all->list; c != list_end(all); c++) {
		any |= c->latency == latency;
		bytes |= c->latency == latency && !isnan(fmax(c->old_per_byte, c->new_per_byte));
	}
	table_column(&t, true, "name");
	if (variants)
		table_column(&t, true, "against");
	table_column(&t, true, "event");
	table_column(&t, false, variants ? "base" : "old");
	table_column(&t, false, variants ? "this" : "new");
	if (bytes) {
		table_column(&t, false, "old/byte");
		table_column(&t, false, "new/byte");
	}
	table_column(&t, false, "change");
	table_column(&t, false, "95%% interval");
	table_column(&t, false, "n");
	table_column(&t, true, "verdict");
	for (struct comparison *c = all->list; c != list_end(all); c++)
		if (c->latency == latency && leads(c))
			add_line(&t, c, variants, bytes);
	for (struct comparison *c = all->list; c != list_end(all); c++)
		if (c->latency == latency && !leads(c))
			add_line(&t, c, variants, bytes);
	if (any && gap)
		fputc('\n', out);
	if (any)
		table_print(out, &t);
	table_free(&t);
	return any;
}

/* There is at least one comparison. */
void verdict_print(FILE *out, const struct comparisons *all)
{
	bool printed = print_table(out, all, false, false);

	print_table(out, all, true, printed);
	print_summary(out, all);
}

void verdict_print_variants(FILE *out, const struct profile *p, double margin)
{
	struct comparisons all = { .margin = margin };

	compare_variants(&all, p);
	if (!all.nr)
		die("nothing to compare: no benchmark has results for two variants");
	verdict_decide(&all);
	verdict_print(out, &all);
	compare_free(&all);
}

static void describe_row(json_t *json, const struct comparison *c)
{
	save_set(json, "total", json_boolean(c->is_total));
	save_set(json, "latency", json_boolean(c->latency));
	save_set(json, "self", json_boolean(c->is_self));
	save_set(json, "old_per_byte", save_real(c->old_per_byte));
	save_set(json, "new_per_byte", save_real(c->new_per_byte));
}

json_t *verdict_json(const struct comparisons *all)
{
	json_t *list = json_array();

	for (struct comparison *c = all->list; c != list_end(all); c++) {
		const struct estimate *e = &c->estimate;

		save_push(list, json_pack("{ss,ss,ss,so,so,so,so,so,so,sI,sI,ss,ss?}",
					  "name", c->name, "event", c->event,
					  "per", c->per_call ? "call" : "op",
					  "old", save_real(shown(e->old)),
					  "new", save_real(shown(e->new)),
					  "change", save_real(percent(e, 0)),
					  "low", save_real(percent(e, -1)),
					  "high", save_real(percent(e, 1)), "p", save_real(e->p),
					  "old_units", (json_int_t)c->nr_old,
					  "new_units", (json_int_t)c->nr_new,
					  "verdict", verdict_names[c->verdict],
					  "remark", c->remark));
		if (!c->is_bench)
			describe_row(json_array_get(list, json_array_size(list) - 1), c);
	}
	return list;
}
