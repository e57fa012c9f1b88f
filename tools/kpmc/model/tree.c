// SPDX-License-Identifier: GPL-2.0
/*
 * The call tree of the attached functions, from the paths that the kernel measured.
 *
 * Paths that spell the same names become one node. A node's total is added up from the
 * selves below it, so each cycle is in the tree once. Nothing here recurses, since a
 * file decides how deep the tree is.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "dict.h"
#include "model/paths.h"
#include "model/tree.h"

/* Rows are not read at one instant, so they may disagree by this share of a sum. */
#define SLACK		0.01

/* The branch that stands above the tree's top level. */
#define TOP		0

/* A node while the tree grows. It comes after its parent in the array. */
struct branch {
	struct node node;
	size_t parent;
	double recorded;		/* of its calls */
	double sums[MAX_EVENTS];	/* as measured: with interrupts, and all callees */
	double inner_sums[MAX_EVENTS];	/* those of its children, scaled */
	bool mixed;			/* a child has another sampling period */
	bool lacks_child;		/* it calls an attached function that has no row here */
	size_t next;			/* where its next child goes in the tree's order */
};

struct builder {
	const struct profile *profile;
	struct tree *tree;
	json_t *shape;
	struct branch *branches;
	size_t nr;
	json_t *by_name;	/* from a parent and a name to a branch */
	json_t *by_id;		/* for each core type, from a path's ID to its branch */
	bool has_interrupts;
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
		if (r->has_callers || r->has_paths)
			return true;
	return false;
}

/* Adds the branch if need be. Other branches may move. */
static size_t child_of(struct builder *b, size_t parent, const char *name, const char *core_type)
{
	struct row like = { .name = (char *)name, .core_type = (char *)core_type };
	char *label = row_label(&like), *key = xasprintf("%zu %s", parent, label);
	size_t child = dict_integer(b->by_name, key);

	if (child == TOP) {
		child = b->nr++;
		b->branches = xgrow(b->branches, child, sizeof(*b->branches));
		b->branches[child].parent = parent;
		b->branches[child].node.name = xstrdup(label);
		b->branches[child].node.row = profile_find(b->profile, &like);
		b->branches[child].node.depth = b->branches[parent].node.depth + (parent != TOP);
		dict_set(b->by_name, key, json_integer(child));
	}
	free(label);
	free(key);
	return child;
}

/* The branch below which a path goes that began in @place. */
static size_t start_of(struct builder *b, const char *place)
{
	size_t marker;
	char *name;

	if (!place)
		return TOP;
	if (same(place, "others"))
		return child_of(b, TOP, UNFIT_PATHS, NULL);
	b->has_interrupts = true;
	name = xasprintf("[%s]", place);
	marker = child_of(b, TOP, name, NULL);
	free(name);
	return marker;
}

/* Go up from the path @id to one that has a branch, and add the branches on the way back. */
static size_t branch_of(struct builder *b, const struct row *r, s64 id)
{
	json_t *ids = dict_child(b->by_id, r->core_type ?: ""), *known;
	size_t nr = 0, branch = TOP;
	struct link link;
	s64 *way = NULL;

	if (!paths_get(b->shape, id, &link))
		return child_of(b, child_of(b, TOP, UNKNOWN_CALLERS, NULL), r->name, r->core_type);
	while (!(known = json_object_get(ids, id_key(id).s)) && paths_get(b->shape, id, &link)) {
		way = xgrow(way, nr, sizeof(*way));
		way[nr++] = id;
		dict_set(ids, id_key(id).s, json_integer(TOP));
		id = link.parent;
	}
	branch = json_integer_value(known);
	if (id == NONE) {
		paths_get(b->shape, way[nr - 1], &link);
		branch = start_of(b, link.place);
	} else if (branch == TOP) {
		/* A parent is missing, or the parents form a circle. */
		branch = child_of(b, TOP, UNKNOWN_CALLERS, NULL);
	}
	while (nr--) {
		paths_get(b->shape, way[nr], &link);
		branch = child_of(b, branch, link.name, r->core_type);
		dict_set(ids, id_key(way[nr]).s, json_integer(branch));
	}
	free(way);
	return branch;
}

static void add_path(struct builder *b, const struct row *r, const struct path *path)
{
	struct branch *branch;
	size_t position;

	if (!path_ran(path))
		return;
	position = branch_of(b, r, path->id);
	branch = &b->branches[position];
	branch->recorded += fmax(path->calls, 0);
	branch->node.calls += fmax(path->calls, 0) + fmax(path->skipped, 0);
	b->tree->scaled |= path->skipped > 0;
	if (path->calls <= 0)
		return;
	branch->node.measured = true;
	for (size_t e = 0; e < b->profile->nr_events; e++) {
		branch->sums[e] += path->sums[e];
		branch->node.selves[e] += row_self(r, e) == NONE ? NAN : (double)path->selves[e];
	}
}

