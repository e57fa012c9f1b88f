// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cmd/command.h"
#include "format/drops.h"
#include "format/notes.h"
#include "model/instances.h"
#include "model/interval.h"
#include "model/save.h"
#include "stats/stats.h"
#include "system/child.h"
#include "system/events.h"
#include "system/kernel.h"
#include "system/output.h"
#include "system/settings.h"

/* By default a recording of known length has this many intervals, each 0.05 s to 1 s. */
#define INTERVALS	40

enum { OPT_TASKS = LONG_ONLY, OPT_VM, OPT_FOLLOW, OPT_INSIDE, OPT_FORCE };

static const char usage[] =
	" [OPTIONS] [GLOB] [-- COMMAND...]\n\n"
	"Records the regions that match GLOB, enabling them if need be; without GLOB,\n"
	"those that are enabled. It ends with COMMAND, after -d, or on Ctrl-C.\n\n"
	"  -e, --events LIST       count these events; see 'kpmc list events'\n"
	"  -d, --duration SECONDS  stop after this long\n"
	"  -I, --interval MS       the length of an interval (a 40th of -d, or 250)\n"
	"  -o, --output FILE       the default is " DEFAULT_FILE "\n"
	"  -a, --attach FUNCTION   measure [MODULE:]FUNCTION, or a glob such as 'veth:*';\n"
	"                          may be repeated\n"
	"  -p, --pid PID           only in this process; '-p command' is COMMAND's own\n"
	"  -C, --cpus LIST         only on these CPUs, such as 0-3,8\n"
	"      --inside NAME       only inside this MODULE/REGION or [MODULE:]FUNCTION\n"
	"  -s, --sample N          measure one call in N\n"
	"      --follow            let spans sleep and migrate, and count their task's work\n"
	"      --tasks             also count by task\n"
	"      --vm PID            also count a KVM guest\n"
	"      --force             change settings even if that discards others' data\n"
	"      --copy MODULE       use the private copy of kpmc in MODULE\n";

static const struct option options[] = {
	{ "events", required_argument, NULL, 'e' },
	{ "duration", required_argument, NULL, 'd' },
	{ "interval", required_argument, NULL, 'I' },
	{ "output", required_argument, NULL, 'o' },
	{ "attach", required_argument, NULL, 'a' },
	{ "pid", required_argument, NULL, 'p' },
	{ "cpus", required_argument, NULL, 'C' },
	{ "inside", required_argument, NULL, OPT_INSIDE },
	{ "sample", required_argument, NULL, 's' },
	{ "tasks", no_argument, NULL, OPT_TASKS },
	{ "vm", required_argument, NULL, OPT_VM },
	{ "follow", no_argument, NULL, OPT_FOLLOW },
	{ "force", no_argument, NULL, OPT_FORCE },
	/* Scripts shorten --force to these, which --follow would make ambiguous. */
	{ "f", no_argument, NULL, OPT_FORCE },
	{ "fo", no_argument, NULL, OPT_FORCE },
	/* Likewise --interval, because of --inside. */
	{ "i", required_argument, NULL, 'I' },
	{ "in", required_argument, NULL, 'I' },
	COPY_OPTION,
	{}
};

struct record {
	struct settings settings;
	const char *output, *inside;
	char **command;
	s64 duration_ns, interval_ns;
	struct child child;
	struct profile *last;		/* the latest snapshot */
	struct profile *recording;
	json_t *warnings;		/* its keys are those that a row has had */
	char *cut_short;		/* why the kernel could not be followed to the end */
};

static void parse_option(struct record *r, int option)
{
	struct settings *s = &r->settings;
	char *events;

	switch (option) {
	case 'e':
		events = events_resolve(optarg);
		append(&s->events, "%s%s", s->events ? "," : "", events);
		free(events);
		break;
	case 'd':
		r->duration_ns = llround(parse_number("-d", optarg, "s", 0.01, 1e8) * NSEC_PER_SEC);
		break;
	case 'I':
		r->interval_ns = llround(parse_number("-I", optarg, "ms", 1, 3600e3) * 1e6);
		break;
	case 'o':
		r->output = optarg;
		break;
	case 'a':
		probes_add(&s->probes, optarg);
		break;
	case 'p':
		s->own_pid = same(optarg, "command");
		s->filter.pid = s->own_pid ? 0 : parse_integer("-p", optarg, 1, INT_MAX);
		break;
	case 'C':
		free(s->filter.cpus);
		s->filter.cpus = filter_parse_cpus("-C", optarg);
		break;
	case OPT_INSIDE:
		r->inside = optarg;
		break;
	case 's':
		s->sample = parse_integer("-s", optarg, 1, INT_MAX);
		break;
	case OPT_TASKS:
		s->tasks = true;
		break;
	case OPT_VM:
		s->vm = parse_integer("--vm", optarg, 1, INT_MAX);
		break;
	case OPT_FOLLOW:
		s->follow = true;
		break;
	case OPT_FORCE:
		s->force = true;
		break;
	}
}

