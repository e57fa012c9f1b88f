// SPDX-License-Identifier: GPL-2.0
/* The call tree in figures: as a table, and as a list of the functions by their own cost. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "format/calls.h"
#include "format/drops.h"
#include "format/text.h"

/* By default, a tree of over SMALL_TREE nodes has its branches below MIN_SHARE percent folded. */
#define SMALL_TREE	40
#define MIN_SHARE	1
/* How many functions the list by self has, unless --min-share decides. */
#define TOP_FUNCTIONS	15
/* Deeper lines say their depth instead. */
#define MAX_INDENT	32

static const char swamped_legend[] =
	"~ may be mostly error: what subtracting the inner calls can leave (+-) is over half of it";
static const char unmeasured_legend[] =
	"* includes the cost of inner calls that were dropped, not sampled or filtered out";

static bool is_swamped(double value, double error)
{
	return error > value / 2;
}

/* Scaling has taken out the inner calls that sampling passed over. */
static bool has_unmeasured(const struct tree *tree, const struct node *n)
{
	return n->row && n->row->unmeasured_calls > 0 && !tree->scaled;
}

/* Marks come first, so that the digits of a column stay aligned. */
static struct figure marked(double value, double error, bool unmeasured)
{
	struct figure f = { "n/a" };

	if (isfinite(value))
		snprintf(f.s, sizeof(f.s), "%s%s%.0f", unmeasured ? "*" : "",
			 is_swamped(value, error) ? "~" : "", value);
	return f;
}

static struct figure rounded(double value)
{
	return marked(value, 0, false);
}

static struct figure calls_of(const struct node *n)
{
	return rounded(n->calls ? n->calls : NAN);
}

/* What the subtraction of so many inner calls may leave in a figure of @n. */
static double error_of(const struct view *v, const struct node *n, double calls)
{
	return n->row ? calls * tree_error_per_call(v->profile->events[v->event]) : NAN;
}

static bool has_filter(const struct row *r)
{
	return filter_is_set(&r->filter);
}

static bool has_tracer(const struct row *r)
{
	return r->tracer;
}

static bool any_row(const struct tree *tree, bool (*test)(const struct row *))
{
	for (size_t i = 0; i < tree->nr_nodes; i++)
		if (tree->nodes[i].row && test(tree->nodes[i].row))
			return true;
	return false;
}

/* A table of nodes, and which of the columns at its right it has. */
struct listing {
	struct table *table;
	const struct view *view;
	const struct tree *tree;
	struct ratios ratios;
	bool drops, filter, tracer;
};

static void begin_listing(struct listing *l, struct table *t, const struct view *v)
{
	*l = (struct listing){ t, v, &v->tree };
	ratios_of_profile(&l->ratios, v->profile);
	l->drops = any_row(l->tree, row_dropped_many);
	l->filter = any_row(l->tree, has_filter);
	l->tracer = any_row(l->tree, has_tracer);
	table_column(t, true, "function");
	table_column(t, false, "calls");
	table_column(t, false, "share");
}

static void add_last_columns(const struct listing *l)
{
	const struct profile *p = l->view->profile;

	for (size_t e = 0; e < p->nr_events; e++)
		if (e != l->view->event)
			table_column(l->table, false, "%s", view_unit(p->events[e]));
	for (size_t i = 0; i < l->ratios.nr; i++)
		table_column(l->table, false, "%s", l->ratios.list[i].name);
	if (l->drops)
		table_column(l->table, false, "dropped");
	if (l->filter)
		table_column(l->table, true, "filter");
	if (l->tracer)
		table_column(l->table, true, "other tracer");
}

/* Frees @name. */
static void begin_line(const struct listing *l, char *name, const struct node *n, double cost)
{
	double share = 100 * cost / l->tree->total;

	table_line(l->table, NULL);
	table_take(l->table, name);
	table_text(l->table, calls_of(n).s);
	table_take(l->table, isfinite(share) ? xasprintf("%.1f%%", share) : xstrdup("n/a"));
}

