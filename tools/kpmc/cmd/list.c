// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "cmd/command.h"
#include "format/drops.h"
#include "format/notes.h"
#include "format/table.h"
#include "system/events.h"
#include "system/kernel.h"
#include "system/perf.h"
#include "system/pmu.h"

enum { OPT_NAMES = LONG_ONLY };

static const char usage[] =
	" [OPTIONS] [regions|benchmarks|copies|events] [GLOB]\n\n"
	"Lists one kind of thing, or all four. The CPU vendor's many events are listed\n"
	"only with 'events' or a GLOB. Any event that is listed works in -e. The copies\n"
	"are the modules that carry a private copy of kpmc.\n\n"
	"      --names        print only the names, one on each line\n"
	"      --copy MODULE  use the private copy of kpmc in MODULE\n";

static const struct option options[] = {
	{ "names", no_argument, NULL, OPT_NAMES },
	COPY_OPTION,
	{}
};

struct listing {
	const char *glob;
	bool vendor, names;
	struct profile *profile;
	struct table table;
	size_t shown, vendor_events;
};

static void list_regions(struct listing *l)
{
	struct table *t = &l->table;
	const char *previous = NULL;

	table_column(t, true, "region");
	table_column(t, true, "state");
	table_column(t, false, "sample");
	table_column(t, false, "calls");
	for (struct row *r = l->profile->rows; r != rows_end(l->profile); r++) {
		if (l->names && same(r->name, previous))
			continue;
		previous = r->name;
		table_line(t, r);
		table_take(t, l->names ? xstrdup(r->name) : row_label(r));
		table_text(t, r->enabled ? "enabled" : "disabled");
		table_count(t, r->sample);
		table_count(t, r->calls);
	}
}

static void list_benchmarks(struct listing *l)
{
	struct table *t = &l->table;

	table_column(t, true, "benchmark");
	table_column(t, true, "state");
	for (struct bench *b = l->profile->benches; b != benches_end(l->profile); b++) {
		if (b->cpus > 1)
			continue;
		table_line(t, b);
		table_text(t, b->name);
		table_text(t, b->state);
	}
}

static void list_copies(struct listing *l)
{
	struct table *t = &l->table;
	const char *module;

	table_column(t, true, "private copy");
	table_column(t, true, "state");
	for (size_t i = 0; (module = kernel_copy_at(i)); i++) {
		if (!glob_matches(l->glob, module))
			continue;
		table_line(t, NULL);
		table_text(t, module);
		table_take(t, same(module, kernel_copy()) ? xstrdup("in use") :
			      xasprintf("use --copy %s", module));
	}
}

static void add_event(struct listing *l, const char *name, const char *description)
{
	if (fnmatch(l->glob, name, FNM_CASEFOLD))
		return;
	table_line(&l->table, NULL);
	table_text(&l->table, name);
	table_text(&l->table, description);
}

static void add_vendor_event(const char *name, const char *description, void *data)
{
	struct listing *l = data;

	if (l->vendor)
		add_event(l, name, description);
	else
		l->vendor_events++;
}

static void list_events(struct listing *l)
{
	struct generic_event event;

	table_column(&l->table, true, "event");
	table_column(&l->table, true, "description");
	add_event(l, "time", "nanoseconds; needs no PMU");
	for (size_t i = 0; events_generic(i, &event); i++) {
		int error = pmu_probe(event.type, event.config);

		if (!error)
			add_event(l, event.name, "generic");
		else if (error == -EACCES || error == -EPERM)
			add_event(l, event.name, "generic; run as root to see if this CPU has it");
	}
	events_list_vendor(add_vendor_event, l);
}

static const struct kind {
	const char *name;
	void (*fill)(struct listing *l);
	bool needs_module;
} kinds[] = {
	{ "regions", list_regions, true },
	{ "benchmarks", list_benchmarks, true },
	{ "copies", list_copies, false },
	{ "events", list_events, false },
};

static void show_kind(struct listing *l, const struct kind *kind)
{
	kind->fill(l);
	if (l->names) {
		for (size_t i = 0; i < l->table.nr_lines; i++)
			puts(l->table.lines[i].cells[0].text);
	} else if (l->table.nr_lines) {
		if (l->shown)
			putchar('\n');
		table_print(stdout, &l->table);
	}
	l->shown += l->table.nr_lines;
	table_free(&l->table);
}

static int run(int argc, char **argv)
{
	const struct kind *only = NULL;
	struct listing l = {};
	char *error = NULL;
	const char *hint;

	while (command_option(argc, argv) != -1)
		l.names = true;
	for (size_t i = 0; i < ARRAY_SIZE(kinds) && !only; i++)
		if (optind < argc && same(argv[optind], kinds[i].name))
			only = &kinds[i];
	optind += !!only;
	command_arguments(argc, argv, 0, 1);
	l.glob = optind < argc ? argv[optind] : "*";
	l.vendor = only || optind < argc;

	if (!only)
		l.profile = kernel_try_snapshot(&error);
	else if (only->needs_module)
		l.profile = kernel_snapshot();
	if (only && only->fill == list_benchmarks && optind < argc)
		kernel_need_feature(l.profile, "bench", "a benchmark");
	if (l.profile)
		profile_select(l.profile, l.glob);
	for (const struct kind *k = kinds; k < kinds + ARRAY_SIZE(kinds); k++) {
		/* A script that reads all names expects only those that it can measure. */
		if (!only && l.names && k->fill == list_copies)
			continue;
		if ((!only || k == only) && (l.profile || !k->needs_module))
			show_kind(&l, k);
	}
	hint = !only || only->fill == list_regions ? kernel_copies_hint() : "";

	if (l.vendor_events && !l.names)
		printf("\n'kpmc list events' adds the %zu that this CPU's vendor defines.\n",
		       l.vendor_events);
	if (l.profile && !l.names && (!only || only->fill == list_regions))
		notes_print(l.profile, drops_warn);
	if (only && only->fill == list_events && !l.names && perf_why_no_names())
		note("%s", perf_why_no_names());
	if (error)
		note("no regions or benchmarks: %s", error);
	if (!l.shown && optind < argc)
		die("nothing matches '%s'%s", l.glob, hint);
	if (!l.shown && !l.names)
		note("there are no %s%s", only->name, hint);
	free(error);
	profile_free(l.profile);
	return EXIT_SUCCESS;
}

const struct command list_command = {
	"list", "list regions, benchmarks, private copies and the events of this CPU",
	usage, options, run,
};