/* Note which branches call a function whose row was not recorded, or is not shown. */
static void find_lacking_children(struct builder *b)
{
	const char *core_type, *id;
	json_t *ids, *entry;
	struct link link;

	json_object_foreach(b->by_id, core_type, ids) {
		json_object_foreach(b->shape, id, entry) {
			json_t *parent;

			paths_get(b->shape, atoll(id), &link);
			parent = json_object_get(ids, id_key(link.parent).s);
			if (parent && !profile_find_region(b->profile, link.name,
							   *core_type ? core_type : NULL))
				b->branches[json_integer_value(parent)].lacks_child = true;
		}
	}
}

/* In a file without paths, a function's ID is its row's position. No path has the one after. */
static s64 id_of_caller(const struct profile *p, const struct row *r, const struct caller *c)
{
	const struct row *caller = c->name ? profile_find_region(p, c->name, r->core_type) : NULL;

	if (!c->name)
		return NONE;
	return caller ? caller - p->rows : (s64)p->nr_rows;
}

/* A function with one caller is below that. With several, nobody knows where its callees ran. */
static s64 sole_caller(const struct profile *p, const struct row *r)
{
	s64 id = p->nr_rows;
	size_t nr = 0;

	for (size_t i = 0; i < r->nr_callers; i++)
		if (r->callers[i].calls > 0)
			id = nr++ ? (s64)p->nr_rows : id_of_caller(p, r, &r->callers[i]);
	return id;
}

/* Whether all of its cost is its own, so that each caller's sum is a self. */
static bool is_leaf(const struct profile *p, const struct row *r)
{
	for (size_t e = 0; e < p->nr_events; e++)
		if (row_self(r, e) != row_sum(r, e))
			return false;
	return r->nr_callers && r->inner_calls <= 0;
}

/* For a file that has only callers: add the paths that those prove. */
static void add_callers(struct builder *b)
{
	const struct profile *p = b->profile;
	s64 last_id = p->nr_rows;

	for (struct row *r = p->rows; r != rows_end(p); r++)
		paths_set(b->shape, r - p->rows, &(struct link){ r->name, sole_caller(p, r) });
	for (struct row *r = p->rows; r != rows_end(p); r++) {
		struct path path = { r - p->rows, r->calls };

		if (!r->has_callers)
			continue;
		if (!is_leaf(p, r)) {
			for (size_t e = 0; e < p->nr_events; e++)
				path.selves[e] = r->measures[e].self;
			add_path(b, r, &path);
			continue;
		}
		for (struct caller *c = r->callers; c != r->callers + r->nr_callers; c++) {
			path = (struct path){ ++last_id, c->calls };
			for (size_t e = 0; e < p->nr_events; e++)
				path.selves[e] = c->sums[e];
			paths_set(b->shape, path.id,
				  &(struct link){ r->name, id_of_caller(p, r, c) });
			add_path(b, r, &path);
		}
	}
}

/*
 * Scale a branch's figures from its recorded calls to all. Calls with one sampling period are
 * measured together, so a self is exact. With two periods it holds the children's calls that
 * were passed over, and is worked out from the sums instead.
 */
static void scale(struct builder *b, struct branch *branch)
{
	struct branch *parent = &b->branches[branch->parent];
	struct node *n = &branch->node;

	for (size_t e = 0; e < b->profile->nr_events; e++) {
		double sum = branch->inner_sums[e];

		if (n->measured) {
			sum = branch->sums[e] * n->calls / branch->recorded;
			n->selves[e] *= n->calls / branch->recorded;
		}
		if (branch->mixed && !isnan(n->selves[e]))
			n->selves[e] = fmax(sum - branch->inner_sums[e], 0);
		parent->inner_sums[e] += sum;
	}
	if (n->row && parent->node.row && n->row->sample != parent->node.row->sample)
		parent->mixed = true;
	if (!n->measured && branch->mixed)
		parent->mixed = true;
}

/*
 * What a branch's sum has beyond its total was spent in the callees that have no row. That does
 * not hold if the sum is scaled, or may include interrupts that the tree has elsewhere.
 */
