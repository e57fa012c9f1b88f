// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cmd/command.h"
#include "dict.h"
#include "format/notes.h"
#include "format/text.h"
#include "model/reader.h"
#include "system/kernel.h"
#include "system/pmu.h"
#include "system/tracers.h"

static const char usage[] =
	" [OPTIONS]\n\n"
	"Checks the module, permissions and hardware counters, and changes nothing.\n"
	"The exit status is 1 if kpmc cannot measure at all, and otherwise 0.\n\n"
	"      --copy MODULE  check the private copy of kpmc in MODULE\n";

static const struct option options[] = {
	{ "restore", no_argument, NULL, LONG_ONLY },	/* for old scripts; it does nothing */
	COPY_OPTION,
	{}
};

enum grade { OK, WARN, FAIL };

static enum grade worst;

static __printf(3, 4) void finding(enum grade grade, const char *topic, const char *fmt, ...)
{
	static const char * const grades[] = { "ok", "warn", "FAIL" };
	char text[1024];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	printf("%-5s %-14s ", grades[grade], topic);
	text_put(stdout, text);
	putchar('\n');
	fflush(stdout);
	if (grade > worst)
		worst = grade;
}

static void remedy(const char *text)
{
	printf("%21sfix: %s\n", "", text);
}

static void obstacle(const char *topic, enum access access)
{
	finding(access == ACCESS_SEVERAL_COPIES ? WARN : FAIL, topic, "%s", kernel_problem(access));
	remedy(kernel_remedy(access));
}

static void check_files(enum access access)
{
	if (access == ACCESS_NO_MODULE || access == ACCESS_NO_COPY ||
	    access == ACCESS_SEVERAL_COPIES)
		obstacle("module", access);
	else if (kernel_copy())
		finding(OK, "module", "the private copy in %s", kernel_copy());
	else if (!getenv("KPMC_DIR"))
		finding(OK, "module", "loaded");
	if (access == ACCESS_OK && kernel_other_copies())
		finding(OK, "copies", "%s (check each with --copy MODULE)", kernel_other_copies());

	if (!kernel_folder())
		obstacle("debugfs", ACCESS_NO_DEBUGFS);
	else if (access == ACCESS_NO_FILES)
		obstacle("debugfs", access);
	else
		finding(OK, "debugfs", "%s", access == ACCESS_OK ? kernel_folder() : "mounted");

	if (access == ACCESS_DENIED)
		obstacle("permissions", access);
}

/* Returns whether commands have to go through the module parameter. */
static bool check_control(void)
{
	bool by_parameter;
	int fd = kernel_open_control(&by_parameter);

	if (fd < 0 && errno == EROFS) {
		finding(WARN, "permissions", "no setting can be changed: %s is mounted read-only",
			by_parameter ? kernel_parameter() : kernel_folder());
		remedy("mount it read-write, as with 'mount -o remount,rw'");
	} else if (fd < 0) {
		finding(WARN, "permissions", "results can be read, but no setting changed: %s",
			strerror(errno));
		remedy(kernel_remedy(ACCESS_DENIED));
	} else {
		finding(OK, "permissions", "results can be read and settings changed");
		close(fd);
	}
	return by_parameter;
}

static void check_lockdown(bool by_parameter)
{
	const char *modes = "/sys/kernel/security/lockdown";

	if (file_says(modes, "[confidentiality]")) {
		finding(WARN, "lockdown", "confidentiality: no counters, probes or benchmarks");
		remedy("boot with lockdown=integrity, or without lockdown");
	} else if (by_parameter || file_says(modes, "[integrity]")) {
		finding(WARN, "lockdown", "on: commands go through %s, and benchmarks cannot run",
			kernel_parameter());
		remedy("sign the modules; for benchmarks, boot without Secure Boot or lockdown=");
	} else {
		finding(OK, "lockdown", "none found");
	}
}

static bool check_pmu(void)
{
	int error = pmu_probe(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);

	if (!error) {
		finding(OK, "PMU", "hardware counters are present");
	} else if (error == -EACCES || error == -EPERM) {
		finding(WARN, "PMU", "unknown: perf_event_open() is not permitted");
		remedy(kernel_remedy(ACCESS_DENIED));
	} else {
		finding(WARN, "PMU", "no hardware counters, so only time can be measured");
		remedy("in a VM, expose the PMU (QEMU: -cpu host); else enable its driver");
	}
	return !error;
}

static void check_free_counters(const char *name, int cpu)
{
	int free_counters = pmu_free_counters(cpu);

	if (free_counters < 0) {
		finding(WARN, "free counters", "unknown on CPU %d: %s", cpu,
			strerror(-free_counters));
		return;
	}
	finding(free_counters ? OK : WARN, "free counters", "%d on CPU %d%s%s",
		free_counters, cpu, name ? " of " : "", name ?: "");
	if (free_counters)
		return;
	remedy(file_says("/proc/sys/kernel/nmi_watchdog", "1") ?
	       "count fewer events, stop other perf users, or run 'sysctl kernel.nmi_watchdog=0'" :
	       "count fewer events, or stop other perf users");
}