/* A function to be inside of is attached like those of -a, and recorded with them. */
static void parse_inside(struct settings *s, const char *name)
{
	kernel_check_word("name after --inside", name);
	if (strpbrk(name, "*?["))
		die("--inside takes one region or function, not the glob '%s'", name);
	if (!strncmp(name, PROBE_PREFIX, strlen(PROBE_PREFIX)))
		name += strlen(PROBE_PREFIX);
	if (strchr(name, '/')) {
		s->filter.inside = xstrdup(name);
		return;
	}
	s->filter.inside = probes_row_name(name);
	probes_add(&s->probes, name);
}

static void parse_arguments(struct record *r, int argc, char **argv)
{
	struct settings *s = &r->settings;
	int own = 1, option;

	while (own < argc && !same(argv[own], "--"))
		own++;
	if (own + 1 == argc)
		die("a command must follow --");
	if (own < argc)
		r->command = argv + own + 1;
	while ((option = command_option(own, argv)) != -1)
		parse_option(r, option);
	if (own - optind > 1)
		die("unexpected argument '%s': quote the GLOB, and put -- before a command",
		    argv[optind + 1]);
	s->glob = optind < own ? argv[optind] : NULL;
	/* Whoever globs or filters functions does not mean all that happens to be enabled. */
	s->only_named = probes_have_glob(&s->probes) ||
			(s->probes.nr && (settings_filter(s) || r->inside));
	if (r->inside)
		parse_inside(s, r->inside);
	if (s->own_pid && !r->command)
		die("'-p command' needs a command: put one after --");
	if (!r->interval_ns && r->duration_ns)
		r->interval_ns = fmin(fmax(r->duration_ns / INTERVALS, 50e6), NSEC_PER_SEC);
	if (!r->interval_ns)
		r->interval_ns = NSEC_PER_SEC / 4;
}

/* A command may load the driver, so with one the regions need not exist yet. */
static void choose_regions(struct record *r)
{
	struct settings *s = &r->settings;
	bool any = s->probes.nr || (!s->glob && (s->tasks || s->vm));
	struct profile *p = kernel_snapshot();

	settings_check_features(s, p);
	if (settings_filter(s) && !s->probes.nr && !profile_count(p, ROW_REGION))
		die("there are no regions to filter: load a driver with some, or use --attach");
	for (struct row *row = p->rows; row != rows_end(p); row++)
		any |= row->kind == ROW_REGION && settings_cover(row, s);
	if (!any && !s->glob && profile_count(p, ROW_REGION))
		s->glob = "*";
	else if (!any && !r->command && s->glob)
		die("no region matches '%s'; see 'kpmc list'%s", s->glob, kernel_copies_hint());
	else if (!any && !r->command)
		die("there are no regions: load a driver with some, or use --attach or --tasks%s",
		    kernel_copies_hint());
	else if (!any && kernel_other_copies())
		note("no region matches yet; the command may load some%s", kernel_copies_hint());
	profile_free(p);
}

/* A probe may be disarmed for a while only, and a row's warnings go when its module does. */
static void keep_warnings(struct record *r)
{
	json_t *warning;
	size_t i;

	json_array_foreach(json_object_get(r->last->json, "warnings"), i, warning)
		if (notes_is_of_row(json_string_value(warning)))
			save_set(r->warnings, json_string_value(warning), json_true());
}

static void start_recording(struct record *r)
{
	char *command = NULL;

	r->last = kernel_snapshot();
	r->recording = recording_new(r->last);
	for (char **word = r->command; word && *word; word++)
		append(&command, "%s%s", command ? " " : "", *word);
	save_set(r->recording->json, "kind", json_string("recording"));
	save_set(r->recording->json, "origin", save_origin());
	save_set(r->recording->json, "recording",
		 json_pack("{so,so,sn,sO*}", "glob", save_text(r->settings.glob),
			   "command", save_text(command), "cut_short",
			   "skipped", r->settings.probes.skipped));
	free(command);
	r->warnings = must(json_object());
	keep_warnings(r);
	notes_print(r->recording, notes_skipped);
}

/* Whether the recording is of latency regions alone, which no event list or read method affects. */
static bool only_latencies(const struct record *r, const struct profile *next)
{
	const struct profile *p = r->recording;

	for (struct row *row = p->rows; row != rows_end(p); row++)
		if (!row->latency)
			return false;
	for (struct row *row = next->rows; row != rows_end(next); row++)
		if (!row->latency && settings_cover(row, &r->settings))
			return false;
	return profile_has_latencies(next);
}

/* Returns false if the recording cannot go on. */
static bool add_interval(struct record *r)
{
	struct profile *next = kernel_try_snapshot(&r->cut_short), *interval;

	if (next && !(only_latencies(r, next) && interval_same_boot(r->last, next)))
		r->cut_short = xstrdup(interval_mismatch(r->last, next));
	if (r->cut_short) {
		profile_free(next);
		return false;
	}
	if (r->recording->nr_intervals == MAX_INTERVALS)
		recording_halve(r->recording);
	interval = interval_between(r->last, next);
	recording_add(r->recording, interval, settings_cover, &r->settings);
	if (r->recording->nr_intervals == MAX_INTERVALS)
		r->interval_ns *= 2;
	profile_free(interval);
	profile_free(r->last);
	r->last = next;
	keep_warnings(r);
	return true;
}

