/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_TREE_H
#define KPMC_TREE_H

#include "model/profile.h"

#define UNKNOWN_CALLERS	"[unknown callers]"
#define UNFIT_PATHS	"[paths that did not fit]"

/* A function on one path of calls, or a marker. A figure that is not known is NAN. */
struct node {
	char *name;
	const struct row *row;		/* NULL for a marker, or a function that has no row */
	size_t depth;			/* 0 at the top */
	size_t nr_below;		/* the nodes below it, at any depth */
	bool measured;			/* if not, its @selves are 0 and mean nothing */
	double calls;			/* with those that sampling passed over */
	double selves[MAX_EVENTS];	/* noise can make them negative */
	double totals[MAX_EVENTS];	/* its self, and that of all nodes below it */
	double direct_calls, inner_calls;	/* those of its children; of all nodes below it */
};

struct tree {
	struct node *nodes;	/* each is followed by those below it, the most expensive first */
	size_t nr_nodes;
	size_t height;		/* the number of levels */
	size_t event;		/* which orders them */
	double total;		/* of that event */
	bool scaled;		/* sampling passed over some calls, and the figures allow for it */
	bool from_callers;	/* the file has no paths */
};

bool tree_has_functions(const struct profile *p);
void tree_build(struct tree *tree, const struct profile *p, size_t event);
void tree_free(struct tree *tree);
double tree_error_per_call(const char *event);

const char *node_function(const struct node *n);
double node_total(const struct node *n, size_t event);
double node_self(const struct node *n, size_t event);

#endif
