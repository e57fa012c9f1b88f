// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "cmd/command.h"
#include "format/notes.h"
#include "format/text.h"
#include "model/interval.h"
#include "model/load.h"
#include "model/save.h"
#include "stats/compare.h"
#include "system/events.h"
#include "system/output.h"

/* The exit status. Any error is GATE_INVALID, so that a script cannot take it for a verdict. */
enum gate { GATE_PASS, GATE_REGRESSION, GATE_INCONCLUSIVE, GATE_INVALID };

static const char * const gate_names[] = { "pass", "regression", "inconclusive", "invalid" };

enum { OPT_MARGIN = LONG_ONLY, OPT_FORCE };

static const char usage[] =
	" [OPTIONS] OLD NEW [GLOB]\n\n"
	"OLD and NEW are recordings, benchmark results or snapshots.\n"
	"GLOB selects regions and benchmarks.\n\n"
	"  -e, --events LIST        compare only these events\n"
	"      --margin PERCENT     smaller changes are equivalent (1)\n"
	"  -t, --threshold PERCENT  be a gate with this margin. The exit status is\n"
	"                           0 pass, 1 regression, 2 inconclusive, 3 invalid\n"
	"      --force              gate on files from different CPUs, read methods or filters\n"
	"  -f, --format FORMAT      table (the default) or json\n"
	"  -o, --output FILE        replace FILE atomically; the default is standard output\n";

static const struct option options[] = {
	{ "events", required_argument, NULL, 'e' },
	{ "margin", required_argument, NULL, OPT_MARGIN },
	{ "threshold", required_argument, NULL, 't' },
	{ "force", no_argument, NULL, OPT_FORCE },
	{ "format", required_argument, NULL, 'f' },
	{ "output", required_argument, NULL, 'o' },
	{}
};

struct diff {
	struct profile *old, *new;
	struct comparisons all;
	const char *output;
	bool is_gate, force, json;
	json_t *warnings;
	bool unlike;		/* the files were not measured alike */
	enum gate gate;
	char *reason;		/* for @gate */
};

static void select_event(const char *event, void *events)
{
	save_set(events, event, json_true());
}

static void select_events(struct diff *d, const char *list)
{
	if (!d->all.events)
		d->all.events = must(json_object());
	events_split(list, select_event, d->all.events);
}

static void parse_options(struct diff *d, int argc, char **argv)
{
	bool has_margin = false;
	int option;

	while ((option = command_option(argc, argv)) != -1) {
		switch (option) {
		case 'e':
			select_events(d, optarg);
			break;
		case OPT_MARGIN:
			has_margin = true;
			d->all.margin = parse_number("--margin", optarg, "%", 0, 1000);
			break;
		case 't':
			d->is_gate = true;
			d->all.margin = parse_number("--threshold", optarg, "%", 0, 1000);
			break;
		case OPT_FORCE:
			d->force = true;
			break;
		case 'f':
			d->json = same(optarg, "json");
			if (!d->json && !same(optarg, "table"))
				die("'%s' is not a format of diff: use table or json", optarg);
			break;
		case 'o':
			d->output = optarg;
			break;
		}
	}
	if (has_margin && d->is_gate)
		die("--threshold is the gate's margin; leave out --margin");
	command_arguments(argc, argv, 2, 3);
}

static bool flag_difference(struct diff *d, const char *what, const char *old, const char *new)
{
	char *text;

	if (!old || !new || same(old, new))
		return false;
	text = xasprintf("different %s: %s has '%s', %s has '%s'",
			 what, d->old->path, old, d->new->path, new);
	save_push(d->warnings, save_text(text));
	free(text);
	return true;
}

static bool flag_text(struct diff *d, const char *what, const char *section, const char *key)
{
	return flag_difference(d, what, profile_text(d->old, section, key),
			       profile_text(d->new, section, key));
}

static bool flag_core_types(struct diff *d)
{
	const struct profile *files[] = { d->old, d->new };
	char *names[2] = {};
	json_t *type;
	bool differ;
	size_t i;

	for (int f = 0; f < 2; f++)
		json_array_foreach(json_object_get(files[f]->json, "core_types"), i, type)
			append(&names[f], "%s%s", i ? "," : "",
			       json_string_value(json_object_get(type, "name")) ?: "?");
	differ = flag_difference(d, "core types", names[0], names[1]);
	free(names[0]);
	free(names[1]);
	return differ;
}

static void flag_differences(struct diff *d)
{
	char *old = profile_event_list(d->old), *new = profile_event_list(d->new);

	d->unlike = flag_text(d, "CPUs", "machine", "cpu");
	d->unlike |= flag_text(d, "architectures", "machine", "arch");
	d->unlike |= flag_core_types(d);
	d->unlike |= flag_text(d, "read methods", NULL, "read");
	/* The same names can stand for other encodings. */
	if (!flag_difference(d, "event lists", old, new))
		d->unlike |= flag_text(d, "event lists", NULL, "event_list");
	free(old);
	free(new);
}

/* One warning stands for all the rows, since an option of "record" filters them all. */
static void flag_filters(struct diff *d)
{
	const struct row *first = NULL;
	char *what, *old, *new;
	size_t nr = 0;

	for (struct row *r = d->old->rows; r != rows_end(d->old); r++) {
		const struct row *other = profile_find(d->new, r);

		if (!other || !(r->calls || other->calls) ||
		    filter_alike(&r->filter, &other->filter))
			continue;
		first = first ?: r;
		nr++;
	}
	if (!first)
		return;
	what = xasprintf("filters for %s", first->name);
	if (nr > 1)
		append(&what, " and %zu more", nr - 1);
	old = filter_text(&first->filter);
	new = filter_text(&profile_find(d->new, first)->filter);
	d->unlike |= flag_difference(d, what, old ?: "none", new ?: "none");
	free(what);
	free(old);
	free(new);
}

