/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_OUTPUT_H
#define KPMC_OUTPUT_H

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

struct output {
	FILE *file;
	const char *name;	/* as the user gave it */
	char *target;		/* with links followed */
	char *temporary;	/* NULL when writing in place */
};

char *output_target(const char *name, mode_t *mode);
FILE *output_open(struct output *out, const char *name);
void output_commit(struct output *out);
void output_check(const char *name);
bool output_same_file(const char *left, const char *right);
void output_spare(const char *name, const char *input);

#endif
