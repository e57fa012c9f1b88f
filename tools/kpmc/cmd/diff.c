// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cmd/command.h"
#include "dict.h"
#include "format/explain.h"
#include "format/notes.h"
#include "format/verdicts.h"
#include "model/interval.h"
#include "stats/benches.h"
#include "stats/regions.h"
#include "system/events.h"
#include "system/output.h"

enum { OPT_MARGIN = LONG_ONLY, OPT_FORCE, OPT_OLD, OPT_NEW };

static const char usage[] =
	" [OPTIONS] OLD NEW [GLOB]\n"
	"       kpmc diff [OPTIONS] --old FILE... --new FILE... [GLOB]\n\n"
	"Compares the cost per operation before and after a change. OLD and NEW are\n"
	"recordings, benchmark results or snapshots, or folders of them. GLOB selects\n"
	"regions and benchmarks.\n\n"
	"Two runs of the same code differ, so give several runs of each version if you\n"
	"can, one to a file:\n\n"
	"    kpmc diff --threshold 3 --old old-*.json --new new-*.json\n\n"
	"With fewer than six runs in all, --threshold assumes that runs differ by 2%,\n"
	"unless the event is an exact count. If it needs more runs, it says how many.\n\n"
	"      --old FILE...        the runs before the change; 5 is a good number\n"
	"      --new FILE...        the runs after the change\n"
	"  -e, --events LIST        compare only these events\n"
	"      --margin PERCENT     call smaller changes equivalent (default: 1)\n"
	"  -t, --threshold PERCENT  fail if a cost rose by more than this. The exit status\n"
	"                           is 0 pass, 1 regression, 2 inconclusive, 3 invalid\n"
	"      --force              with --threshold, accept files from different CPUs\n"
	"                           or with different settings\n"
	"  -f, --format FORMAT      table (the default), markdown or json\n"
	"  -o, --output FILE        write to FILE instead of standard output\n";

static const struct option options[] = {
	{ "old", required_argument, NULL, OPT_OLD },
	{ "new", required_argument, NULL, OPT_NEW },
	{ "events", required_argument, NULL, 'e' },
	{ "margin", required_argument, NULL, OPT_MARGIN },
	{ "threshold", required_argument, NULL, 't' },
	{ "force", no_argument, NULL, OPT_FORCE },
	{ "format", required_argument, NULL, 'f' },
	{ "output", required_argument, NULL, 'o' },
	{}
};

/* The files and folders of one side, as they were named. */
struct paths {
	const char **list;
	size_t nr;
};

struct diff {
	struct paths paths[NR_SIDES];
	const char *glob, *output;
	bool force;
	void (*print)(FILE *out, const struct verdicts *v);
	struct runs old, new;
	struct verdicts found;
};

static void select_event(const char *event, void *events)
{
	dict_mark(events, event);
}

static void select_events(struct diff *d, const char *list)
{
	if (!d->found.all.events)
		d->found.all.events = json_object();
	events_split(list, select_event, d->found.all.events);
}

static void choose_format(struct diff *d, const char *name)
{
	if (same(name, "table"))
		d->print = verdicts_print;
	else if (same(name, "markdown"))
		d->print = verdicts_print_markdown;
	else if (same(name, "json"))
		d->print = verdicts_print_json;
	else
		die("'%s' is not a format of diff: use table, markdown or json", name);
}

static void add_path(struct paths *paths, const char *path)
{
	paths->list = xgrow(paths->list, paths->nr, sizeof(*paths->list));
	paths->list[paths->nr++] = path;
}

/* --old and --new take the words up to the next option, or up to one that can only be GLOB. */
static void take_paths(struct paths *paths, int argc, char **argv)
{
	add_path(paths, optarg);
	for (; optind < argc && argv[optind][0] != '-'; optind++) {
		if (access(argv[optind], F_OK) && !same(strrchr(argv[optind], '.'), ".json"))
			return;
		add_path(paths, argv[optind]);
	}
}

static void parse_arguments(struct diff *d, int argc, char **argv)
{
	if (!d->paths[OLD].nr != !d->paths[NEW].nr)
		die("--old and --new go together; see 'kpmc diff --help'");
	if (!d->paths[OLD].nr) {
		if (argc - optind > 3)
			die("unexpected argument '%s'; for several runs, use --old and --new",
			    argv[optind + 3]);
		command_arguments(argc, argv, 2, 3);
		add_path(&d->paths[OLD], argv[optind++]);
		add_path(&d->paths[NEW], argv[optind++]);
	}
	command_arguments(argc, argv, 0, 1);
	d->glob = argv[optind];
}

