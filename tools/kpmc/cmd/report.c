// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "cmd/command.h"
#include "format/format.h"
#include "format/notes.h"
#include "format/omitted.h"
#include "format/verdicts.h"
#include "format/why.h"
#include "model/load.h"
#include "model/save.h"
#include "model/tree.h"
#include "system/kernel.h"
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
	"The default is " DEFAULT_FILE ". GLOB selects regions and benchmarks, and\n"
	"shows all of their slow calls that the file holds.\n\n"
	"  -f, --format FORMAT      table (the default), html, pprof, folded, csv, json\n"
	"                           or prometheus\n"
	"  -o, --output FILE        write to FILE instead of standard output\n"
	"  -e, --event EVENT        use this event for percentiles, histograms and the\n"
	"                           call tree\n"
	"      --min-share PERCENT  hide smaller branches of the call tree (default: 1\n"
	"                           if the tree has over 40 paths)\n"
	"      --depth N            show the call tree only N levels down\n"
	"      --histograms         show histograms however many rows there are\n"
	"      --no-histograms      show only the tables\n"
	"      --compare            compare each benchmark's variants with its first\n"
	"      --margin PERCENT     with --compare, call smaller changes equivalent\n"
	"                           (default: 2)\n";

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
	bool of_stacks;		/* it has no place for a row's settings */
} formats[] = {
	{ "table", format_table, .for_people = true },
	{ "html", format_html, .for_people = true },
	{ "pprof", format_pprof, .of_stacks = true },
	{ "folded", format_folded, .of_stacks = true },
	{ "csv", format_csv },
	{ "json", format_json },
	{ "prometheus", format_prometheus },
};

/* What the command line asks for. */
struct request {
	const struct format *format;
	const char *input, *output, *glob;
	bool compare;
	double margin;
	struct view view;
};

static const struct format *find_format(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (same(formats[i].name, name))
			return &formats[i];
	die("'%s' is not a format; there are %s", name,
	    "table, html, pprof, folded, csv, json and prometheus");
}

static void parse(struct request *rq, int argc, char **argv)
{
	struct view *view = &rq->view;
	int option;

	while ((option = command_option(argc, argv)) != -1) {
		command_once(option);
		if (option == 'f')
			rq->format = find_format(optarg);
		else if (option == 'o')
			rq->output = optarg;
		else if (option == 'e')
			view->only_event = optarg;
		else if (option == OPT_NO_HISTOGRAMS)
			view->no_plots = true;
		else if (option == OPT_HISTOGRAMS)
			view->all_plots = true;
		else if (option == OPT_MIN_SHARE)
			view->min_share = parse_number("--min-share", optarg, "%", 0, 100);
		else if (option == OPT_DEPTH)
			view->max_depth = 1 + parse_integer("--depth", optarg, 0, INT_MAX);
		else if (option == OPT_COMPARE)
			rq->compare = true;
		else
			rq->margin = parse_number("--margin", optarg, "%", 0, 1000);
	}
	command_arguments(argc, argv, 0, 2);
	rq->input = optind < argc ? argv[optind] : DEFAULT_FILE;
	rq->glob = optind + 1 < argc ? argv[optind + 1] : NULL;
	if (rq->compare && rq->format != formats)
		die("--compare prints a table; it has no other format");
	if (view->all_plots && view->no_plots)
		die("--histograms and --no-histograms exclude each other");
	if (rq->format == formats && !rq->glob && view->min_share != 0)
		view->max_functions = MAX_FUNCTIONS;
}

static void write_report(const struct request *rq, struct profile *p)
{
	struct output out;

	if (rq->format->write == format_folded && !tree_has_functions(p))
		die("%s: there is no call tree to fold: no attached function has paths or callers",
		    p->path);
	output_open(&out, rq->output);
	if (rq->format->write == format_pprof && isatty(fileno(out.file)))
		die("a pprof profile is binary, so it is not written to a terminal; use -o FILE");
	if (rq->compare)
		verdicts_print_variants(out.file, p, rq->margin);
	else
		rq->format->write(out.file, &rq->view);
	output_commit(&out);
}

/* Say on standard error what a format for programs has no words for. It may remove rows. */
static void print_notes(const struct format *format, struct profile *p)
{
	if (format->write == format_folded)
		profile_select_rows(p, PROBE_PREFIX "*");
	if (format->of_stacks)
		notes_print(p, omitted_note_settings);
	notes_print(p, omitted_note_losses);
}

static int run(int argc, char **argv)
{
	struct request rq = { formats, .margin = VARIANT_MARGIN, .view.min_share = NAN };
	struct view *view = &rq.view;
	struct why why = {};
	struct profile *p;

	parse(&rq, argc, argv);
	p = load(rq.input);
	output_spare(rq.output, p->path);
	view->event = view->only_event ? profile_need_event(p, view->only_event) : 0;
	/* Only the running kernel's own file is known to match its BTF. */
	if ((rq.format->for_people || rq.format->write == format_json) && kernel_is_real(p->path))
		types_apply(p);
	/* A slow call is compared with rows that the GLOB may leave out. */
	if (rq.format->for_people)
		why_explain(&why, p, view->event, rq.glob);
	if (rq.glob) {
		profile_select(p, rq.glob);
		if (!p->nr_rows && !p->nr_benches)
			die("%s: no region or benchmark matches '%s'", p->path, rq.glob);
	}
	if (rq.format->for_people)
		profile_order_functions(p, view->event);
	if (rq.format->for_people || rq.format->of_stacks)
		tree_build(&view->tree, p, view->event);

	view->profile = p;
	view->why = &why;
	write_report(&rq, p);
	if (!rq.format->for_people)
		print_notes(rq.format, p);
	tree_free(&view->tree);
	why_free(&why);
	profile_free(p);
	return EXIT_SUCCESS;
}

const struct command report_command = {
	"report", "show a recording or a snapshot as tables, or export it for a viewer",
	usage, options, run,
};
