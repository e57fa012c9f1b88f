/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_COMMAND_H
#define KPMC_COMMAND_H

#include <getopt.h>

#include "util.h"

struct command {
	const char *name;
	const char *summary;
	const char *usage;		/* the arguments, a blank line, and the options */
	const struct option *options;	/* those whose value is a letter have that short form */
	int (*run)(int argc, char **argv);
};

/* Every command that talks to the kernel has this option. command_option() handles it. */
#define OPT_COPY	256
#define COPY_OPTION	{ "copy", required_argument, NULL, OPT_COPY }

/* The values of a command's own options that have no short form start here. */
#define LONG_ONLY	257

extern const struct command doctor_command, list_command, top_command, record_command,
			    report_command, bench_command, diff_command, selftest_command;

int command_option(int argc, char **argv);
void command_once(int option);
void command_arguments(int argc, char **argv, int min, int max);

#endif