static void parse_options(struct diff *d, int argc, char **argv)
{
	bool has_margin = false;
	int option;

	while ((option = command_option(argc, argv)) != -1) {
		if (option != OPT_OLD && option != OPT_NEW && option != 'e')
			command_once(option);
		switch (option) {
		case OPT_OLD:
		case OPT_NEW:
			take_paths(&d->paths[option == OPT_OLD ? OLD : NEW], argc, argv);
			break;
		case 'e':
			select_events(d, optarg);
			break;
		case OPT_MARGIN:
			has_margin = true;
			d->found.all.margin = parse_number("--margin", optarg, "%", 0, 1000);
			break;
		case 't':
			d->found.all.is_gate = true;
			d->found.all.margin = parse_number("--threshold", optarg, "%", 0, 1000);
			break;
		case OPT_FORCE:
			d->force = true;
			break;
		case 'f':
			choose_format(d, optarg);
			break;
		case 'o':
			d->output = optarg;
			break;
		}
	}
	if (has_margin && d->found.all.is_gate)
		die("--threshold is the gate's margin; leave out --margin");
	parse_arguments(d, argc, argv);
}

static void load_side(struct diff *d, struct runs *runs, struct paths *paths)
{
	for (size_t i = 0; i < paths->nr; i++)
		runs_load(runs, paths->list[i]);
	free(paths->list);
	for_each_file(p, runs)
		output_spare(d->output, (*p)->path);
	for_each_file(p, runs) {
		const char *cause = profile_text(*p, "recording", "cut_short");
		json_t *recording = json_object_get((*p)->json, "recording");

		if (cause)
			list_take(d->found.warnings,
				  xasprintf("%s ended early: %s", (*p)->path, cause));
		if (json_array_size(json_object_get(recording, "gaps")))
			list_take(d->found.warnings,
				  xasprintf("%s has gaps; 'kpmc report' names them", (*p)->path));
	}
}

static void select_rows(const struct runs *runs, const char *glob)
{
	for_each_file(p, runs)
		profile_select(*p, glob);
}

static void compare(struct diff *d)
{
	const struct profile *old = d->old.files[0], *new = d->new.files[0];
	struct profile *since = NULL;

	if (d->found.by_run)
		runs_refuse_copies(&d->old, &d->new);
	/* A later snapshot of the same records includes the earlier one, which would dilute it. */
	else if (!old->is_recording && !new->is_recording && interval_same_boot(old, new))
		since = interval_between(old, new);
	if (d->glob) {
		select_rows(&d->old, d->glob);
		select_rows(&d->new, d->glob);
	}
	regions_compare(&d->found.all, &d->old, &d->new, since);
	benches_compare(&d->found.all, &d->old, &d->new);
	profile_free(since);
	verdict_decide(&d->found.all);
}

static void check_selection(const struct diff *d)
{
	const char *old = d->old.files[0]->path, *new = d->new.files[0]->path, *event;
	const struct comparisons *all = &d->found.all;
	json_t *unused;

	json_object_foreach(all->events, event, unused) {
		bool found = false;

		for (struct comparison *c = all->list; c != list_end(all); c++)
			found |= same(c->event, event);
		if (!found)
			die("invalid: '%s' was not measured in %s or %s; see 'kpmc report'",
			    event, old, new);
	}
	if (!all->nr)
		die("nothing to compare: %s and %s have no calls or rounds of '%s'; %s",
		    old, new, d->glob ?: "*", "see 'kpmc report'");
}

static int run(int argc, char **argv)
{
	struct diff d = { .print = verdicts_print, .found.all.margin = DIFF_MARGIN };
	struct verdicts *v = &d.found;
	struct output out;
	bool unlike;

	failure_status = GATE_INVALID;
	parse_options(&d, argc, argv);
	v->warnings = json_array();
	v->notes = json_array();
	load_side(&d, &d.old, &d.paths[OLD]);
	load_side(&d, &d.new, &d.paths[NEW]);
	v->by_run = d.old.nr > 1 || d.new.nr > 1;
	compare(&d);
	check_selection(&d);
	unlike = runs_unlike(v->warnings, &d.old, &d.new);
	explain_warnings(v->warnings, &v->all);
	notes_uncalled(v->notes, d.old.files[0], d.new.files[0]);
	if (v->all.is_gate)
		v->gate = verdict_gate(&v->all, unlike && !d.force);

	d.print(output_open(&out, d.output), v);
	output_commit(&out);
	comparison_free_all(&v->all);
	json_decref(v->warnings);
	json_decref(v->notes);
	runs_free(&d.old);
	runs_free(&d.new);
	return v->gate.status;
}

const struct command diff_command = {
	"diff", "compare two measurements, and detect regressions", usage, options, run,
};
