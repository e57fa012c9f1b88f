// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cmd/command.h"
#include "format/drops.h"
#include "format/notes.h"
#include "model/interval.h"
#include "stats/stats.h"
#include "system/callees.h"
#include "system/checkpoint.h"
#include "system/child.h"
#include "system/events.h"
#include "system/hold.h"
#include "system/output.h"
#include "system/recorder.h"
#include "system/session.h"

/* By default a recording of known length has this many intervals, each 0.05 s to 1 s. */
#define INTERVALS	40

/* How many of each row's slowest calls are kept. */
#define DEFAULT_SLOWEST	5
#define MAX_SLOWEST	100

/* The time between checkpoints, and how much longer one may wait for an interval to end. */
#define CHECKPOINT_NS	NSEC_PER_SEC
#define SLACK_NS	(NSEC_PER_SEC / 20)
/* What the file may lack if record is killed. It warns if it cannot keep to that. */
#define MAX_LOSS_NS	(2 * NSEC_PER_SEC)

enum {
	OPT_TASKS = LONG_ONLY, OPT_VM, OPT_FOLLOW, OPT_INSIDE, OPT_FORCE, OPT_CALLEES, OPT_DEPTH,
	OPT_LEARN, OPT_SLOWEST,
};

static const char usage[] =
	" [OPTIONS] [GLOB] [-- COMMAND...]\n\n"
	"Enables the regions that match GLOB and records them into a file, for 'kpmc\n"
	"report' and 'kpmc diff'. Without GLOB, it records the regions that are enabled.\n"
	"It stops when COMMAND exits, after -d, or on Ctrl-C, and then undoes its probes\n"
	"and settings. The file is saved every second. -e, -a, -p and -C may be repeated.\n\n"
	"    kpmc record --callees vfs_write -d 10\n\n"
	"  -e, --events LIST       count these events; see 'kpmc list events'\n"
	"  -d, --duration SECONDS  stop after this long\n"
	"  -I, --interval MS       save totals for every MS milliseconds, for 'kpmc diff'\n"
	"                          (default: 1/40 of -d, from 50 to 1000; else 250)\n"
	"  -o, --output FILE       write to FILE (default: " DEFAULT_FILE "); with '-',\n"
	"                          COMMAND's output goes to standard error\n"
	"  -a, --attach FUNCTION   measure [MODULE:]FUNCTION, or a glob such as 'veth:*'\n"
	"      --callees FUNCTION  measure [MODULE:]FUNCTION and all that it calls\n"
	"      --depth N           with --callees, go only N levels down (1 to 32)\n"
	"      --learn CALLS       with --callees, watch this many calls to find them\n"
	"  -p, --pid LIST          measure only these processes; PID+ adds its new\n"
	"                          descendants, and 'command' means COMMAND and its own\n"
	"  -C, --cpus LIST         measure only on these CPUs, such as 0-3,8\n"
	"      --inside NAME       measure only inside MODULE/REGION or [MODULE:]FUNCTION\n"
	"  -s, --sample N          measure one call in N\n"
	"      --slowest N         keep each row's N slowest calls and N longest waits\n"
	"                          (default: 5)\n"
	"      --follow            keep calls that sleep, even where 'follow' is off\n"
	"      --tasks             also count events for each task\n"
	"      --vm PID            also count events in this KVM guest\n"
	"      --force             change settings even if that resets existing counts\n"
	"      --copy MODULE       use the private copy of kpmc in MODULE\n";

