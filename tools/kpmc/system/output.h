/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_OUTPUT_H
#define KPMC_OUTPUT_H

#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>

#include "model/profile.h"

struct output {
	FILE *file;
	const char *name;	/* as the user gave it */
	char *target;		/* with links followed */
	char *temporary;	/* NULL when writing in place */
};

bool output_is_stdout(const char *name);
char *output_target(const char *name, struct stat *model);
void output_imitate(int fd, const struct stat *model);
FILE *output_open(struct output *out, const char *name);
void output_commit(struct output *out);
void output_save(const char *name, const struct profile *p);
void output_check(const char *name);
void output_spare(const char *name, const char *input);

#endif
