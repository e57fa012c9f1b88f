// SPDX-License-Identifier: GPL-2.0
/*
 * The call tree of the attached functions.
 *
 * The kernel records who called each function, but not the whole path. So the
 * rows form a graph, which becomes a tree in three steps:
 *
 *   1. Each call that closes a cycle is cut.
 *   2. Each function is divided among its remaining callers, by what their calls cost.
 *   3. The graph is unfolded from the top, the dearest paths first, up to a limit.
 *
 * Only the functions' own costs are divided, and totals are added up from them.
 * So every self is in the tree exactly once, however deep a recursion went.
 */
#include <math.h>
#include <stdlib.h>

#include "model/tree.h"

/* Paths can be exponentially many. The tree has a node for each edge, and this many more. */
#define SPARE_NODES	2000
#define MAX_DEPTH	64

/* Rows are not read at one instant, so they may disagree by this share of a sum. */
#define SLACK		0.01

/* Calls are divided as the events are, so they follow them in each array of figures. */
#define CALLS		MAX_EVENTS
#define NR_FIGURES	(MAX_EVENTS + 1)

struct edge {
	struct function *callee;
	struct edge *next;		/* of the same caller */
	double weight[NR_FIGURES];
	bool cut;
};

struct function {
	const struct row *row;		/* NULL for the graph's top and others */
	struct edge *callees;
	enum { UNSEEN, ON_PATH, DONE } state;
	bool recursive;
	double incoming[NR_FIGURES];	/* the weight of the edges to it that are not cut */
	double self[MAX_EVENTS], total[MAX_EVENTS];
	double direct_calls;
};

/* A node while the tree grows. Its children are neighbours in the array of paths. */
struct path {
	const struct function *function;
	double share[NR_FIGURES];	/* of the function's figures */
	double total;
	size_t depth, first_child, nr_children;
};

struct graph {
	const struct profile *profile;
	size_t event;
	struct function *functions;	/* one for each row, then @top and @others */
	struct function *top;		/* calls what no attached function calls */
	struct function *others;	/* the callers and callees that the file does not name */
	size_t nr_functions, nr_edges;
	struct function **order;	/* callees before their callers */
	size_t nr_ordered;
	struct path *paths;
	size_t nr_paths;
};

/* The most that one inner call leaves in a figure on a real processor; NAN if not known. */
double tree_error_per_call(const char *event)
{
	if (event_is(event, "cycles") || event_is(event, "ref-cycles"))
		return 20;
	if (event_is(event, "time"))
		return 10;	/* as many cycles, at 2 GHz */
	return event_is(event, "instructions") ? 2 : NAN;
}

bool tree_has_functions(const struct profile *p)
{
	for (struct row *r = p->rows; r != rows_end(p); r++)
		if (r->has_callers)
			return true;
	return false;
}

static struct edge *add_edge(struct graph *g, struct function *caller, struct function *callee)
{
	struct edge *edge = xcalloc(1, sizeof(*edge));

	*edge = (struct edge){ callee, caller->callees, .weight[CALLS] = 1 };
	caller->callees = edge;
	g->nr_edges++;
	return edge;
}

static struct function *find_caller(struct graph *g, const struct row *r, const char *name)
{
	const struct row *row = name ? profile_find_region(g->profile, name, r->core_type) : NULL;

	if (row && row->has_callers)
		return &g->functions[row - g->profile->rows];
	return same(name, OTHER_CALLERS) ? g->others : g->top;
}

static void add_function(struct graph *g, struct function *f, const struct row *r)
{
	f->row = r;
	if (!r->calls)
		return;
	for (size_t e = 0; e < g->profile->nr_events; e++)
		f->self[e] = row_self(r, e) == NONE ? NAN : (double)row_self(r, e);
	for (size_t i = 0; i < r->nr_callers; i++) {
		const struct caller *c = &r->callers[i];
		struct function *caller = find_caller(g, r, c->name);
		struct edge *edge = caller->callees;

		if (c->calls <= 0)
			continue;
		/* Several callers can all stand for the top. */
		if (!edge || edge->callee != f) {
			edge = add_edge(g, caller, f);
			edge->weight[CALLS] = 0;
		}
		edge->weight[CALLS] += c->calls;
		for (size_t e = 0; e < g->profile->nr_events; e++)
			edge->weight[e] += fmax(c->sums[e], 0);
		caller->direct_calls += c->calls;
	}
}

static double weight_of_callees(const struct function *f, size_t e)
{
	double weight = 0;

	for (const struct edge *edge = f->callees; edge; edge = edge->next)
		weight += edge->weight[e];
	return weight;
}

/* What @f spent in callees that do not name it: they were left out, or had too many callers. */
static double unexplained(const struct function *f, size_t e)
{
	return fmax(row_sum(f->row, e) - f->self[e] - weight_of_callees(f, e), 0);
}

