// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "cmd/command.h"
#include "format/notes.h"
#include "top/live.h"

/* For a serial console, which does not know its width. */
#define USUAL_WIDTH	80

enum { OPT_TASKS = LONG_ONLY };

static const char usage[] =
	" [OPTIONS] [GLOB]\n\n"
	"Shows the current rates and costs of the regions that match GLOB, as top does\n"
	"for processes. It changes no setting. The bottom line lists the keys.\n\n"
	"  -d, --delay SECONDS  the time between updates (default: 1)\n"
	"  -s, --sort COLUMN    sort by this column, such as calls/s or cycles/op\n"
	"  -e, --event EVENT    use this event for percentiles and the histogram\n"
	"      --tasks          show tasks instead of regions\n"
	"  -b, --batch          print plain tables; the default without a terminal\n"
	"  -w, --wide           like --batch, with every column and name in full\n"
	"  -n, --updates N      stop after N updates\n"
	"      --copy MODULE    use the private copy of kpmc in MODULE\n";

static const struct option options[] = {
	{ "delay", required_argument, NULL, 'd' },
	{ "sort", required_argument, NULL, 's' },
	{ "event", required_argument, NULL, 'e' },
	{ "tasks", no_argument, NULL, OPT_TASKS },
	{ "batch", no_argument, NULL, 'b' },
	{ "wide", no_argument, NULL, 'w' },
	{ "updates", required_argument, NULL, 'n' },
	COPY_OPTION,
	{}
};

/* COLUMNS comes first, as it does for curses. A script that reads a pipe gets 0, for no limit. */
static int batch_width(void)
{
	int columns = atoi(getenv("COLUMNS") ?: "");
	struct winsize size;

	if (columns > 0)
		return columns;
	return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) ? 0 : size.ws_col ?: USUAL_WIDTH;
}

/* Returns whether all its columns fitted. */
static bool print_table(struct live *l)
{
	json_t *warnings = live_warnings(l, MAX_NOTES), *line;
	size_t i;

	table_print(stdout, &l->table);
	json_array_foreach(warnings, i, line)
		puts(json_string_value(line));
	json_decref(warnings);
	return !l->hidden;
}

static bool print_tables(struct live *l)
{
	bool latencies = !l->tasks && profile_has_latencies(l->interval), whole = true;

	if (l->table.nr_lines || !latencies)
		whole = print_table(l);
	if (!latencies)
		return whole;
	if (l->table.nr_lines)
		putchar('\n');
	l->latencies = true;
	live_tabulate(l);
	whole &= print_table(l);
	l->latencies = false;
	return whole;
}

static void run_batch(struct live *l, s64 updates)
{
	const struct timespec delay = { l->delay_ns / NSEC_PER_SEC, l->delay_ns % NSEC_PER_SEC };
	bool told = false;

	for (s64 i = 0; (!updates || i < updates) && !fflush(stdout); i++) {
		nanosleep(&delay, NULL);
		live_advance(l);
		if (i)
			putchar('\n');
		if (print_tables(l) || told)
			continue;
		note("not all columns fit; --wide shows them");
		told = true;
	}
}

static int run(int argc, char **argv)
{
	bool batch = !isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO), wide = false;
	struct live l = { .delay_ns = NSEC_PER_SEC, .sort = SIZE_MAX };
	s64 updates = 0;
	int option;

	while ((option = command_option(argc, argv)) != -1) {
		command_once(option);
		if (option == 'd')
			l.delay_ns = parse_number("-d", optarg, "s", 0.01, 3600) * NSEC_PER_SEC;
		else if (option == 's')
			l.sort_title = optarg;
		else if (option == 'e')
			l.event = optarg;
		else if (option == OPT_TASKS)
			l.tasks = true;
		else if (option == 'b')
			batch = true;
		else if (option == 'w')
			wide = true;
		else
			updates = parse_integer("-n", optarg, 1, INT_MAX);
	}
	command_arguments(argc, argv, 0, 1);
	l.glob = argv[optind];
	if (l.glob && l.tasks)
		die("a GLOB selects regions, so it cannot go with --tasks");

	l.width = wide ? 0 : batch_width();
	live_start(&l);
	(batch || wide ? run_batch : screen_run)(&l, updates);
	live_free(&l);
	return EXIT_SUCCESS;
}

const struct command top_command = {
	"top", "watch rates and histograms live", usage, options, run,
};
