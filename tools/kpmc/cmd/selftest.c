// SPDX-License-Identifier: GPL-2.0
/* Has the kernel measure known work, and reports how far off the readings are. */
#include <stdlib.h>
#include <string.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "cmd/command.h"
#include "dict.h"
#include "format/table.h"
#include "format/text.h"
#include "model/save.h"
#include "stats/selftest.h"
#include "system/kernel.h"

#define EXIT_ERROR 3

static const char usage[] =
	" [OPTIONS]\n\n"
	"Measures work of a known size, to check the counters and the accuracy that the\n"
	"manual claims. It changes no setting or result. The exit status is 0 if it\n"
	"passed, 1 if it failed, 2 if a check could not be made, and 3 on an error.\n\n"
	"  -f, --format FORMAT  table (the default) or json\n";

static const struct option options[] = { { "format", required_argument, NULL, 'f' }, {} };

static const struct {
	const char *name;
	int status;
	const char *meaning;
} verdicts[] = {
	[SELFTEST_PASSED] = { "passed", 0, "known work reads right with every read method" },
	[SELFTEST_TIME_ONLY] = { "time only", 0, "there is no PMU, so no counter was checked" },
	[SELFTEST_INCOMPLETE] = { "incomplete", 2, "nothing failed, but not all was checked" },
	[SELFTEST_FAILED] = { "failed", 1,
			      "do not trust what is marked FAILED or MISSED; please report it" },
};

#ifdef __x86_64__
static json_t *find_hypervisor(void)
{
	unsigned int eax, ebx, ecx, edx, name[4] = {};

	__cpuid(1, eax, ebx, ecx, edx);
	if (!(ecx & 1U << 31))
		return json_string("none");
	__cpuid(0x40000000, eax, name[0], name[1], name[2]);
	return text_json(*name ? (const char *)name : "unnamed");
}
#else
/* The processor does not tell, but the name that the firmware gives the machine often does. */
static json_t *find_hypervisor(void)
{
	char *machine = read_line("/sys/class/dmi/id/product_name"), *text;
	json_t *json;

	if (!machine)
		machine = read_line("/sys/firmware/devicetree/base/model");
	text = machine ? xasprintf("unknown; the machine is %s", machine) : xstrdup("unknown");
	json = text_json(text);
	free(text);
	free(machine);
	return json;
}
#endif

static const char *text_of(json_t *object, const char *key)
{
	return dict_text(object, key) ?: "?";
}

/* Frees @line. */
static void put_line(char *line)
{
	text_put(stdout, line);
	putchar('\n');
	free(line);
}

static void add_checks(struct table *t, json_t *trial)
{
	json_t *check;
	size_t i;

	json_array_foreach(json_object_get(trial, "checks"), i, check) {
		s64 expected = dict_integer(check, "expected");
		s64 reading = dict_integer(check, "reading");
		bool is_least = json_is_null(json_object_get(check, "allowed"));

		table_line(t, NULL);
		table_text(t, text_of(trial, "read"));
		table_text(t, text_of(check, "event"));
		table_text(t, text_of(check, "name"));
		table_take(t, xasprintf("%s%lld", is_least ? ">= " : "", expected));
		table_count(t, reading);
		table_take(t, is_least ? NULL : xasprintf("%+.0f", (double)reading - expected));
		table_take(t, is_least ? NULL : xasprintf("%lld", dict_integer(check, "allowed")));
		table_text(t, json_is_true(json_object_get(check, "passed")) ? "ok" : "FAILED");
	}
}

/* The trial's result, with the cost of a pair or else with why nothing was measured. */
static void print_result(json_t *trial)
{
	const char *result = text_of(trial, "result"), *event, *separator = "a pair costs";
	char *line = xasprintf("%-11s %s: ", text_of(trial, "read"),
			       same(result, "failed") ? "FAILED" : result);
	json_t *figures;

	if (json_is_string(json_object_get(trial, "cause")))
		append(&line, "%s", text_of(trial, "cause"));
	json_object_foreach(json_object_get(trial, "events"), event, figures) {
		append(&line, "%s %lld %s (floor %lld)", separator, dict_integer(figures, "cost"),
		       same(event, "time") ? "ns" : event, dict_integer(figures, "floor"));
		separator = ",";
	}
	put_line(line);
}

/* The verdict on a claim, and below it what was measured and why that does not count. */
static void print_claim(const char *name, json_t *claim)
{
	const char *result = text_of(claim, "result");
	char *measured = xstrdup(dict_text(claim, "measured"));
	char *rest = measured;

	put_line(xasprintf("%-11s %s: %s", name, same(result, "missed") ? "MISSED" : result,
			   text_of(claim, "promise")));
	while (rest)
		put_line(xasprintf("%-11s measured: %s", "", strsep(&rest, "\n")));
	if (json_is_string(json_object_get(claim, "reason")))
		put_line(xasprintf("%-11s reason: %s", "", text_of(claim, "reason")));
	free(measured);
}

