/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_TREE_H
#define KPMC_TREE_H

#include "model/profile.h"

/* An attached function, reached by one path of calls. A figure that is not known is NAN. */
struct node {
	char *name;
	const struct row *row;		/* NULL if it stands for several functions */
	size_t depth;			/* 0 if no attached function called it */
	bool recursive;			/* it includes calls that a cycle led back to it */
	double calls;
	double totals[MAX_EVENTS];	/* each is the self plus the totals of its children */
	double total, self;		/* of the tree's event */
	double total_error, self_error;	/* what the subtraction of inner calls may leave */
};

struct tree {
	struct node *nodes;		/* each is followed by its children, the dearest first */
	size_t nr_nodes;
	double total;
};

bool tree_has_functions(const struct profile *p);
void tree_build(struct tree *tree, const struct profile *p, size_t event);
void tree_free(struct tree *tree);
double tree_error_per_call(const char *event);

#endif