static const char *text_of(json_t *object, const char *key, const char *absent)
{
	return dict_text(object, key) ?: absent;
}

static void show_calibration(json_t *type, const char *topic, const char *key, const char *meaning)
{
	struct reader rd = {};
	char *figures = NULL;
	const char *event;
	json_t *json;

	json_object_foreach(json_object_get(type, "events"), event, json)
		append(&figures, "%s%s %s", figures ? ", " : "", event,
		       figure_count(field_count(&rd, json, key, NONE)).s);
	finding(OK, topic, "%s (%s)", figures ?: "n/a", meaning);
	free(figures);
	free(rd.error);
}

static void check_core_type(json_t *type, bool has_pmu)
{
	const char *name = text_of(type, "name", "?"), *cpus = text_of(type, "cpus", "0");
	const char *state = text_of(type, "state", "?"), *cause = text_of(type, "cause", NULL);
	const char *self_check = text_of(type, "self_check", "not run");

	finding(same(state, "degraded") ? WARN : OK, "core type", "%s, CPUs %s: %s, %s reads%s%s",
		name, cpus, state, text_of(type, "read", "?"), cause ? ": " : "", cause ?: "");
	if (same(self_check, "failed")) {
		finding(WARN, "self-check", "failed: the counters miscount a loop of known length");
		remedy("count 'time' instead; in a VM, check the hypervisor's PMU support");
	} else {
		finding(OK, "self-check", "%s", self_check);
	}
	if (has_pmu)
		check_free_counters(name, atoi(cpus));
	show_calibration(type, "floor", "floor", "what an empty region reads; it is subtracted");
	show_calibration(type, "cost", "cost", "what a measured call pays");
	if (same(state, "idle"))
		printf("%21sThese are measured anew once a region is enabled.\n", "");
}

static void show_features(json_t *features)
{
	char *names = NULL;
	json_t *item;
	size_t i;

	json_array_foreach(features, i, item)
		append(&names, "%s%s", i ? ", " : "", json_string_value(item) ?: "?");
	if (features)
		finding(OK, "features", "%s", names ?: "none: regions only");
	free(names);
}

static void check_snapshot(struct profile *p, bool has_pmu)
{
	size_t i, enabled = 0;
	json_t *item;

	show_features(json_object_get(p->json, "features"));
	json_array_foreach(json_object_get(p->json, "core_types"), i, item)
		check_core_type(item, has_pmu);
	json_array_foreach(json_object_get(p->json, "warnings"), i, item)
		finding(WARN, "kernel", "%s", json_string_value(item) ?: "?");
	for (struct row *r = p->rows; r != rows_end(p); r++)
		enabled += r->kind == ROW_REGION && r->enabled;
	finding(OK, "regions", "%zu, of which %zu enabled", profile_count(p, ROW_REGION), enabled);
}

static void check_tracers(struct profile *p)
{
	json_t *traced = json_object(), *notes = json_array(), *text;
	char *current = tracers_current();
	size_t i;

	if (current) {
		finding(WARN, "other tracers", "%s is on, and its cost counts in what it traces",
			current);
		remedy("write 'nop' to current_tracer in /sys/kernel/tracing, or in the instance");
	}
	if (profile_has_paths(p))
		tracers_find(traced);
	tracers_mark(p, traced);
	notes_tracers(notes, p);
	json_array_foreach(notes, i, text)
		finding(WARN, "other tracers", "%s", json_string_value(text) + strlen("warning: "));
	json_decref(traced);
	json_decref(notes);
	free(current);
}

static int run(int argc, char **argv)
{
	static const char * const conclusions[] = {
		[OK] = "This machine can measure.",
		[WARN] = "This machine can measure, within the limits marked warn.",
		[FAIL] = "This machine cannot measure until the lines marked FAIL are fixed.",
	};
	struct profile *p = NULL;
	char *error = NULL;
	enum access access;
	bool has_pmu;

	while (command_option(argc, argv) != -1)
		;
	command_arguments(argc, argv, 0, 0);
	access = kernel_access();
	check_files(access);
	check_lockdown(access == ACCESS_OK && check_control());
	has_pmu = check_pmu();
	if (access == ACCESS_OK)
		p = kernel_try_snapshot(&error);
	if (error)
		finding(FAIL, "snapshot", "%s", error);
	if (has_pmu && (!p || !p->nr_core_types))
		check_free_counters(NULL, sched_getcpu());
	if (p) {
		check_snapshot(p, has_pmu);
		check_tracers(p);
	}
	printf("\n%s\n", conclusions[worst]);
	free(error);
	profile_free(p);
	return worst == FAIL;
}

const struct command doctor_command = {
	"doctor", "check that this machine can measure, and say how to fix it",
	usage, options, run,
};