static void print_claims(json_t *type)
{
	const char *name;
	json_t *claim;

	puts("\nThe manual's claims, with the default read method:");
	json_object_foreach(json_object_get(type, "claims"), name, claim)
		print_claim(name, claim);
	if (json_is_true(json_object_get(type, "emulated")))
		puts("These cycles are emulated: every instruction takes equally long.\n"
		     "They check kpmc's arithmetic, and say nothing about a real processor.");
}

static void print_core_type(json_t *type)
{
	static const char * const numbers[] = { "expected", "reading", "error", "allowed" };
	json_t *trials = json_object_get(type, "trials"), *trial;
	struct table t = {};
	size_t i;

	putchar('\n');
	put_line(xasprintf("core type %s, on CPU %lld: %s", text_of(type, "name"),
			   dict_integer(type, "cpu"), text_of(type, "model")));
	table_column(&t, true, "read");
	table_column(&t, true, "event");
	table_column(&t, true, "check");
	for (i = 0; i < ARRAY_SIZE(numbers); i++)
		table_column(&t, false, "%s", numbers[i]);
	table_column(&t, true, "result");

	json_array_foreach(trials, i, trial)
		add_checks(&t, trial);
	if (t.nr_lines)
		table_print(stdout, &t);
	table_free(&t);

	putchar('\n');
	json_array_foreach(trials, i, trial)
		print_result(trial);
	print_claims(type);
}

/* How many claims have each result, on all core types together. */
static void print_claim_counts(json_t *core_types)
{
	unsigned int confirmed = 0, missed = 0, all = 0;
	json_t *type, *claim;
	bool emulated = false;
	const char *name;
	size_t i;

	json_array_foreach(core_types, i, type) {
		emulated |= json_is_true(json_object_get(type, "emulated"));
		json_object_foreach(json_object_get(type, "claims"), name, claim) {
			confirmed += same(text_of(claim, "result"), "confirmed");
			missed += same(text_of(claim, "result"), "missed");
			all++;
		}
	}
	printf("\nclaims:  %u confirmed%s, %u missed, %u not checked\n", confirmed,
	       emulated && confirmed ? " in an emulator" : "", missed, all - confirmed - missed);
}

static void print_report(json_t *report, enum selftest_verdict verdict)
{
	json_t *machine = json_object_get(report, "machine"), *item;
	size_t i;

	put_line(xasprintf("kpmc:        %s", text_of(report, "version")));
	put_line(xasprintf("kernel:      %s %s", text_of(machine, "kernel"),
			   text_of(machine, "arch")));
	put_line(xasprintf("CPU:         %s, %lld online", text_of(machine, "cpu"),
			   dict_integer(machine, "cpus")));
	put_line(xasprintf("hypervisor:  %s", text_of(report, "hypervisor")));
	json_array_foreach(json_object_get(report, "warnings"), i, item)
		put_line(xasprintf("warning:     %s", json_string_value(item) ?: "?"));
	json_array_foreach(json_object_get(report, "core_types"), i, item)
		print_core_type(item);
	print_claim_counts(json_object_get(report, "core_types"));
	printf("verdict: %s: %s\n", verdicts[verdict].name, verdicts[verdict].meaning);
}

/* What a bug report needs to know of the machine. */
static json_t *start_report(void)
{
	struct profile *p = kernel_snapshot();
	json_t *report;

	kernel_need_feature(p, "selftest", "selftest");
	report = must(json_pack("{si,ss,ss,sO?,so,sO?}", "format", FILE_FORMAT, "kind", "selftest",
				"version", KPMC_VERSION,
				"machine", json_object_get(p->json, "machine"),
				"hypervisor", find_hypervisor(),
				"warnings", json_object_get(p->json, "warnings")));
	profile_free(p);
	return report;
}

static enum selftest_verdict run_and_judge(json_t *report)
{
	char *error = kernel_command("selftest"), *path;
	enum selftest_verdict verdict;
	json_t *results, *core_types;
	struct reader rd = {};

	if (error)
		die("the self-test did not run: %s", error);
	path = xasprintf("%s/selftest.json", kernel_folder());
	results = read_json_file(path, &error);
	if (!results)
		die("%s: %s", path, error);

	core_types = field_required(&rd, results, "core_types", JSON_ARRAY);
	verdict = selftest_judge(&rd, core_types);
	if (rd.error)
		die("%s: %s", path, rd.error);
	dict_set(report, "core_types", json_incref(core_types));
	dict_set(report, "verdict", json_string(verdicts[verdict].name));
	json_decref(results);
	free(path);
	return verdict;
}

static int run(int argc, char **argv)
{
	enum selftest_verdict verdict;
	bool as_json = false;
	json_t *report;

	failure_status = EXIT_ERROR;
	while (command_option(argc, argv) != -1) {
		command_once('f');
		as_json = same(optarg, "json");
		if (!as_json && !same(optarg, "table"))
			die("unknown format '%s'; there are table and json", optarg);
	}
	command_arguments(argc, argv, 0, 0);

	report = start_report();
	verdict = run_and_judge(report);
	if (as_json)
		save_json(stdout, json_incref(report), JSON_INDENT(1));
	else
		print_report(report, verdict);
	json_decref(report);
	return verdicts[verdict].status;
}

const struct command selftest_command = {
	"selftest", "check kpmc's accuracy on this machine", usage, options, run,
};
