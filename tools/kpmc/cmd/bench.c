// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cmd/command.h"
#include "dict.h"
#include "format/format.h"
#include "format/text.h"
#include "format/verdicts.h"
#include "model/save.h"
#include "system/child.h"
#include "system/events.h"
#include "system/kernel.h"
#include "system/output.h"

#define BAR_WIDTH	24
#define REFRESH_NS	(NSEC_PER_SEC / 4)

enum { OPT_COMPARE = LONG_ONLY, OPT_MARGIN, OPT_MEAN, OPT_CPUS, OPT_IRQS_OFF, OPT_PREEMPT_OFF };

static const char usage[] =
	" [OPTIONS] GLOB\n\n"
	"Runs the benchmarks that match GLOB; see 'kpmc list benchmarks'.\n\n"
	"  -e, --events LIST     count these events; see 'kpmc list events'\n"
	"  -r, --rounds N        measure each benchmark N times\n"
	"      --mean MS         measure the mean for this many milliseconds\n"
	"  -C, --cpu N           run on this CPU\n"
	"      --cpus N          run on 1 to N CPUs at once\n"
	"      --irqs-off        keep interrupts off during each round\n"
	"      --preempt-off     keep preemption off during each round\n"
	"      --compare         compare each benchmark's variants with its first\n"
	"      --margin PERCENT  with --compare, call smaller changes equivalent\n"
	"                        (default: 2)\n"
	"  -o, --output FILE     save the results, for 'kpmc report' and 'kpmc diff'\n"
	"  -q, --quiet           show no progress bar, so nothing polls during the run\n"
	"      --copy MODULE     use the private copy of kpmc in MODULE\n";

static const struct option options[] = {
	{ "events", required_argument, NULL, 'e' },
	{ "rounds", required_argument, NULL, 'r' },
	{ "mean", required_argument, NULL, OPT_MEAN },
	{ "cpu", required_argument, NULL, 'C' },
	{ "cpus", required_argument, NULL, OPT_CPUS },
	{ "irqs-off", no_argument, NULL, OPT_IRQS_OFF },
	{ "preempt-off", no_argument, NULL, OPT_PREEMPT_OFF },
	{ "compare", no_argument, NULL, OPT_COMPARE },
	{ "margin", required_argument, NULL, OPT_MARGIN },
	{ "output", required_argument, NULL, 'o' },
	{ "quiet", no_argument, NULL, 'q' },
	COPY_OPTION,
	{}
};

struct run {
	const char *glob, *output;
	char *command, *options, *events;
	bool compare, quiet;
	double margin;
	json_t *earlier;	/* each matching benchmark's "run" before this one */
};

static void parse_option(struct run *r, int option)
{
	char *events;

	if (option != 'e')
		command_once(option);
	switch (option) {
	case 'e':
		events = events_resolve(optarg);
		append(&r->events, "%s%s", r->events ? "," : " events=", events);
		free(events);
		break;
	case 'r':
		append(&r->options, " rounds=%lld", parse_integer("-r", optarg, 1, INT_MAX));
		break;
	case OPT_MEAN:
		append(&r->options, " mean=%lld", parse_integer("--mean", optarg, 0, INT_MAX));
		break;
	case 'C':
		append(&r->options, " cpu=%lld", parse_integer("-C", optarg, 0, INT_MAX));
		break;
	case OPT_CPUS:
		append(&r->options, " cpus=%lld", parse_integer("--cpus", optarg, 1, INT_MAX));
		break;
	case OPT_IRQS_OFF:
		append(&r->options, " irqs=off");
		break;
	case OPT_PREEMPT_OFF:
		append(&r->options, " preempt=off");
		break;
	case OPT_COMPARE:
		r->compare = true;
		break;
	case OPT_MARGIN:
		r->margin = parse_number("--margin", optarg, "%", 0, 1000);
		break;
	case 'o':
		r->output = optarg;
		break;
	case 'q':
		r->quiet = true;
		break;
	}
}

static void note_earlier_runs(struct run *r)
{
	struct profile *p = kernel_snapshot();
	bool variants = false;

	kernel_need_feature(p, "bench", "bench");
	profile_select(p, r->glob);
	if (!p->nr_benches)
		die("no benchmark matches '%s'; see 'kpmc list benchmarks'", r->glob);
	r->earlier = json_object();
	for (struct bench *b = p->benches; b != benches_end(p); b++) {
		dict_set(r->earlier, b->name, json_integer(b->run));
		variants |= !!b->variant;
	}
	if (r->compare && !variants)
		die("nothing to compare: no benchmark that matches '%s' has variants", r->glob);
	profile_free(p);
}

