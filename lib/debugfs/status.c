// SPDX-License-Identifier: GPL-2.0
/*
 * The shared counters as the user sees them: two commands, and their state.
 */

#include "core/arch/arch.h"
#include "core/counters/counters.h"
#include "core/regions/floor.h"
#include "core/regions/memory.h"
#include "core/regions/registry.h"
#include "debugfs/writers.h"
#include "feature.h"

/* A direct read takes tens of nanoseconds, and one that traps about a microsecond. */
#define TRAP_NS 500

/* Past this many CPUs or regions, the rest are only counted. */
#define MAX_NAMED 16

struct sink {
	void (*emit)(void *context, const char *text);
	void *context;
	struct kpmc_error line;
};

#define warn(to, ...) do {						\
	struct sink *__sink = (to);					\
									\
	kpmc_fail(&__sink->line, 0, __VA_ARGS__);			\
	__sink->emit(__sink->context, __sink->line.text);		\
} while (0)

static void warn_of_events(struct sink *sink)
{
	const struct kpmc_events *events = kpmc_counters_events();
	unsigned int i;

	if (kpmc_counters_fallback())
		warn(sink, "measuring time only, with no cycles or IPC: %s",
		     kpmc_counters_fallback());

	for (i = 0; i < events->nr; i++) {
		const char *caveat = kpmc_event_caveat(&events->event[i], kpmc_arch_vendor());

		if (caveat)
			warn(sink, "%s: %s", events->event[i].name, caveat);
	}
}

static void warn_of_cpus(struct sink *sink)
{
	unsigned int cpu, failed = 0, read_ns = UINT_MAX;

	for_each_online_cpu(cpu) {
		const struct kpmc_cpu *c = kpmc_counters_cpu(cpu);

		if (c->failure && failed++ < MAX_NAMED)
			warn(sink, "spans are being dropped: %s", c->cause.text);
		if (c->checked && c->read_ns)
			read_ns = min(read_ns, c->read_ns);
	}
	if (failed > MAX_NAMED)
		warn(sink, "spans are being dropped on %u more CPUs", failed - MAX_NAMED);

	if (read_ns == UINT_MAX)
		return;
	if (kpmc_arch_is_guest())
		warn(sink, "a hypervisor is present and may trap counter reads: one takes %u ns",
		     read_ns);
	else if (read_ns >= TRAP_NS && kpmc_counters_method() != KPMC_METHOD_PERF)
		warn(sink, "a counter read takes %u ns: a hypervisor probably traps it", read_ns);
}

static void warn_of_kernel(struct sink *sink)
{
	static const struct {
		bool present;
		const char *name;
	} tools[] = {
		{ IS_ENABLED(CONFIG_KASAN), "KASAN" },
		{ IS_ENABLED(CONFIG_KCSAN), "KCSAN" },
		{ IS_ENABLED(CONFIG_KMSAN), "KMSAN" },
		{ IS_ENABLED(CONFIG_LOCKDEP), "lockdep" },
	};
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(tools); i++)
		if (tools[i].present)
			warn(sink, "this kernel has %s, whose checks are counted with the code",
			     tools[i].name);
}

static void warn_of_regions(struct sink *sink)
{
	const struct kpmc_region *region;
	unsigned int refused = 0;

	kpmc_for_each_region(region) {
		if (region->trouble)
			warn(sink, "%s: %s", region->name, region->trouble);
		if (region->refusal && refused++ < MAX_NAMED)
			warn(sink, "%s is not enabled: %s", region->name, region->refusal);
	}
	if (refused > MAX_NAMED)
		warn(sink, "%u more regions are not enabled for want of memory",
		     refused - MAX_NAMED);
	if (kpmc_registry_lost())
		warn(sink, "%u regions were not registered: out of memory", kpmc_registry_lost());
}

static void kpmc_warnings_list(void (*emit)(void *context, const char *text), void *context)
{
	struct sink sink = { .emit = emit, .context = context };

	warn_of_events(&sink);
	warn_of_cpus(&sink);
	warn_of_kernel(&sink);
	warn_of_regions(&sink);
}

static int run_events(char **argv, struct kpmc_error *error)
{
	return kpmc_counters_set_events(argv[0], error);
}

static int run_read(char **argv, struct kpmc_error *error)
{
	unsigned int i;

	for (i = 0; i < KPMC_NR_METHODS; i++)
		if (!strcasecmp(argv[0], kpmc_method_names[i]))
			return kpmc_counters_set_method(i, error);
	return kpmc_fail(error, -EINVAL, "unknown read method '%.32s'; there are %s", argv[0],
			 "serialized, relaxed and perf");
}

/* The online CPUs of one core type, summed up. */
struct health {
	const char *state;
	const char *cause;
	const char *method;
	const char *self_check;
	const struct kpmc_calibration *calibration;
};

static void examine(struct health *health, const struct kpmc_core_type *type)
{
	static const struct kpmc_options defaults;
	unsigned int cpu;

	*health = (struct health) {
		.state = "idle",
		.method = kpmc_method_names[kpmc_counters_method()],
		.self_check = "not run",
		.calibration = kpmc_floor_peek(&defaults, type),
	};

	for_each_cpu_and(cpu, &type->cpus, cpu_online_mask) {
		const struct kpmc_cpu *c = kpmc_counters_cpu(cpu);

		if (c->failure) {
			health->state = "degraded";
			health->cause = c->cause.text;
			health->self_check = c->failure == -EIO ? "failed" : "not run";
			return;
		}
		if (c->counting)
			health->state = "counting";
		if (c->checked && (c->set.clocks | c->set.absent) != BIT(c->set.nr) - 1)
			health->self_check = "passed";
		if (c->checked && !c->set.direct)
			health->method = kpmc_method_names[KPMC_METHOD_PERF];
	}
}