static void add_cost(const struct listing *l, double cost, double error, bool unmeasured)
{
	table_text(l->table, marked(cost, error, unmeasured).s);
	table_text(l->table, rounded(isnan(cost) ? NAN : error).s);
	if (is_swamped(cost, error))
		l->table->legend[0] = swamped_legend;
	if (unmeasured)
		l->table->legend[1] = unmeasured_legend;
}

static void add_self(const struct listing *l, const struct node *n)
{
	add_cost(l, node_self(n, l->view->event), error_of(l->view, n, n->direct_calls),
		 has_unmeasured(l->tree, n));
}

/* The other events and the ratios are those of @cost. */
static void end_line(const struct listing *l, const struct node *n,
		     double (*cost)(const struct node *, size_t))
{
	struct table *t = l->table;

	for (size_t e = 0; e < l->view->profile->nr_events; e++)
		if (e != l->view->event)
			table_text(t, rounded(cost(n, e)).s);
	for (const struct ratio *r = l->ratios.list; r < l->ratios.list + l->ratios.nr; r++)
		table_real(t, ratio_of(r, cost(n, r->numerator), cost(n, r->denominator)));
	if (n->row && row_dropped_many(n->row))
		table_take(t, xasprintf("%d%%", drops_percent(n->row)));
	else if (l->drops)
		table_text(t, "");
	if (l->filter)
		table_take(t, n->row ? filter_text(&n->row->filter) : NULL);
	if (l->tracer)
		table_text(t, n->row ? n->row->tracer : NULL);
}

static int compare_selves(const void *left, const void *right, void *event)
{
	const struct node *a = left, *b = right;
	double x = fmax(a->selves[*(size_t *)event], 0), y = fmax(b->selves[*(size_t *)event], 0);

	if (x != y)
		return x < y ? 1 : -1;
	return strcmp(a->name, b->name);
}

/* A node for each function, with the sum of its paths, in order of self. The caller frees them. */
static struct node *sum_by_function(const struct tree *tree, const struct profile *p, size_t *nr)
{
	struct node *sums = xcalloc(p->nr_rows, sizeof(*sums));

	for (const struct node *n = tree->nodes; n < tree->nodes + tree->nr_nodes; n++) {
		struct node *sum;

		if (!n->row || !n->calls)
			continue;
		sum = &sums[n->row - p->rows];
		sum->name = n->name;
		sum->row = n->row;
		sum->measured |= n->measured;
		sum->calls += n->calls;
		sum->direct_calls += n->direct_calls;
		for (size_t e = 0; e < p->nr_events; e++)
			sum->selves[e] += n->selves[e];
	}
	*nr = 0;
	for (size_t i = 0; i < p->nr_rows; i++)
		if (sums[i].row)
			sums[(*nr)++] = sums[i];
	qsort_r(sums, *nr, sizeof(*sums), compare_selves, (void *)&tree->event);
	return sums;
}

/* A single function needs no ranking, so it gets no line. */
void calls_by_self(struct table *t, const struct view *v)
{
	struct node *functions;
	struct listing l;
	size_t nr, omitted = 0;
	double rest = 0;

	begin_listing(&l, t, v);
	t->title = xasprintf("Functions by their own cost (%s of all calls, without %s)",
			     view_unit(v->profile->events[v->event]), "attached callees");
	table_column(t, false, "self");
	table_column(t, false, "+-");
	add_last_columns(&l);
	functions = sum_by_function(l.tree, v->profile, &nr);
	for (size_t i = 0; nr > 1 && i < nr; i++) {
		const struct node *n = &functions[i];
		double self = node_self(n, v->event);

		if (isnan(v->min_share) ? i >= TOP_FUNCTIONS :
					  i && 100 * self < v->min_share * l.tree->total) {
			omitted++;
			rest += fmax(self, 0);
			continue;
		}
		begin_line(&l, xstrdup(n->name), n, self);
		add_self(&l, n);
		end_line(&l, n, node_self);
	}
	if (omitted)
		t->omitted = xasprintf("%zu more, with %.1f%% in all; --min-share 0 shows them",
				       omitted, l.tree->total > 0 ? 100 * rest / l.tree->total : 0);
	free(functions);
}