static enum wake record_intervals(struct record *r)
{
	s64 next = now_ns(), end = r->duration_ns ? next + r->duration_ns : LLONG_MAX;
	enum wake wake;

	do {
		/* If snapshots are slower than the interval, do not try to catch up. */
		next += r->interval_ns;
		if (next < now_ns())
			next = now_ns() + r->interval_ns;
		if (next > end - r->interval_ns / 2)
			next = end;
		wake = child_wait(&r->child, next);
	} while (add_interval(r) && wake == WAKE_DEADLINE && next != end);
	return wake;
}

/* That the command's process exits is no news. */
static bool is_expected(const struct record *r, const char *warning)
{
	char *text = xasprintf(": its filter's process %lld has exited", r->settings.filter.pid);
	bool expected = r->settings.own_pid && strstr(warning, text);

	free(text);
	return expected;
}

/* Those of the last snapshot, and all that keep_warnings() saw. */
static json_t *all_warnings(const struct record *r)
{
	json_t *all = json_array(), *item;
	const char *text;
	size_t i;

	json_array_foreach(json_object_get(r->last->json, "warnings"), i, item)
		if (!notes_is_of_row(json_string_value(item)))
			save_push(all, json_incref(item));
	json_object_foreach(r->warnings, text, item)
		if (!is_expected(r, text))
			save_push(all, save_text(text));
	return all;
}

/* Take the counters' state from the last snapshot: at the first they may have been idle. */
static void describe_end(struct record *r)
{
	json_t *json = r->recording->json, *types = json_object_get(r->last->json, "core_types");

	if (types)
		json_object_set(json, "core_types", types);
	save_set(json, "warnings", all_warnings(r));
	save_set(json_object_get(json, "recording"), "cut_short", save_text(r->cut_short));
}

static void summarize(const struct record *r, const char *output)
{
	const struct profile *p = r->recording;
	size_t busy = 0, regions = 0, unfiltered = 0;

	for (struct row *row = p->rows; row != rows_end(p); row++) {
		regions += row->kind == ROW_REGION && !row->total;
		busy += row->kind == ROW_REGION && !row->total && row->calls;
		unfiltered += !row->parent && settings_miss_filter(&r->settings, row);
	}
	notes_print(p, notes_row_warnings);
	notes_print(p, drops_warn);
	if (unfiltered)
		note("warning: %zu of the regions came after the start, and had no filter",
		     unfiltered);
	if (r->cut_short)
		note("the recording ended early: %s", r->cut_short);
	note("wrote %s: %.2f s, %zu interval%s, %zu of %zu regions had calls", output,
	     profile_seconds(p), p->nr_intervals, p->nr_intervals == 1 ? "" : "s",
	     busy, regions);
	if (p->nr_intervals < MIN_UNITS)
		note("'kpmc diff' needs %d intervals or more: record for longer, or lower -I",
		     MIN_UNITS);
}

/* As perf does, keep the last default recording. */
static void keep_previous(void)
{
	if (access(DEFAULT_FILE, F_OK))
		return;
	unlink(DEFAULT_FILE ".old");
	if (link(DEFAULT_FILE, DEFAULT_FILE ".old"))
		rename(DEFAULT_FILE, DEFAULT_FILE ".old");
}

static int run(int argc, char **argv)
{
	struct record r = {};
	const char *output;
	enum wake wake;
	bool failed;

	parse_arguments(&r, argc, argv);
	output = r.output ?: DEFAULT_FILE;
	child_block_signals();
	choose_regions(&r);
	output_check(output);
	if (r.command)
		child_prepare(&r.child, r.command);
	if (r.settings.own_pid)
		r.settings.filter.pid = r.child.pid;
	settings_apply(&r.settings);
	start_recording(&r);
	if (r.command)
		child_release(&r.child, r.command);
	else if (!r.duration_ns)
		note("recording; press Ctrl-C to stop");

	wake = record_intervals(&r);
	failed = !settings_restore() || r.cut_short;
	child_stop(&r.child);
	describe_end(&r);
	instances_order(r.recording);
	if (!r.output)
		keep_previous();
	save_to(output, r.recording);
	summarize(&r, output);
	if (wake == WAKE_EXIT && r.child.status)
		note("%s exited with status %d", r.command[0], r.child.status);

	profile_free(r.recording);
	profile_free(r.last);
	free(r.cut_short);
	free(r.settings.events);
	json_decref(r.warnings);
	probes_free(&r.settings.probes);
	filter_free(&r.settings.filter);
	return wake == WAKE_EXIT && r.child.status ? r.child.status : failed;
}

const struct command record_command = {
	"record", "record regions, functions, tasks or a VM in intervals", usage, options, run,
};