static void link_others(struct graph *g)
{
	double spent[MAX_EVENTS] = {};

	for (struct function *f = g->functions; f != g->top; f++) {
		double rest[MAX_EVENTS];
		struct edge *edge;

		if (!f->row || !f->row->calls ||
		    unexplained(f, g->event) <= SLACK * fmax(row_sum(f->row, g->event), 0))
			continue;
		for (size_t e = 0; e < g->profile->nr_events; e++)
			rest[e] = unexplained(f, e);
		edge = add_edge(g, f, g->others);
		for (size_t e = 0; e < g->profile->nr_events; e++) {
			edge->weight[e] = rest[e];
			spent[e] += rest[e];
		}
		f->direct_calls = fmax(f->direct_calls, f->row->inner_calls);
	}
	for (size_t e = 0; e < g->profile->nr_events; e++)
		g->others->self[e] = fmax(spent[e] - weight_of_callees(g->others, e), 0);
}

/* The dearest edge goes first, so that a cycle is entered where most of its cost came in. */
static struct edge *next_to_visit(const struct graph *g, const struct function *f)
{
	struct edge *best = NULL;

	for (struct edge *edge = f->callees; edge; edge = edge->next)
		if (edge->callee->state == UNSEEN &&
		    (!best || edge->weight[g->event] > best->weight[g->event]))
			best = edge;
	return best;
}

/* A search in depth. It also cuts a chain that is too long, whose rest then starts at the top. */
static void cut_cycles(struct graph *g, struct function *f, size_t depth)
{
	struct edge *edge;

	f->state = ON_PATH;
	while (depth < MAX_DEPTH && (edge = next_to_visit(g, f)))
		cut_cycles(g, edge->callee, depth + 1);
	for (edge = f->callees; edge; edge = edge->next) {
		edge->cut = edge->callee->state != DONE;
		edge->callee->recursive |= edge->callee->state == ON_PATH;
		for (size_t i = 0; i < NR_FIGURES && !edge->cut; i++)
			edge->callee->incoming[i] += edge->weight[i];
	}
	f->state = DONE;
	g->order[g->nr_ordered++] = f;
}

/* Also reach what the top does not lead to, as when all calls of a caller were dropped. */
static void order_functions(struct graph *g)
{
	struct edge *edge;

	while ((edge = next_to_visit(g, g->top)))
		cut_cycles(g, edge->callee, 1);
	for (struct function *f = g->functions; f != g->functions + g->nr_functions; f++)
		if (f != g->top && f->state == UNSEEN && (f->callees || (f->row && f->row->calls)))
			cut_cycles(g, f, 1);
	for (edge = g->top->callees; edge; edge = edge->next)
		for (size_t i = 0; i < NR_FIGURES; i++)
			edge->callee->incoming[i] += edge->weight[i];
	for (size_t i = 0; i < g->nr_ordered; i++) {
		struct function *f = g->order[i];

		if (!f->incoming[CALLS])
			f->incoming[CALLS] = add_edge(g, g->top, f)->weight[CALLS];
	}
}

/* The part of the callee's figure @i that belongs to this caller. */
static double edge_share(const struct edge *edge, size_t i)
{
	if (!edge->callee->incoming[i])
		i = CALLS;
	return edge->weight[i] / edge->callee->incoming[i];
}

static void add_up(const struct graph *g, struct function *f)
{
	for (size_t e = 0; e < g->profile->nr_events; e++) {
		f->total[e] = f->self[e];
		for (const struct edge *edge = f->callees; edge; edge = edge->next)
			if (!edge->cut)
				f->total[e] += edge_share(edge, e) * edge->callee->total[e];
	}
}

static bool calls_any(const struct function *f)
{
	for (const struct edge *edge = f->callees; edge; edge = edge->next)
		if (!edge->cut)
			return true;
	return false;
}

static int compare_paths(const void *left, const void *right)
{
	const struct path *a = left, *b = right;

	if (a->total != b->total)
		return a->total < b->total ? 1 : -1;
	return (a->function > b->function) - (a->function < b->function);
}

static void add_children(struct graph *g, size_t position)
{
	struct path parent = g->paths[position];
	size_t first = g->nr_paths;

	for (const struct edge *edge = parent.function->callees; edge; edge = edge->next) {
		struct path *child;

		if (edge->cut)
			continue;
		g->paths = xgrow(g->paths, g->nr_paths, sizeof(*child));
		child = &g->paths[g->nr_paths++];
		child->function = edge->callee;
		child->depth = parent.depth + 1;
		for (size_t i = 0; i < NR_FIGURES; i++)
			child->share[i] = parent.share[i] * edge_share(edge, i);
		child->total = fmax(child->share[g->event] * edge->callee->total[g->event], 0);
	}
	qsort(g->paths + first, g->nr_paths - first, sizeof(*g->paths), compare_paths);
	g->paths[position].first_child = first;
	g->paths[position].nr_children = g->nr_paths - first;
}

