// SPDX-License-Identifier: GPL-2.0
/* kpmc: measure code inside the Linux kernel. */
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/command.h"
#include "system/kernel.h"

static const struct command * const commands[] = {
	&doctor_command, &selftest_command, &list_command, &top_command, &record_command,
	&report_command, &bench_command, &diff_command,
};

static const struct command *current;

static void list_commands(FILE *out)
{
	fputs("usage: kpmc COMMAND [OPTIONS] [ARGUMENTS]\n\n", out);
	fputs("Measure code inside the Linux kernel with hardware counters.\n\n", out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\nSee 'kpmc COMMAND --help', and kpmc(1).\n", out);
}

static void __noreturn help(const struct command *c)
{
	printf("kpmc %s: %s\n\nusage: kpmc %s%s", c->name, c->summary, c->name, c->usage);
	exit(EXIT_SUCCESS);
}

/* For an option that takes one value, which is in optarg: die if it was given another before. */
void command_once(int option)
{
	static const char *values[2 * LONG_ONLY];
	const struct option *o = current->options;

	while (o->val != option)
		o++;
	if (values[option] && !same(values[option], optarg))
		die("--%s takes one value, but was given '%s' and '%s'", o->name, values[option],
		    optarg);
	values[option] = optarg;
}

/* The running command's next option, or -1. Deals with --help, with --copy and with mistakes. */
int command_option(int argc, char **argv)
{
	char letters[64] = ":h", *end = letters + 2;
	int option;

	for (const struct option *o = current->options; o->name; o++) {
		if (o->val >= OPT_COPY)
			continue;
		*end++ = o->val;
		if (o->has_arg)
			*end++ = ':';
	}
	while ((option = getopt_long(argc, argv, letters, current->options, NULL)) == OPT_COPY) {
		command_once(option);
		kernel_use_copy(optarg);
	}
	if (option == 'h' || (option == '?' && same(argv[optind - 1], "--help")))
		help(current);
	if (option == ':')
		die("%s needs a value; see 'kpmc %s --help'", argv[optind - 1], current->name);
	if (option == '?' && optopt && strncmp(argv[optind - 1], "--", 2))
		die("unknown option -%c; see 'kpmc %s --help'", optopt, current->name);
	if (option == '?')
		die("unknown option %s; see 'kpmc %s --help'", argv[optind - 1], current->name);
	return option;
}

/* Check the number of arguments that follow the options. */
void command_arguments(int argc, char **argv, int min, int max)
{
	if (argc - optind > max)
		die("unexpected argument '%s'; see 'kpmc %s --help'",
		    argv[optind + max], current->name);
	if (argc - optind < min)
		die("usage: kpmc %s%.*s", current->name,
		    (int)strcspn(current->usage, "\n"), current->usage);
}

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (same(commands[i]->name, name))
			return commands[i];
	die("'%s' is not a command; see 'kpmc --help'", name);
}

static int run(int argc, char **argv)
{
	if (argc < 2) {
		list_commands(stderr);
		return EXIT_FAILURE;
	}
	if (same(argv[1], "help") || same(argv[1], "--help") || same(argv[1], "-h")) {
		if (argc > 2)
			help(find_command(argv[2]));
		list_commands(stdout);
		return EXIT_SUCCESS;
	}
	if (same(argv[1], "version") || same(argv[1], "--version")) {
		printf("kpmc %s, file format %d\n", KPMC_VERSION, FILE_FORMAT);
		return EXIT_SUCCESS;
	}
	current = find_command(argv[1]);
	return current->run(argc - 1, argv + 1);
}

int main(int argc, char **argv)
{
	int status;

	/* Only for the width of characters: numbers are the same in every locale. */
	setlocale(LC_CTYPE, "");
	/* Left to itself, Jansson reads /dev/urandom, which can stall in a fresh guest. */
	json_object_seed(now_ns() | 1);
	/* It would also report a failed allocation as a syntax error, or not at all. */
	json_set_alloc_funcs(xmalloc, free);
	status = run(argc, argv);
	if (fflush(stdout) || ferror(stdout))
		die("cannot write standard output: %s", strerror(errno));
	return status;
}