static void compare(struct diff *d, const char *glob)
{
	struct profile *since = NULL;

	/* A later snapshot of the same records includes the earlier one, which would dilute it. */
	if (!d->old->is_recording && !d->new->is_recording && interval_same_boot(d->old, d->new))
		since = interval_between(d->old, d->new);
	if (glob) {
		profile_select(d->old, glob);
		profile_select(d->new, glob);
	}
	compare_regions(&d->all, d->old, d->new, since);
	compare_benches(&d->all, d->old, d->new);
	profile_free(since);
	verdict_decide(&d->all);
}

static void check_events(const struct diff *d)
{
	const char *event;
	json_t *unused;

	json_object_foreach(d->all.events, event, unused) {
		bool found = false;

		for (struct comparison *c = d->all.list; c != list_end(&d->all); c++)
			found |= same(c->event, event);
		if (!found)
			die("invalid: '%s' was not measured in %s or %s",
			    event, d->old->path, d->new->path);
	}
}

/* Keep the worst outcome so far, and the first reason that was given for it. */
static void raise_gate(struct diff *d, enum gate to, const struct comparison *c, const char *why)
{
	static const int gravity[] = {
		[GATE_INCONCLUSIVE] = 1, [GATE_REGRESSION] = 2, [GATE_INVALID] = 3,
	};

	if (gravity[to] <= gravity[d->gate])
		return;
	d->gate = to;
	free(d->reason);
	d->reason = c ? xasprintf("%s, %s: %s", c->name, c->event, why) : xstrdup(why);
}

static void decide_gate(struct diff *d)
{
	bool compared = false;

	if (d->unlike && !d->force)
		raise_gate(d, GATE_INVALID, NULL, "the files were not measured alike; see --force");
	for (struct comparison *c = d->all.list; c != list_end(&d->all); c++) {
		/* Work that only moves between a function and its callees is no regression. */
		if (c->verdict == VERDICT_ADDED || c->is_self)
			continue;
		compared = true;
		if (c->verdict == VERDICT_UNMEASURED)
			raise_gate(d, GATE_INVALID, c, c->remark);
		else if (c->verdict == VERDICT_SLOWER)
			raise_gate(d, GATE_REGRESSION, NULL, NULL);
		else if (!c->within_margin)
			raise_gate(d, GATE_INCONCLUSIVE, c, c->remark);
	}
	if (!compared)
		raise_gate(d, GATE_INVALID, NULL, "the files have nothing in common");
}

static void print_uncalled(FILE *out, const struct diff *d)
{
	json_t *notes = must(json_array());

	notes_uncalled(notes, d->old, d->new);
	if (json_array_size(notes)) {
		fputs("# ", out);
		text_put(out, json_string_value(json_array_get(notes, 0)));
		fputc('\n', out);
	}
	json_decref(notes);
}

static void print_table(FILE *out, const struct diff *d)
{
	json_t *warning;
	size_t i;

	json_array_foreach(d->warnings, i, warning) {
		fputs("warning: ", out);
		text_put(out, json_string_value(warning));
		fputs(i + 1 < json_array_size(d->warnings) ? "\n" : "\n\n", out);
	}
	print_uncalled(out, d);
	verdict_print(out, &d->all);
	if (!d->is_gate)
		return;
	fprintf(out, "gate: %s", gate_names[d->gate]);
	if (d->reason) {
		fputs(": ", out);
		text_put(out, d->reason);
	}
	fputc('\n', out);
}

static void print_json(FILE *out, const struct diff *d)
{
	save_json(out, json_pack("{si,ss,sf,sO,ss?,ss?,so}", "format", FILE_FORMAT, "kind", "diff",
				 "margin", d->all.margin, "warnings", d->warnings,
				 "gate", d->is_gate ? gate_names[d->gate] : NULL,
				 "reason", d->reason, "comparisons", verdict_json(&d->all)),
		  JSON_INDENT(2));
}

static int run(int argc, char **argv)
{
	struct diff d = { .all.margin = DIFF_MARGIN };
	const char *glob;
	struct output out;

	failure_status = GATE_INVALID;
	parse_options(&d, argc, argv);
	output_spare(d.output, argv[optind]);
	output_spare(d.output, argv[optind + 1]);
	d.old = load(argv[optind]);
	d.new = load(argv[optind + 1]);
	glob = argv[optind + 2];
	d.warnings = must(json_array());
	flag_differences(&d);
	compare(&d, glob);
	flag_filters(&d);
	check_events(&d);
	if (!d.all.nr)
		die("nothing to compare: %s and %s have no calls or rounds of '%s'",
		    d.old->path, d.new->path, glob ?: "*");
	if (d.is_gate)
		decide_gate(&d);

	(d.json ? print_json : print_table)(output_open(&out, d.output), &d);
	output_commit(&out);
	compare_free(&d.all);
	json_decref(d.warnings);
	free(d.reason);
	profile_free(d.old);
	profile_free(d.new);
	return d.gate;
}

const struct command diff_command = {
	"diff", "judge the change between two measurements", usage, options, run,
};