static void unfold(struct graph *g)
{
	struct path *best;

	g->paths = xgrow(NULL, g->nr_paths++, sizeof(*g->paths));
	best = g->paths;
	best->function = g->top;
	for (size_t i = 0; i < NR_FIGURES; i++)
		best->share[i] = 1;
	while (best && g->nr_paths <= g->nr_edges + SPARE_NODES) {
		add_children(g, best - g->paths);
		best = NULL;
		for (struct path *p = g->paths + 1; p != g->paths + g->nr_paths; p++)
			if (!p->nr_children && p->depth < MAX_DEPTH &&
			    (!best || p->total > best->total) && calls_any(p->function))
				best = p;
	}
}

/* Takes ownership of @name. */
static struct node *add_node(struct tree *tree, char *name, size_t depth)
{
	struct node *n;

	tree->nodes = xgrow(tree->nodes, tree->nr_nodes, sizeof(*n));
	n = &tree->nodes[tree->nr_nodes++];
	*n = (struct node){
		.name = name, .depth = depth, .calls = NAN, .total_error = NAN, .self_error = NAN,
	};
	return n;
}

static void estimate_errors(struct node *n, const struct graph *g, const struct path *path)
{
	double error = path->share[g->event] * tree_error_per_call(g->profile->events[g->event]);
	const struct function *f = path->function;
	s64 sum = row_sum(f->row, g->event);

	n->self_error = error * f->direct_calls;
	n->total_error = error * fmax(f->row->inner_calls, 0);
	/* The inner calls of a recursion are counted again at each level, as its sum is. */
	if (f->recursive && sum > 0)
		n->total_error *= f->total[g->event] / sum;
}

static void add_subtree(struct tree *tree, const struct graph *g, const struct path *path)
{
	const struct function *f = path->function;
	char *name = f->row ? row_label(f->row) : xstrdup(OTHER_CALLERS);
	struct node *n = add_node(tree, name, path->depth - 1);

	for (size_t e = 0; e < g->profile->nr_events; e++)
		n->totals[e] = path->share[e] * f->total[e];
	n->total = n->totals[g->event];
	n->self = path->share[g->event] * f->self[g->event];
	n->row = f->row;
	if (f->row) {
		n->recursive = f->recursive;
		n->calls = path->share[CALLS] * f->row->calls;
		estimate_errors(n, g, path);
	}
	for (size_t i = 0; i < path->nr_children; i++)
		add_subtree(tree, g, &g->paths[path->first_child + i]);
	if (path->nr_children || !calls_any(f))
		return;

	/* One node stands for the callees that were not unfolded. */
	n = add_node(tree, xstrdup("(more)"), path->depth);
	for (size_t e = 0; e < g->profile->nr_events; e++)
		n->totals[e] = path->share[e] * (f->total[e] - f->self[e]);
	n->total = n->totals[g->event];
	n->self = n->total;
}

static void graph_free(struct graph *g)
{
	for (size_t i = 0; i < g->nr_functions; i++) {
		struct edge *edge, *next;

		for (edge = g->functions[i].callees; edge; edge = next) {
			next = edge->next;
			free(edge);
		}
	}
	free(g->functions);
	free(g->order);
	free(g->paths);
}

/* The tree has no nodes if no attached function was called. */
void tree_build(struct tree *tree, const struct profile *p, size_t event)
{
	struct graph g = { .profile = p, .event = event, .nr_functions = p->nr_rows + 2 };

	*tree = (struct tree){};
	if (!tree_has_functions(p))
		return;
	g.functions = xcalloc(g.nr_functions, sizeof(*g.functions));
	g.order = xcalloc(g.nr_functions, sizeof(*g.order));
	g.top = &g.functions[p->nr_rows];
	g.others = g.top + 1;
	for (size_t i = 0; i < p->nr_rows; i++)
		if (p->rows[i].has_callers)
			add_function(&g, &g.functions[i], &p->rows[i]);
	link_others(&g);
	order_functions(&g);
	for (size_t i = 0; i < g.nr_ordered; i++)
		add_up(&g, g.order[i]);
	unfold(&g);
	for (size_t i = 0; i < g.paths->nr_children; i++) {
		const struct path *root = &g.paths[g.paths->first_child + i];

		add_subtree(tree, &g, root);
		tree->total += root->total;
	}
	graph_free(&g);
}

void tree_free(struct tree *tree)
{
	for (size_t i = 0; i < tree->nr_nodes; i++)
		free(tree->nodes[i].name);
	free(tree->nodes);
}
