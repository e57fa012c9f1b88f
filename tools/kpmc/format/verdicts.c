// SPDX-License-Identifier: GPL-2.0
/* Comparisons as a table for a terminal or a pull request, and as JSON. */
#include <math.h>
#include <stdlib.h>

#include "dict.h"
#include "format/explain.h"
#include "format/markdown.h"
#include "format/verdicts.h"
#include "format/view.h"
#include "model/save.h"
#include "stats/benches.h"
#include "stats/drops.h"

static const char * const verdict_names[NR_VERDICTS] = {
	[VERDICT_SLOWER]	= "slower",
	[VERDICT_FASTER]	= "faster",
	[VERDICT_EQUIVALENT]	= "equivalent",
	[VERDICT_INCONCLUSIVE]	= "inconclusive",
	[VERDICT_UNMEASURED]	= "n/a",
	[VERDICT_ADDED]		= "new",
};

static const char * const gate_names[] = { "pass", "regression", "inconclusive", "invalid" };

/* How a format writes its parts. */
struct style {
	void (*put)(FILE *out, const char *text);
	void (*table)(FILE *out, const struct table *t);
	const char *bullet, *note;
};

static const struct style plain = { text_put, table_print, "", "# " };
static const struct style markdown = { markdown_put, markdown_table, "- ", "note: " };

static void print_line(FILE *out, const struct style *style, const char *label, const char *text)
{
	fprintf(out, "%s%s", style->bullet, label);
	style->put(out, text);
	fputc('\n', out);
}

/* A change in waiting that has no percentage is shown as a time. */
static struct figure change_of(const struct comparison *c, double difference)
{
	static const char * const units[] = { "ns", "us", "ms", "s" };
	const struct estimate *e = &c->found.estimate;
	struct figure f;
	size_t unit = 0;

	if (!same(c->event, WAIT_EVENT) || !isfinite(difference) ||
	    isfinite(explain_percent(e, difference)))
		return explain_change(e, difference);
	for (; fabs(difference) >= 999.5 && unit < ARRAY_SIZE(units) - 1; unit++)
		difference /= 1000;
	snprintf(f.s, sizeof(f.s), "%+.3g %s", difference, units[unit]);
	return f;
}

static void add_line(struct table *t, const struct comparison *c, bool variants, bool bytes)
{
	const char *verdict = verdict_names[c->found.verdict], *remark = explain_remark(c);
	const struct estimate *e = &c->found.estimate;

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
	table_text(t, change_of(c, e->new - e->old).s);
	if (isnan(e->low))
		table_text(t, "n/a");
	else
		table_take(t, xasprintf("[%s, %s]", change_of(c, e->low).s,
					change_of(c, e->high).s));
	table_take(t, xasprintf("%zu+%zu", c->nr_old, c->nr_new));
	table_take(t, remark ? xasprintf("%s (%s)", verdict, remark) : xstrdup(verdict));
}

/*
 * Remove from @names the functions that lead to @callee. @callers_of has the callers of those
 * that can be removed. Each is taken out of it, so that it is visited only once.
 */
static void excuse_callers(json_t *names, json_t *callers_of, const struct comparison *callee)
{
	json_t *sets = json_pack("[O]", callee->callers), *set, *unused;
	const char *name;
	size_t i;

	json_array_foreach(sets, i, set) {
		json_object_foreach(set, name, unused) {
			if (!json_object_get(callers_of, name) || same(name, callee->name))
				continue;
			json_array_append(sets, json_object_get(callers_of, name));
			json_object_del(callers_of, name);
			json_object_del(names, name);
		}
	}
	json_decref(sets);
}

/*
 * Whether @c is a self that has under half of its function's change, as when a callee runs
 * more often at the same cost. A self comes right after its function.
 */
static bool is_minor_self(const struct comparison *c)
{
	const struct estimate *self = &c->found.estimate, *whole;

	if (!c->is_self || c[-1].found.verdict != c->found.verdict)
		return false;
	whole = &c[-1].found.estimate;
	return 2 * fabs(self->new - self->old) < fabs(whole->new - whole->old);
}