static const struct option options[] = {
	{ "events", required_argument, NULL, 'e' },
	{ "duration", required_argument, NULL, 'd' },
	{ "interval", required_argument, NULL, 'I' },
	{ "output", required_argument, NULL, 'o' },
	{ "attach", required_argument, NULL, 'a' },
	{ "callees", required_argument, NULL, OPT_CALLEES },
	{ "depth", required_argument, NULL, OPT_DEPTH },
	{ "learn", required_argument, NULL, OPT_LEARN },
	{ "pid", required_argument, NULL, 'p' },
	{ "cpus", required_argument, NULL, 'C' },
	{ "inside", required_argument, NULL, OPT_INSIDE },
	{ "sample", required_argument, NULL, 's' },
	{ "slowest", required_argument, NULL, OPT_SLOWEST },
	{ "tasks", no_argument, NULL, OPT_TASKS },
	{ "vm", required_argument, NULL, OPT_VM },
	{ "follow", no_argument, NULL, OPT_FOLLOW },
	{ "force", no_argument, NULL, OPT_FORCE },
	COPY_OPTION,
	{}
};

struct record {
	struct settings settings;
	const char *output, *inside;
	char **command;
	s64 duration_ns, interval_ns;
	struct child child;
	struct recorder recorder;
	s64 saved_ns;			/* when the last checkpoint's snapshot was taken */
	bool warned_of_delay;
	bool for_diff;			/* -o or -I was given, as for a comparison */
};

/* Each word of @list is PID, PID+ or "command". */
static void parse_pids(struct settings *s, const char *list)
{
	char *copy = xstrdup(list), *rest = copy, *word;

	while ((word = strsep(&rest, ","))) {
		char *plus = strrchr(word, '+');
		bool descendants = plus && !plus[1];

		if (descendants)
			*plus = '\0';
		if (same(word, "command"))
			s->own_pid = true;
		else
			filter_add_pid(&s->filter, parse_integer("-p", word, 1, INT_MAX),
				       descendants);
	}
	free(copy);
}

static bool is_number(const char *word)
{
	return *word && !word[strspn(word, "0123456789")];
}