static bool has_figures(const struct health *health, const struct kpmc_core_type *type,
			unsigned int event)
{
	return health->calibration &&
	       kpmc_cores_have_event(type, &kpmc_counters_events()->event[event]);
}

static void show_type(struct seq_file *m, const struct kpmc_core_type *type)
{
	const struct kpmc_events *events = kpmc_counters_events();
	const struct kpmc_calibration *c;
	struct health health;
	unsigned int i;
	int width = 12;

	examine(&health, type);
	c = health.calibration;
	for (i = 0; i < events->nr; i++)
		width = kpmc_text_width(events->event[i].name, width);

	seq_printf(m, "\ncore type %s, CPUs %*pbl\n", type->name, cpumask_pr_args(&type->cpus));
	seq_printf(m, "  %-*s %-9s %-11s %-10s %8s %10s %8s\n", width, "event", "state", "read",
		   "self-check", "floor", "lap-floor", "cost");

	for (i = 0; i < events->nr; i++) {
		const struct kpmc_event *event = &events->event[i];
		bool clock = event->type == KPMC_TYPE_TIME, known = has_figures(&health, type, i);

		seq_printf(m, "  %-*s %-9s %-11s %-10s", width, kpmc_text_label(event),
			   kpmc_cores_have_event(type, event) ? health.state : "absent",
			   clock ? "clock" : health.method, clock ? "n/a" : health.self_check);
		kpmc_text_count(m, 8, known, known ? c->costs.of[KPMC_FLOOR_END][i] : 0);
		kpmc_text_count(m, 10, known, known ? c->costs.of[KPMC_FLOOR_LAP][i] : 0);
		kpmc_text_count(m, 8, known, known ? c->pair_cost[i] : 0);
		seq_putc(m, '\n');
	}
}

static void show_warning(void *m, const char *text)
{
	seq_printf(m, "warning: %s\n", text);
}

static int show(struct seq_file *m)
{
	const struct kpmc_core_type *type;

	mutex_lock(&kpmc_mutex);
	seq_printf(m, "events: %s\n", kpmc_counters_events()->text);
	seq_printf(m, "read:   %s\n", kpmc_method_names[kpmc_counters_method()]);
	seq_printf(m, "memory: %llu of %llu KiB\n", kpmc_memory_used() >> 10,
		   kpmc_memory_limit() >> 10);
	kpmc_for_each_core_type(type)
		show_type(m, type);

	seq_puts(m, "\nfloor: kpmc's own share of a span or a stage; it is subtracted from every figure\n");
	seq_puts(m, "cost:  what a begin and an end add to their caller\n");
	kpmc_warnings_list(show_warning, m);
	mutex_unlock(&kpmc_mutex);
	return 0;
}

static void add_type(struct kpmc_json *json, const struct kpmc_core_type *type)
{
	const struct kpmc_events *events = kpmc_counters_events();
	struct health health;
	unsigned int i;

	examine(&health, type);
	kpmc_json_open(json, NULL, '{');
	kpmc_json_string(json, "name", type->name);
	kpmc_json_raw(json, "cpus", "\"%*pbl\"", cpumask_pr_args(&type->cpus));
	kpmc_json_string(json, "read", health.method);
	kpmc_json_string(json, "state", health.state);
	kpmc_json_string(json, "cause", health.cause);
	kpmc_json_string(json, "self_check", health.self_check);

	kpmc_json_open(json, "events", '{');
	for (i = 0; i < events->nr; i++) {
		if (!has_figures(&health, type, i)) {
			kpmc_json_null(json, events->event[i].name);
			continue;
		}
		kpmc_json_open(json, events->event[i].name, '{');
		kpmc_json_u64(json, "floor", health.calibration->costs.of[KPMC_FLOOR_END][i]);
		kpmc_json_u64(json, "lap_floor", health.calibration->costs.of[KPMC_FLOOR_LAP][i]);
		kpmc_json_u64(json, "cost", health.calibration->pair_cost[i]);
		kpmc_json_close(json, '}');
	}
	kpmc_json_close(json, '}');
	kpmc_json_close(json, '}');
}

static void add_warning(void *json, const char *text)
{
	kpmc_json_string(json, NULL, text);
}

static int snapshot(struct kpmc_json *json)
{
	const struct kpmc_events *events = kpmc_counters_events();
	const struct kpmc_core_type *type;
	unsigned int i;

	kpmc_json_string(json, "read", kpmc_method_names[kpmc_counters_method()]);
	kpmc_json_string(json, "event_list", events->text);
	kpmc_json_open(json, "event_names", '[');
	for (i = 0; i < events->nr; i++)
		kpmc_json_string(json, NULL, events->event[i].name);
	kpmc_json_close(json, ']');

	kpmc_json_open(json, "warnings", '[');
	kpmc_warnings_list(add_warning, json);
	kpmc_json_close(json, ']');

	kpmc_json_open(json, "memory", '{');
	kpmc_json_u64(json, "used", kpmc_memory_used());
	kpmc_json_u64(json, "limit", kpmc_memory_limit());
	kpmc_json_close(json, '}');

	kpmc_json_open(json, "core_types", '[');
	kpmc_for_each_core_type(type)
		add_type(json, type);
	kpmc_json_close(json, ']');
	return 0;
}

const struct kpmc_feature kpmc_counters_feature = {
	.commands = (const struct kpmc_command[]) {
		{ "events", "LIST", 1, 1, .takes_rest = true, .run = run_events },
		{ "read", "serialized|relaxed|perf", 1, 1, .run = run_read },
		{}
	},
	.files = (const struct kpmc_file[]) { { "status", show }, {} },
	.snapshot = snapshot,
};