/*
 * The names with this verdict on any event. A row is left out if its stage, its part or a
 * function that it calls is named, or if its self has most of the change.
 */
static json_t *culprits(const struct comparisons *all, enum verdict verdict)
{
	json_t *names = json_object(), *callers_of = json_object();

	for (struct comparison *c = all->list; c != list_end(all); c++) {
		if (c->found.verdict == verdict)
			dict_mark(names, c->name);
		if (c->found.verdict == verdict && c->callers && !c->is_own_cost)
			dict_set(callers_of, c->name, json_incref(c->callers));
	}
	for (struct comparison *c = all->list; c != list_end(all); c++) {
		if (c->found.verdict == verdict && c->parent && !is_minor_self(c))
			json_object_del(names, c->parent);
		if (c->found.verdict == verdict && c->total)
			json_object_del(names, c->total);
	}
	for (struct comparison *c = all->list; c != list_end(all); c++)
		if (c->found.verdict == verdict && c->callers && c->is_own_cost)
			excuse_callers(names, callers_of, c);
	/* Only a function that is still named excuses others, so one of a cycle remains. */
	for (struct comparison *c = all->list; c != list_end(all); c++)
		if (c->found.verdict == verdict && c->callers && json_object_get(names, c->name))
			excuse_callers(names, callers_of, c);
	json_decref(callers_of);
	return names;
}

static void print_summary(FILE *out, const struct style *style, const struct comparisons *all)
{
	size_t counts[NR_VERDICTS] = {};
	const char *separator = "";

	for (struct comparison *c = all->list; c != list_end(all); c++)
		counts[c->found.verdict]++;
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

		json_object_foreach(names, name, unused)
			print_line(out, style, v == VERDICT_SLOWER ? "slower: " : "faster: ", name);
		json_decref(names);
	}
}

/* Among many attached functions, those that changed come first. */
static bool leads(const struct comparison *c)
{
	return c->callers && finding_is_change(&c->found);
}

/* Latency regions have a table of their own. Returns whether it had any lines. */
static bool print_table(FILE *out, const struct style *style, const struct comparisons *all,
			bool latency, bool gap)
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
		style->table(out, &t);
	table_free(&t);
	return any;
}

/* A paragraph of @lines, if there are any, with blank lines as given. Releases @lines. */
static void print_lines(FILE *out, const struct style *style, const char *label, json_t *lines,
			bool gap_before, bool gap_after)
{
	json_t *line;
	size_t i;

	if (gap_before && json_array_size(lines))
		fputc('\n', out);
	json_array_foreach(lines, i, line)
		print_line(out, style, label, json_string_value(line));
	if (gap_after && json_array_size(lines))
		fputc('\n', out);
	json_decref(lines);
}

static void print_all(FILE *out, const struct style *style, const struct verdicts *v)
{
	const struct comparisons *all = &v->all;
	char *reason, *text;
	bool printed;

	print_lines(out, style, "warning: ", json_incref(v->warnings), false, true);
	print_lines(out, style, style->note, json_incref(v->notes), false, style == &markdown);
	printed = print_table(out, style, all, false, false);
	print_table(out, style, all, true, printed);
	print_lines(out, style, style->note, explain_rows(all), true, false);
	print_lines(out, style, "next: ", explain_advice(all, &v->gate), true, false);
	print_summary(out, style, all);
	if (!all->is_gate)
		return;
	reason = explain_gate(&v->gate);
	text = xasprintf("%s%s%s", gate_names[v->gate.status], reason ? ": " : "", reason ?: "");
	print_line(out, style, "gate: ", text);
	free(reason);
	free(text);
}

void verdicts_print(FILE *out, const struct verdicts *v)
{
	print_all(out, &plain, v);
}

void verdicts_print_markdown(FILE *out, const struct verdicts *v)
{
	print_all(out, &markdown, v);
}

void verdicts_print_variants(FILE *out, const struct profile *p, double margin)
{
	struct verdicts v = { .all.margin = margin };

	benches_compare_variants(&v.all, p);
	if (!v.all.nr)
		die("nothing to compare: no benchmark has results for two variants");
	verdict_decide(&v.all);
	verdicts_print(out, &v);
	comparison_free_all(&v.all);
}