static void add_branch(const struct listing *l, const struct node *n)
{
	double total = node_total(n, l->view->event);
	char *name;

	if (n->depth > MAX_INDENT)
		name = xasprintf("%*s%s (level %zu)", 2 * MAX_INDENT, "", n->name, n->depth);
	else
		name = xasprintf("%*s%s", 2 * (int)n->depth, "", n->name);
	begin_line(l, name, n, total);
	add_cost(l, total, error_of(l->view, n, n->inner_calls), false);
	add_self(l, n);
	end_line(l, n, node_total);
}

static bool is_folded(const struct listing *l, const struct node *n, double min_share)
{
	if (l->view->max_depth && n->depth >= l->view->max_depth)
		return true;
	return 100 * fmax(n->totals[l->view->event], 0) < min_share * l->tree->total;
}

void calls_table(struct table *t, const struct view *v)
{
	static const char * const titles[] = { "total", "+-", "self", "+-" };
	double min_share = v->min_share;
	const struct node *n;
	struct listing l;

	begin_listing(&l, t, v);
	t->title = xasprintf("Call tree (%s of all calls; %s)",
			     view_unit(v->profile->events[v->event]),
			     "self is total less the paths below; +- is the possible error");
	for (size_t i = 0; i < ARRAY_SIZE(titles); i++)
		table_column(t, false, "%s", titles[i]);
	add_last_columns(&l);
	if (isnan(min_share))
		min_share = l.tree->nr_nodes > SMALL_TREE ? MIN_SHARE : 0;
	for (n = l.tree->nodes; n < l.tree->nodes + l.tree->nr_nodes; n++) {
		/* The first line stays, so that the table is there to say what it lacks. */
		if (n != l.tree->nodes && is_folded(&l, n, min_share))
			n += n->nr_below;
		else
			add_branch(&l, n);
	}
	if (t->nr_lines < l.tree->nr_nodes) {
		append(&t->omitted, "%zu of %zu paths are folded into their callers' totals:",
		       l.tree->nr_nodes - t->nr_lines, l.tree->nr_nodes);
		if (min_share)
			append(&t->omitted, " those under %g%% (--min-share)", min_share);
		if (v->max_depth)
			append(&t->omitted, "%s those over %zu levels down (--depth)",
			       min_share ? ", and" : "", v->max_depth - 1);
	}
}

/* Whether a node's total may be mostly error. */
bool calls_is_swamped(const struct view *v, const struct node *n)
{
	return is_swamped(node_total(n, v->event), error_of(v, n, n->inner_calls));
}

/* A node's line of the tree, in words. The caller frees it. */
char *calls_describe(const struct view *v, const struct ratios *ratios, const struct node *n)
{
	double total = node_total(n, v->event);
	struct figure self = marked(node_self(n, v->event), error_of(v, n, n->direct_calls),
				    has_unmeasured(&v->tree, n));
	char *text = xasprintf("%s: %.1f%%, calls %s, total %s, self %s", node_function(n),
			       100 * fmin(total / v->tree.total, 1), calls_of(n).s,
			       marked(total, error_of(v, n, n->inner_calls), false).s, self.s);

	for (size_t e = 0; e < v->profile->nr_events; e++)
		if (e != v->event)
			append(&text, ", %s %s", view_unit(v->profile->events[e]),
			       rounded(node_total(n, e)).s);
	for (const struct ratio *r = ratios->list; r < ratios->list + ratios->nr; r++)
		append(&text, ", %s %s", r->name,
		       figure_real(ratio_of(r, node_total(n, r->numerator),
					    node_total(n, r->denominator))).s);
	if (n->row && n->row->tracer)
		append(&text, ", with the cost of %s", n->row->tracer);
	drops_remark(&text, n->row);
	return text;
}