/* The snapshot also holds the results of earlier runs. */
static bool is_ours(const struct bench *b, const void *data)
{
	const struct run *r = data;
	json_t *earlier = json_object_get(r->earlier, b->name);

	return earlier && json_integer_value(earlier) != b->run && !same(b->state, "idle");
}

static void show_progress(const struct run *r)
{
	const char *running = "";
	char bar[BAR_WIDTH + 1] = "", *error, *name;
	struct profile *p = kernel_try_snapshot(&error);
	double done = 0;

	if (!p) {
		free(error);
		return;
	}
	for (struct bench *b = p->benches; b != benches_end(p); b++) {
		if (b->cpus > 1 || !is_ours(b, r))
			continue;
		if (!same(b->state, "running")) {
			done++;
		} else if (b->rounds_done && b->rounds_done <= b->rounds_total) {
			done += (double)b->rounds_done / b->rounds_total;
			running = b->group;
		}
	}
	done /= json_object_size(r->earlier);
	memset(bar, '#', done < 1 ? done * BAR_WIDTH : BAR_WIDTH);
	name = text_printable(running);
	fprintf(stderr, "\r[%-*s] %3.0f%% %.44s\033[K", BAR_WIDTH, bar, 100 * done, name);
	free(name);
	profile_free(p);
}

static int open_control(void)
{
	bool by_parameter;
	int fd = kernel_open_control(&by_parameter);

	if (by_parameter)
		die("benchmarks cannot run under lockdown, which closes the control file");
	if (fd < 0)
		die("cannot open the control file: %s; see 'kpmc doctor'", strerror(errno));
	return fd;
}

/* The write blocks until the run ends, so a child makes it. Returns its errno. */
static int run_in_child(const struct run *r)
{
	bool progress = !r->quiet && isatty(STDERR_FILENO);
	int fd = open_control();
	struct child child;
	enum wake wake;

	child_block_signals();
	if (child_fork(&child))
		_exit(dprintf(fd, "%s\n", r->command) < 0 ? errno : 0);
	close(fd);
	do {
		if (progress)
			show_progress(r);
		wake = child_wait(&child, progress ? now_ns() + REFRESH_NS : LLONG_MAX);
	} while (wake == WAKE_DEADLINE);
	if (progress)
		fputs("\r\033[K", stderr);
	child_stop(&child);
	return wake == WAKE_SIGNAL || child.status > 128 ? EINTR : child.status;
}

static struct profile *collect_results(const struct run *r)
{
	struct profile *p = kernel_snapshot();

	profile_select_rows(p, NULL);
	profile_select_benches(p, is_ours, r);
	dict_set(p->json, "kind", json_string("benchmarks"));
	dict_set(p->json, "origin", save_origin());
	dict_set(p->json, "bench", json_pack("{so}", "command", text_json(r->command)));
	return p;
}

static int run(int argc, char **argv)
{
	struct run r = { .margin = VARIANT_MARGIN };
	bool failed = false, any = false;
	struct profile *p;
	int option, error;

	while ((option = command_option(argc, argv)) != -1)
		parse_option(&r, option);
	command_arguments(argc, argv, 1, 1);
	r.glob = argv[optind];
	kernel_check_word("glob", r.glob);
	r.command = xasprintf("bench %s%s%s", r.glob, r.options ?: "", r.events ?: "");
	note_earlier_runs(&r);
	if (r.output)
		output_check(r.output);

	error = run_in_child(&r);
	p = collect_results(&r);
	if (error && error != EINTR && !p->nr_benches)
		die("'%s' was refused: %s", r.command, kernel_refusal(r.command, error));
	for (struct bench *b = p->benches; b != benches_end(p); b++) {
		any |= b->cpus;
		failed |= !b->cpus;
	}
	if (r.output && any)
		output_save(r.output, p);
	if (!same(r.output, "-"))
		format_table(stdout, &(struct view){ .profile = p });
	if (r.compare && !error && !same(r.output, "-")) {
		putchar('\n');
		verdicts_print_variants(stdout, p, r.margin);
	}
	if (error == EINTR)
		note("interrupted");

	profile_free(p);
	json_decref(r.earlier);
	free(r.command);
	free(r.options);
	free(r.events);
	return error == EINTR ? 128 + SIGINT : error || failed || !any;
}

const struct command bench_command = {
	"bench", "run microbenchmarks, and compare their variants", usage, options, run,
};
