// SPDX-License-Identifier: GPL-2.0
/* Comparisons as a table, and as JSON. */
#include <math.h>
#include <stdlib.h>

#include "format/explain.h"
#include "format/verdicts.h"
#include "format/view.h"
#include "model/save.h"
#include "stats/verdict.h"

static const char * const verdict_names[NR_VERDICTS] = {
	[VERDICT_SLOWER]	= "slower",
	[VERDICT_FASTER]	= "faster",
	[VERDICT_EQUIVALENT]	= "equivalent",
	[VERDICT_INCONCLUSIVE]	= "inconclusive",
	[VERDICT_UNMEASURED]	= "n/a",
	[VERDICT_ADDED]		= "new",
};

static void add_line(struct table *t, const struct comparison *c, bool variants, bool bytes)
{
	const char *verdict = verdict_names[c->verdict], *remark = reasons[c->reason].remark;
	const struct estimate *e = &c->estimate;

	table_line(t, c);
	table_text(t, c->name);
	if (variants)
		table_text(t, c->baseline);
	if (same(c->event, WAIT_EVENT))
		table_text(t, "wait-ns/call");
	else
		table_take(t, xasprintf("%s/%s", view_unit(c->event), c->per_call ? "call" : "op"));
	table_real(t, explain_cost(e->old));
	table_real(t, explain_cost(e->new));
	if (bytes) {
		table_real(t, c->old_per_byte);
		table_real(t, c->new_per_byte);
	}
	table_text(t, explain_change(e, e->new - e->old).s);
	if (isnan(e->low))
		table_text(t, "n/a");
	else
		table_take(t, xasprintf("[%s, %s]", explain_change(e, e->low).s,
					explain_change(e, e->high).s));
	table_take(t, xasprintf("%zu+%zu", c->nr_old, c->nr_new));
	table_take(t, remark ? xasprintf("%s (%s)", verdict, remark) : xstrdup(verdict));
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
	return c->callers && verdict_is_change(c);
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
	table_column(&t, false, all->list[0].by_run ? "runs" : "n");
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

static void print_lines(FILE *out, const char *prefix, json_t *lines)
{
	json_t *line;
	size_t i;

	json_array_foreach(lines, i, line) {
		fprintf(out, "%s%s", i ? "" : "\n", prefix);
		text_put(out, json_string_value(line));
		fputc('\n', out);
	}
	json_decref(lines);
}

/* There is at least one comparison. @advice, which may be NULL, comes before that of the rows. */
void verdicts_print(FILE *out, const struct comparisons *all, const char *advice)
{
	bool printed = print_table(out, all, false, false);

	print_table(out, all, true, printed);
	print_lines(out, "# ", explain_rows(all));
	print_lines(out, "next: ", explain_advice(all, advice));
	print_summary(out, all);
}

void verdicts_print_variants(FILE *out, const struct profile *p, double margin)
{
	struct comparisons all = { .margin = margin };

	compare_variants(&all, p);
	if (!all.nr)
		die("nothing to compare: no benchmark has results for two variants");
	verdict_decide(&all);
	verdicts_print(out, &all, NULL);
	compare_free(&all);
}

static json_t *estimate_json(const struct estimate *e)
{
	return must(json_pack("{so,so,so,so,so,so}",
			      "old", save_real(explain_cost(e->old)),
			      "new", save_real(explain_cost(e->new)),
			      "change", save_real(explain_percent(e, e->new - e->old)),
			      "low", save_real(explain_percent(e, e->low)),
			      "high", save_real(explain_percent(e, e->high)),
			      "p", save_real(e->p)));
}

static json_t *moved_json(const struct comparison *c)
{
	static const char * const names[NR_ASPECTS] = { "typical", "mean", "tail" };
	json_t *list = must(json_array());

	for (int aspect = 0; aspect < NR_ASPECTS; aspect++)
		if (c->moved[aspect])
			save_push(list, json_string(names[aspect]));
	return list;
}

static json_t *side_json(const struct comparison *c, int side)
{
	const struct drops *drops = &c->drops[side];
	const struct load *load = &c->load[side];

	return json_pack("{so,so,so,so,so,so,so}",
			 "batch", save_real(load->batch), "call_cost", save_real(load->call_cost),
			 "op_cost", save_real(load->op_cost), "p99", save_real(c->tail.p99[side]),
			 "max", save_real(c->tail.max[side]),
			 "dropped_percent", save_real(100 * drops_share(drops)),
			 "dropped", json_incref(drops->reasons) ?: json_object());
}

static void describe_row(json_t *json, const struct comparison *c)
{
	save_set(json, "total", json_boolean(c->is_total));
	save_set(json, "latency", json_boolean(c->latency));
	save_set(json, "self", json_boolean(c->is_self));
	save_set(json, "old_per_byte", save_real(c->old_per_byte));
	save_set(json, "new_per_byte", save_real(c->new_per_byte));
	save_set(json, "old_side", side_json(c, OLD));
	save_set(json, "new_side", side_json(c, NEW));
}

static json_t *comparison_json(const struct comparison *c)
{
	json_t *json = must(json_pack("{ss,ss,ss}", "name", c->name, "event", c->event,
				      "per", c->per_call ? "call" : "op"));
	json_t *rest = json_pack("{sI,sI,ss,ss?,ss?,so,so,so,so}",
				 "old_units", (json_int_t)c->nr_old,
				 "new_units", (json_int_t)c->nr_new,
				 "verdict", verdict_names[c->verdict],
				 "remark", reasons[c->reason].remark, "advice", verdict_advice(c),
				 "notes", explain_row(c), "moved", moved_json(c),
				 "typical", estimate_json(&c->typical),
				 "mean", estimate_json(&c->mean));

	if (json_object_update_new(json, estimate_json(&c->estimate)) ||
	    json_object_update_new(json, rest))
		must(NULL);
	if (!c->is_bench)
		describe_row(json, c);
	return json;
}

json_t *verdicts_json(const struct comparisons *all)
{
	json_t *list = must(json_array());

	for (struct comparison *c = all->list; c != list_end(all); c++)
		save_push(list, comparison_json(c));
	return list;
}