/* Frees @text. NULL becomes null. */
static json_t *take_text(char *text)
{
	json_t *json = text_json(text);

	free(text);
	return json;
}

static json_t *estimate_json(const struct estimate *e)
{
	return must(json_pack("{so,so,so,so,so,so}",
			      "old", real_json(explain_cost(e->old)),
			      "new", real_json(explain_cost(e->new)),
			      "change", real_json(explain_percent(e, e->new - e->old)),
			      "low", real_json(explain_percent(e, e->low)),
			      "high", real_json(explain_percent(e, e->high)),
			      "p", real_json(e->p)));
}

static json_t *moved_json(const struct comparison *c)
{
	static const char * const names[NR_ASPECTS] = { "typical", "mean", "tail" };
	json_t *list = json_array();

	for (int aspect = 0; aspect < NR_ASPECTS; aspect++)
		if (c->moved[aspect])
			list_push(list, json_string(names[aspect]));
	return list;
}

static json_t *side_json(const struct comparison *c, int side)
{
	const struct drops *drops = &c->drops[side];
	const struct load *load = &c->load[side];

	return json_pack("{so,so,so,so,so,so,so}",
			 "batch", real_json(load->batch), "call_cost", real_json(load->call_cost),
			 "op_cost", real_json(load->op_cost), "p99", real_json(c->tail.p99[side]),
			 "max", real_json(c->tail.max[side]),
			 "dropped_percent", real_json(100 * drops_share(drops)),
			 "dropped", json_incref(drops->reasons) ?: json_object());
}

static void describe_row(json_t *json, const struct comparison *c)
{
	dict_set(json, "total", json_boolean(c->is_total));
	dict_set(json, "latency", json_boolean(c->latency));
	dict_set(json, "self", json_boolean(c->is_self));
	dict_set(json, "old_per_byte", real_json(c->old_per_byte));
	dict_set(json, "new_per_byte", real_json(c->new_per_byte));
	dict_set(json, "old_side", side_json(c, OLD));
	dict_set(json, "new_side", side_json(c, NEW));
}

static json_t *comparison_json(const struct comparisons *all, const struct comparison *c)
{
	json_t *json = must(json_pack("{ss,ss,ss}", "name", c->name, "event", c->event,
				      "per", c->per_call ? "call" : "op"));
	json_t *rest = json_pack("{sI,sI,ss,ss?,so,so,so,so,so}",
				 "old_units", (json_int_t)c->nr_old,
				 "new_units", (json_int_t)c->nr_new,
				 "verdict", verdict_names[c->found.verdict],
				 "remark", explain_remark(c),
				 "advice", take_text(explain_next(all, c)),
				 "notes", explain_row(c), "moved", moved_json(c),
				 "typical", estimate_json(&c->typical),
				 "mean", estimate_json(&c->mean));

	json_object_update_new(json, estimate_json(&c->found.estimate));
	json_object_update_new(json, must(rest));
	if (!c->is_bench)
		describe_row(json, c);
	return json;
}

void verdicts_print_json(FILE *out, const struct verdicts *v)
{
	const struct comparisons *all = &v->all;
	json_t *list = json_array();

	for (struct comparison *c = all->list; c != list_end(all); c++)
		list_push(list, comparison_json(all, c));
	save_json(out, json_pack("{si,ss,sf,sb,sO,ss?,so,so,so,so}",
				 "format", FILE_FORMAT, "kind", "diff", "margin", all->margin,
				 "by_run", v->by_run, "warnings", v->warnings,
				 "gate", all->is_gate ? gate_names[v->gate.status] : NULL,
				 "reason", take_text(explain_gate(&v->gate)),
				 "advice", take_text(explain_gate_next(all, &v->gate)),
				 "runs_needed",
				 all->runs_needed ? json_integer(all->runs_needed) : json_null(),
				 "comparisons", list),
		  JSON_INDENT(2));
}
