// SPDX-License-Identifier: GPL-2.0
/* The call tree as folded stacks, which flame graph tools read. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "format/format.h"
#include "format/text.h"

/* A line "outer;inner SELF" for each path that was measured. */
void format_folded(FILE *out, const struct view *v)
{
	const struct tree *tree = &v->tree;
	char **stack = xcalloc(tree->height, sizeof(*stack));

	for (const struct node *n = tree->nodes; n < tree->nodes + tree->nr_nodes; n++) {
		char *name = text_distinct(node_function(n));

		for (char *c = name; (c = strchr(c, ';'));)
			*c = '_';
		free(stack[n->depth]);
		stack[n->depth] = name;
		if (isnan(node_self(n, v->event)))
			continue;
		for (size_t i = 0; i < n->depth; i++)
			fprintf(out, "%s;", stack[i]);
		fprintf(out, "%s %.0f\n", name, node_self(n, v->event));
	}
	for (size_t i = 0; i < tree->height; i++)
		free(stack[i]);
	free(stack);
}
