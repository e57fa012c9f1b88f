// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <linux/magic.h>
#include <math.h>
#include <stdlib.h>
#include <sys/vfs.h>

#include "cmd/command.h"
#include "format/drops.h"
#include "format/format.h"
#include "format/notes.h"
#include "format/verdicts.h"
#include "format/why.h"
#include "model/load.h"
#include "model/save.h"
#include "model/tree.h"
#include "system/output.h"
#include "system/types.h"

/* How many functions the table of regions has on a terminal, unless the user asks for more. */
#define MAX_FUNCTIONS	30

enum {
	OPT_NO_HISTOGRAMS = LONG_ONLY, OPT_HISTOGRAMS, OPT_MIN_SHARE, OPT_DEPTH, OPT_COMPARE,
	OPT_MARGIN,
};

static const char usage[] =
	" [OPTIONS] [FILE [GLOB]]\n\n"
	"FILE is a recording, benchmark results or a snapshot.json; - is standard input.\n"
	"The default is " DEFAULT_FILE ". GLOB selects regions and benchmarks,\n"
	"and shows all the slow calls that those regions have kept.\n\n"
	"  -f, --format FORMAT      table (the default), csv, json, prometheus, html or folded\n"
	"  -o, --output FILE        replace FILE atomically; the default is standard output\n"
	"  -e, --event EVENT        the event of the percentiles, histograms and call tree\n"
	"      --min-share PERCENT  fold the call tree's smaller branches (1 if it is large)\n"
	"      --depth N            show the call tree only N levels down\n"
	"      --histograms         histograms however many rows there are\n"
	"      --no-histograms      only the tables\n"
	"      --compare            judge each benchmark variant against the first of its group\n"
	"      --margin PERCENT     with --compare, smaller changes are equivalent (2)\n";

static const struct option options[] = {
	{ "format", required_argument, NULL, 'f' },
	{ "output", required_argument, NULL, 'o' },
	{ "event", required_argument, NULL, 'e' },
	{ "min-share", required_argument, NULL, OPT_MIN_SHARE },
	{ "depth", required_argument, NULL, OPT_DEPTH },
	{ "histograms", no_argument, NULL, OPT_HISTOGRAMS },
	{ "no-histograms", no_argument, NULL, OPT_NO_HISTOGRAMS },
	{ "compare", no_argument, NULL, OPT_COMPARE },
	{ "margin", required_argument, NULL, OPT_MARGIN },
	{}
};

static void format_json(FILE *out, const struct view *v)
{
	save(out, v->profile, JSON_COMPACT);
}

static const struct format {
	const char *name;
	void (*write)(FILE *out, const struct view *v);
	bool for_people;	/* it has the notes in it; the others must hold only data */
} formats[] = {
	{ "table", format_table, true },
	{ "csv", format_csv },
	{ "json", format_json },
	{ "prometheus", format_prometheus },
	{ "html", format_html, true },
	{ "folded", format_folded },
};

static const struct format *find_format(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (same(formats[i].name, name))
			return &formats[i];
	die("'%s' is not a format; there are table, csv, json, prometheus, html and folded",
	    name);
}

/* Only the running kernel's own file is known to match its BTF. */
static bool is_live(const char *path)
{
	struct statfs fs;

	return !statfs(path, &fs) && fs.f_type == DEBUGFS_MAGIC;
}

static int run(int argc, char **argv)
{
	const char *output = NULL, *event = NULL, *glob;
	const struct format *format = formats;
	double margin = VARIANT_MARGIN;
	struct view view = { .min_share = NAN };
	bool compare = false;
	struct output out;
	struct profile *p;
	int option;

	while ((option = command_option(argc, argv)) != -1) {
		if (option == 'f')
			format = find_format(optarg);
		else if (option == 'o')
			output = optarg;
		else if (option == 'e')
			event = optarg;
		else if (option == OPT_NO_HISTOGRAMS)
			view.no_plots = true;
		else if (option == OPT_HISTOGRAMS)
			view.all_plots = true;
		else if (option == OPT_MIN_SHARE)
			view.min_share = parse_number("--min-share", optarg, "%", 0, 100);
		else if (option == OPT_DEPTH)
			view.max_depth = 1 + parse_integer("--depth", optarg, 0, INT_MAX);
		else if (option == OPT_COMPARE)
			compare = true;
		else
			margin = parse_number("--margin", optarg, "%", 0, 1000);
	}
	command_arguments(argc, argv, 0, 2);
	if (compare && format != formats)
		die("--compare prints a table; it has no other format");
	if (view.all_plots && view.no_plots)
		die("--histograms and --no-histograms exclude each other");

	p = load(optind < argc ? argv[optind] : DEFAULT_FILE);
	output_spare(output, p->path);
	glob = optind + 1 < argc ? argv[optind + 1] : NULL;
	view.event = event ? profile_need_event(p, event) : 0;
	if ((format->for_people || format->write == format_json) && is_live(p->path))
		types_apply(p);
	/* A slow call is compared with rows that the GLOB may leave out. */
	if (format->for_people)
		why_explain(&view.why, p, view.event, glob);
	if (glob) {
		profile_select(p, glob);
		if (!p->nr_rows && !p->nr_benches)
			die("%s: no region or benchmark matches '%s'", p->path, glob);
	}
	if (format == formats && !glob && view.min_share != 0)
		view.max_functions = MAX_FUNCTIONS;
	view.profile = p;
	view.only_event = event;
	if (format->for_people)
		profile_order_functions(p, view.event);

	if (format->write == format_folded && !tree_has_functions(p))
		die("%s: there is no call tree to fold: no attached function has paths or callers",
		    p->path);

	output_open(&out, output);
	if (compare)
		verdicts_print_variants(out.file, p, margin);
	else
		format->write(out.file, &view);
	output_commit(&out);
	if (format->write == format_folded) {
		profile_select_rows(p, PROBE_PREFIX "*");
		notes_print(p, notes_paths);
	}
	if (!format->for_people) {
		notes_print(p, notes_tracers);
		notes_print(p, drops_warn);
	}
	why_free(&view.why);
	profile_free(p);
	return EXIT_SUCCESS;
}

const struct command report_command = {
	"report", "show a recording or a snapshot as a table, CSV, JSON, metrics or HTML",
	usage, options, run,
};