static void parse_option(struct record *r, int option)
{
	struct settings *s = &r->settings;
	char *events;

	if (option != 'e' && option != 'a' && option != 'p' && option != 'C')
		command_once(option);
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
		r->for_diff = true;
		break;
	case 'o':
		r->output = optarg;
		r->for_diff = true;
		break;
	case 'a':
		probes_add(&s->probes, optarg);
		break;
	case OPT_CALLEES:
		if (strpbrk(optarg, "*?["))
			die("--callees takes one function, not the glob '%s'", optarg);
		s->callees.spec = optarg;
		probes_add(&s->probes, optarg);
		break;
	case OPT_DEPTH:
		s->callees.depth = parse_integer("--depth", optarg, 1, MAX_CALLEE_DEPTH);
		break;
	case OPT_LEARN:
		s->callees.learn = parse_integer("--learn", optarg, 1, INT_MAX);
		break;
	case 'p':
		parse_pids(s, optarg);
		break;
	case 'C':
		filter_add_cpus(&s->filter, "-C", optarg);
		break;
	case OPT_INSIDE:
		r->inside = optarg;
		break;
	case 's':
		s->sample = parse_integer("-s", optarg, 1, INT_MAX);
		break;
	case OPT_SLOWEST:
		s->slowest = parse_integer("--slowest", optarg, 0, MAX_SLOWEST);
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
	name = without_probe_prefix(name);
	if (strchr(name, '/')) {
		s->filter.inside = xstrdup(name);
		return;
	}
	s->inside = name;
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
	while ((option = command_option(own, argv)) != -1) {
		parse_option(r, option);
		/* '-p $(pidof NAME)' gives several words. No region's name is a number. */
		while (option == 'p' && optind < own && is_number(argv[optind]))
			parse_pids(s, argv[optind++]);
	}
	if (own - optind > 1)
		die("unexpected argument '%s': quote the GLOB, and put -- before a command",
		    argv[optind + 1]);
	s->glob = optind < own ? argv[optind] : NULL;
	if (s->glob)
		kernel_check_word("GLOB", s->glob);
	if (!s->callees.spec && (s->callees.depth || s->callees.learn))
		die("--depth and --learn need --callees FUNCTION");
	/* Whoever globs or filters functions does not mean all that happens to be enabled. */
	s->only_named = s->callees.spec || probes_have_glob(&s->probes) ||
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
static void choose_regions(struct record *r, const struct profile *p)
{
	struct settings *s = &r->settings;
	const char *hint = kernel_copies_hint();
	bool any = s->probes.nr || (!s->glob && (s->tasks || s->vm));

	settings_check_features(s, p);
	if (settings_filter(s) && !s->probes.nr && !r->command && !profile_count(p, ROW_REGION))
		die("there are no regions to filter: load a driver with some, or use --attach");
	for (struct row *row = p->rows; row != rows_end(p); row++)
		any |= row->kind == ROW_REGION && settings_cover(row, s);
	if (any)
		return;
	if (s->glob || !profile_count(p, ROW_REGION)) {
		if (!r->command && s->glob)
			die("no region matches '%s'; see 'kpmc list'%s", s->glob, hint);
		if (!r->command)
			die("there are no regions: load a driver with some, or use %s%s",
			    "--attach or --tasks", hint);
		if (*hint)
			note("no region matches yet; the command may load some%s", hint);
	}
	if (!s->glob)
		s->glob = "*";
}

/* Call @use with the recording as it would be if it ended at the snapshot @p. */
static void with_empty_recording(const struct record *r, const struct profile *p,
				 void (*use)(const struct profile *))
{
	struct profile *empty = recorder_empty(&r->recorder, p);

	use(empty);
	profile_free(empty);
}

static void print_skipped(const struct profile *p)
{
	notes_print(p, notes_skipped);
}

/* Whatever can be refused comes before the first checkpoint moves an earlier recording. */
static void prepare(struct record *r)
{
	struct profile *p = session_open();

	choose_regions(r, p);
	recorder_init(&r->recorder, &r->settings, r->command);
	checkpoint_open(r->output ?: DEFAULT_FILE, !r->output);
	with_empty_recording(r, p, checkpoint_check_room);
	if (r->command)
		child_prepare(&r->child, r->command, r->output && output_is_stdout(r->output));
	if (r->settings.own_pid)
		filter_add_pid(&r->settings.filter, r->child.pid, true);
	settings_apply(&r->settings, &p);
	with_empty_recording(r, p, checkpoint_first);
	with_empty_recording(r, p, print_skipped);
	profile_free(p);
}

/* Take the first snapshot, and let the command run or go on. */
static void start_recording(struct record *r)
{
	bool callees = r->settings.callees.spec, endless = !r->command && !r->duration_ns;

	if (callees) {
		callees_find(&r->settings, &r->child, r->command, r->duration_ns);
		/* A message after the first snapshot could be a call of the root. */
		note("recording%s", endless ? "; press Ctrl-C to stop" : "");
	}
	recorder_find_tracers(&r->recorder);
	recorder_start(&r->recorder);
	if (callees)
		hold_release();
	else if (r->command)
		child_release(&r->child, r->command);
	else if (endless)
		note("recording; press Ctrl-C to stop");
}

static s64 cpu_time_ns(void)
{
	return clock() * (NSEC_PER_SEC / CLOCKS_PER_SEC);
}

/* @read_ns is when the latest snapshot was taken. */
static void save_checkpoint(struct record *r, s64 read_ns)
{
	s64 at_risk;

	checkpoint_save(recorder_result(&r->recorder, false));
	at_risk = now_ns() - r->saved_ns;
	if (at_risk > MAX_LOSS_NS && !r->warned_of_delay) {
		note("warning: saving has fallen behind: a crash could have cost the last %.1f s",
		     (double)at_risk / NSEC_PER_SEC);
		r->warned_of_delay = true;
	}
	r->saved_ns = read_ns;
}

/* When the interval that was to begin at @start should end, if the recording does at @end. */
static s64 interval_end(const struct record *r, s64 start, s64 end)
{
	s64 next = start + r->interval_ns;

	/* If snapshots are slower than the interval, do not try to catch up. */
	if (next < now_ns())
		next = now_ns() + r->interval_ns;
	return next > end - r->interval_ns / 2 ? end : next;
}

/* A snapshot ends each interval. A long interval takes more of them, for the checkpoints. */
static enum wake record_intervals(struct record *r)
{
	s64 start = now_ns(), end = r->duration_ns ? start + r->duration_ns : LLONG_MAX;
	s64 next = interval_end(r, start, end), period = CHECKPOINT_NS;

	r->saved_ns = start;
	for (;;) {
		bool whole = next <= r->saved_ns + period + SLACK_NS;
		enum wake wake = child_wait(&r->child, whole ? next : r->saved_ns + period);
		s64 read_ns = now_ns(), cpu_ns = cpu_time_ns();

		if (!recorder_read(&r->recorder, whole) || wake != WAKE_DEADLINE ||
		    (whole && next == end))
			return wake;
		if (whole && r->recorder.recording->nr_intervals == MAX_INTERVALS)
			r->interval_ns *= 2;
		if (whole)
			next = interval_end(r, next, end);
		if (next <= r->saved_ns + period + SLACK_NS)
			continue;
		save_checkpoint(r, read_ns);
		/* However many rows there are, checkpoints take at most half of a CPU. */
		period = fmax(CHECKPOINT_NS, 2 * (cpu_time_ns() - cpu_ns));
	}
}

static void summarize(const struct record *r, const struct profile *p)
{
	size_t busy = 0, regions = 0;
	const char *glob = r->settings.glob;
	bool matched = !glob;

	for (struct row *row = p->rows; row != rows_end(p); row++) {
		regions += row->kind == ROW_REGION && !row->total;
		busy += row->kind == ROW_REGION && !row->total && row->calls;
		matched = matched || (row->kind == ROW_REGION && row_matches(row, glob));
	}
	notes_print(p, notes_callees);
	if (r->settings.probes.nr && !probes_have_glob(&r->settings.probes))
		notes_print(p, notes_no_calls);
	notes_print(p, notes_tracers);
	notes_print(p, notes_row_warnings);
	notes_print(p, notes_gaps);
	notes_print(p, drops_warn);
	if (!matched)
		note("warning: no region matched '%s'; see 'kpmc list'", glob);
	if (r->recorder.cut_short)
		note("the recording ended early: %s", r->recorder.cut_short);
	note("wrote %s: %.2f s, %zu interval%s, %zu of %zu regions had calls",
	     r->output ?: DEFAULT_FILE, profile_seconds(p), p->nr_intervals,
	     p->nr_intervals == 1 ? "" : "s", busy, regions);
	if (r->for_diff && (matched || busy) && p->nr_intervals < MIN_UNITS)
		note("'kpmc diff' needs %d intervals or more: record for longer, or lower -I",
		     MIN_UNITS);
}

static int run(int argc, char **argv)
{
	const struct profile *result;
	struct record r = { .settings.slowest = DEFAULT_SLOWEST };
	int status;
	bool failed;

	parse_arguments(&r, argc, argv);
	child_block_signals();
	prepare(&r);
	start_recording(&r);
	status = record_intervals(&r) == WAKE_EXIT ? r.child.status : 0;
	recorder_find_tracers(&r.recorder);
	session_close();
	failed = r.recorder.cut_short;
	child_stop(&r.child);
	result = recorder_result(&r.recorder, true);
	checkpoint_last(result);
	summarize(&r, result);
	if (status)
		note("%s exited with status %d", r.command[0], status);
	checkpoint_close(!status && !failed);

	recorder_free(&r.recorder);
	free(r.settings.events);
	free(r.settings.callees.root);
	probes_free(&r.settings.probes);
	filter_free(&r.settings.filter);
	return status ?: failed;
}

const struct command record_command = {
	"record", "record regions, functions, tasks or a VM into a file", usage, options, run,
};