static void add_others(struct builder *b, size_t position)
{
	struct branch *branch = &b->branches[position];
	size_t event = b->tree->event, child;
	struct node *others;

	if (!branch->lacks_child || !branch->node.measured || b->tree->scaled ||
	    b->has_interrupts ||
	    !(branch->sums[event] - branch->node.totals[event] > SLACK * branch->sums[event]))
		return;
	child = child_of(b, position, OTHER_CALLERS, NULL);
	branch = &b->branches[position];
	others = &b->branches[child].node;
	others->measured = true;
	for (size_t e = 0; e < b->profile->nr_events; e++) {
		others->selves[e] = branch->sums[e] - branch->node.totals[e];
		others->totals[e] = others->selves[e];
		branch->node.totals[e] += others->selves[e];
	}
	branch->node.nr_below++;
}

static void add_up(struct builder *b)
{
	for (size_t i = b->nr - 1; i != TOP; i--) {
		struct node *n = &b->branches[i].node, *parent;

		if (b->tree->scaled)
			scale(b, &b->branches[i]);
		for (size_t e = 0; e < b->profile->nr_events; e++)
			n->totals[e] += n->selves[e];
		add_others(b, i);
		n = &b->branches[i].node;
		parent = &b->branches[b->branches[i].parent].node;
		for (size_t e = 0; e < b->profile->nr_events; e++)
			parent->totals[e] += n->totals[e];
		parent->direct_calls += n->calls;
		parent->inner_calls += n->calls + n->inner_calls;
		parent->nr_below += 1 + n->nr_below;
	}
}

/* Parents come before their children, and of those the most expensive first. */
static int compare_branches(const void *left, const void *right, void *builder)
{
	const struct builder *b = builder;
	const struct branch *x = &b->branches[*(const size_t *)left];
	const struct branch *y = &b->branches[*(const size_t *)right];
	double x_total = fmax(x->node.totals[b->tree->event], 0);
	double y_total = fmax(y->node.totals[b->tree->event], 0);

	if (x->parent != y->parent)
		return x->parent < y->parent ? -1 : 1;
	if (x_total != y_total)
		return x_total < y_total ? 1 : -1;
	return (x > y) - (x < y);
}

static void put_in_order(struct builder *b)
{
	struct tree *tree = b->tree;
	size_t *order = xcalloc(b->nr, sizeof(*order));

	tree->total = b->branches[TOP].node.totals[tree->event];
	tree->nr_nodes = b->nr - 1;
	tree->nodes = xcalloc(tree->nr_nodes, sizeof(*tree->nodes));
	for (size_t i = 0; i < tree->nr_nodes; i++)
		order[i] = i + 1;
	qsort_r(order, tree->nr_nodes, sizeof(*order), compare_branches, b);
	for (size_t i = 0; i < tree->nr_nodes; i++) {
		struct branch *branch = &b->branches[order[i]];
		struct branch *parent = &b->branches[branch->parent];

		tree->nodes[parent->next] = branch->node;
		if (branch->node.depth >= tree->height)
			tree->height = branch->node.depth + 1;
		branch->next = parent->next + 1;
		parent->next += 1 + branch->node.nr_below;
	}
	free(order);
}

/* The tree has no nodes if no attached function was called. */
void tree_build(struct tree *tree, const struct profile *p, size_t event)
{
	struct builder b = {
		.profile = p, .tree = tree, .nr = 1,
		.branches = xgrow(NULL, 0, sizeof(*b.branches)),
		.by_name = json_object(), .by_id = json_object(),
	};

	*tree = (struct tree){ .event = event, .from_callers = !profile_has_paths(p) };
	b.shape = tree->from_callers ? json_object() : json_incref(p->shape);
	if (tree->from_callers)
		add_callers(&b);
	for (struct row *r = p->rows; r != rows_end(p); r++)
		for (size_t i = 0; i < r->nr_paths; i++)
			add_path(&b, r, &r->paths[i]);
	if (!tree->from_callers)
		find_lacking_children(&b);
	add_up(&b);
	put_in_order(&b);
	json_decref(b.shape);
	json_decref(b.by_name);
	json_decref(b.by_id);
	free(b.branches);
}

void tree_free(struct tree *tree)
{
	for (size_t i = 0; i < tree->nr_nodes; i++)
		free(tree->nodes[i].name);
	free(tree->nodes);
}

/* Its name in a stack. Every frame is an attached function, so the row's prefix says nothing. */
const char *node_function(const struct node *n)
{
	return without_probe_prefix(n->name);
}

/* Noise can leave a figure below zero. NAN stays. */
static double shown(double value)
{
	return value <= 0 ? 0 : value;
}

/* A node's total as it is shown: never below zero, and NAN if it was not measured. */
double node_total(const struct node *n, size_t event)
{
	return n->measured || n->nr_below ? shown(n->totals[event]) : NAN;
}

/* A node's self as it is shown: never below zero, and NAN if it was not measured. */
double node_self(const struct node *n, size_t event)
{
	return n->measured ? shown(n->selves[event]) : NAN;
}
