// SPDX-License-Identifier: GPL-2.0
/*
 * The shared counters as the user sees them: the file "status", and the same facts in
 * the snapshot. Both end with warnings of whatever spoils numbers or prevents them.
 */
#include "core/arch/arch.h"
#include "core/calibrate/experiments.h"
#include "core/region/memory.h"
#include "core/region/registry.h"
#include "debugfs/feature.h"
#include "debugfs/settings.h"

/* A direct read takes tens of nanoseconds, and one that traps about a microsecond. */
#define TRAP_NS 500

/* Past this many CPUs or regions, the rest are only counted. */
#define MAX_NAMED 16

/* Where warnings go: into @json if it is set, or else into @text. */
struct sink {
	struct kpmc_json *json;
	struct kpmc_text *text;
};

static __printf(2, 3) void kpmc_warn(struct sink *sink, const char *format, ...)
{
	struct kpmc_error line;
	va_list args;

	va_start(args, format);
	kpmc_fail(&line, 0, "%pV", &(struct va_format) { format, &args });
	va_end(args);

	if (sink->json)
		kpmc_json_string(sink->json, NULL, line.text);
	else
		kpmc_text_printf(sink->text, "warning: %s\n", line.text);
}

static void kpmc_warn_of_events(struct sink *sink)
{
	const struct kpmc_events *events = kpmc_counters_events();
	unsigned int i;

	if (kpmc_settings_fallback())
		kpmc_warn(sink, "measuring time only, with no cycles or IPC: %s",
			  kpmc_settings_fallback());

	for (i = 0; i < events->nr; i++) {
		const char *caveat = kpmc_event_caveat(&events->event[i], kpmc_arch_vendor());

		if (caveat)
			kpmc_warn(sink, "%s: %s", events->event[i].name, caveat);
	}
}

static void kpmc_warn_of_cpus(struct sink *sink)
{
	unsigned int cpu, failed = 0, read_ns = UINT_MAX;

	for_each_online_cpu(cpu) {
		const struct kpmc_cpu *c = kpmc_counters_cpu(cpu);

		if (c->failure && failed++ < MAX_NAMED)
			kpmc_warn(sink, "spans are being dropped: %s", c->cause.text);
		if (c->checked && c->read_ns)
			read_ns = min(read_ns, c->read_ns);
	}
	if (failed > MAX_NAMED)
		kpmc_warn(sink, "spans are being dropped on %u more CPUs", failed - MAX_NAMED);

	if (read_ns == UINT_MAX)
		return;
	if (kpmc_arch_is_guest())
		kpmc_warn(sink,
			  "a hypervisor is present and may trap counter reads: one takes %u ns",
			  read_ns);
	else if (read_ns >= TRAP_NS && kpmc_counters_method() != KPMC_METHOD_PERF)
		kpmc_warn(sink, "a counter read takes %u ns: a hypervisor probably traps it",
			  read_ns);
}

static void kpmc_warn_of_kernel(struct sink *sink)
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
			kpmc_warn(sink,
				  "this kernel has %s, whose checks are counted with the code",
				  tools[i].name);
}

static void kpmc_warn_of_regions(struct sink *sink)
{
	const struct kpmc_feature * const *feature;
	const struct kpmc_region *region;
	unsigned int refused = 0, partial = 0;
	struct kpmc_error warning;

	kpmc_for_each_region(region) {
		kpmc_for_each_feature(feature)
			if ((*feature)->region_warning &&
			    (*feature)->region_warning(region, &warning))
				kpmc_warn(sink, "%s: %s", region->name, warning.text);
		if (region->trouble)
			kpmc_warn(sink, "%s: %s", region->name, region->trouble);
		if (region->refusal && refused++ < MAX_NAMED)
			kpmc_warn(sink, "%s is not enabled: %s", region->name, region->refusal);
		partial += region->enabled && kpmc_memory_missing(region, cpu_online_mask);
	}
	if (partial)
		kpmc_warn(sink, "%u regions drop their spans on a CPU that came online, %s",
			  partial, "for want of memory; 'enable' tries again");
	if (refused > MAX_NAMED)
		kpmc_warn(sink, "%u more regions are not enabled for want of memory",
			  refused - MAX_NAMED);
	if (kpmc_registry_lost())
		kpmc_warn(sink, "%u regions were not registered: out of memory",
			  kpmc_registry_lost());
}

static void kpmc_warn_of_all(struct sink *sink)
{
	kpmc_warn_of_events(sink);
	kpmc_warn_of_cpus(sink);
	kpmc_warn_of_kernel(sink);
	kpmc_warn_of_regions(sink);
}

/* The state of a core type. If any of its online CPUs has failed, it is that of the first. */
struct health {
	const char *state;
	const char *cause;
	const char *method;
	const char *self_check;
	const struct kpmc_costs *costs;
};

static void kpmc_health_get(struct health *health, const struct kpmc_core_type *type)
{
	unsigned int cpu;

	*health = (struct health) {
		.state = "idle",
		.method = kpmc_method_names[kpmc_counters_method()],
		.self_check = "not run",
		.costs = kpmc_calibrate_peek(&kpmc_default_options, type),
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

/* Whether the @event-th event has a floor and a cost on @type. */
static bool kpmc_health_has(const struct health *health, const struct kpmc_core_type *type,
			    unsigned int event)
{
	return health->costs &&
	       kpmc_cores_have_event(type, &kpmc_counters_events()->event[event]);
}

static void kpmc_status_show_type(struct kpmc_text *text, const struct kpmc_core_type *type)
{
	const struct kpmc_events *events = kpmc_counters_events();
	struct kpmc_table table = { .text = text, .indent = 2 };
	struct kpmc_column *names = kpmc_table_add_left(&table, "event", 12);
	struct health health;
	unsigned int i;

	for (i = 0; i < events->nr; i++)
		kpmc_column_fit(names, events->event[i].name);
	kpmc_table_add_left(&table, "state", 9);
	kpmc_table_add_left(&table, "read", 11);
	kpmc_table_add_left(&table, "self-check", 10);
	kpmc_table_add(&table, "floor", 8);
	kpmc_table_add(&table, "lap-floor", 10);
	kpmc_table_add(&table, "cost", 8);

	kpmc_text_printf(text, "\ncore type %s, CPUs %*pbl\n", type->name,
			 cpumask_pr_args(&type->cpus));
	kpmc_table_headings(&table);

	kpmc_health_get(&health, type);
	for (i = 0; i < events->nr; i++) {
		const struct kpmc_costs *c = health.costs;
		const struct kpmc_event *event = &events->event[i];
		bool clock = event->type == KPMC_TYPE_TIME;
		bool known = kpmc_health_has(&health, type, i);

		kpmc_table_word(&table, kpmc_event_heading(event));
		kpmc_table_word(&table,
				kpmc_cores_have_event(type, event) ? health.state : "absent");
		kpmc_table_word(&table, clock ? "clock" : health.method);
		kpmc_table_word(&table, clock ? "n/a" : health.self_check);
		kpmc_table_count(&table, known, known ? c->of[KPMC_FLOOR_END][i] : 0);
		kpmc_table_count(&table, known, known ? c->of[KPMC_FLOOR_LAP][i] : 0);
		kpmc_table_count(&table, known, known ? c->of[KPMC_COST_PAIR][i] : 0);
		kpmc_table_end_line(&table);
	}
}

static int kpmc_status_show(struct kpmc_text *text)
{
	const struct kpmc_feature * const *feature;
	const struct kpmc_core_type *type;

	kpmc_text_printf(text, "events: %s\n", kpmc_counters_events()->text);
	kpmc_text_printf(text, "read:   %s\n", kpmc_method_names[kpmc_counters_method()]);
	kpmc_text_printf(text, "memory: %llu of %llu KiB\n", kpmc_memory_used() >> 10,
			 kpmc_memory_limit() >> 10);
	kpmc_for_each_core_type(type)
		kpmc_status_show_type(text, type);

	kpmc_text_puts(text, "\nfloor: kpmc's own share of a span or a stage; ");
	kpmc_text_puts(text, "it is subtracted from every figure\n");
	kpmc_text_puts(text, "cost:  what a begin and an end add to their caller\n");

	/* Scripts may find the lines above by their numbers, and the warnings by being last. */
	kpmc_text_puts(text, "features:");
	kpmc_for_each_feature(feature)
		if ((*feature)->name)
			kpmc_text_printf(text, " %s", (*feature)->name);
	kpmc_text_puts(text, "\n");

	kpmc_warn_of_all(&(struct sink) { .text = text });
	return 0;
}

static void kpmc_status_json_type(struct kpmc_json *json, const struct kpmc_core_type *type)
{
	const struct kpmc_events *events = kpmc_counters_events();
	struct health health;
	unsigned int i;

	kpmc_health_get(&health, type);
	kpmc_json_open(json, NULL, '{');
	kpmc_json_string(json, "name", type->name);
	kpmc_json_raw(json, "cpus", "\"%*pbl\"", cpumask_pr_args(&type->cpus));
	kpmc_json_string(json, "read", health.method);
	kpmc_json_string(json, "state", health.state);
	kpmc_json_string(json, "cause", health.cause);
	kpmc_json_string(json, "self_check", health.self_check);

	kpmc_json_open(json, "events", '{');
	for (i = 0; i < events->nr; i++) {
		if (!kpmc_health_has(&health, type, i)) {
			kpmc_json_null(json, events->event[i].name);
			continue;
		}
		kpmc_json_open(json, events->event[i].name, '{');
		kpmc_json_u64(json, "floor", health.costs->of[KPMC_FLOOR_END][i]);
		kpmc_json_u64(json, "lap_floor", health.costs->of[KPMC_FLOOR_LAP][i]);
		kpmc_json_u64(json, "cost", health.costs->of[KPMC_COST_PAIR][i]);
		kpmc_json_close(json, '}');
	}
	kpmc_json_close(json, '}');
	kpmc_json_close(json, '}');
}

static int kpmc_status_snapshot(struct kpmc_json *json)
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
	kpmc_warn_of_all(&(struct sink) { .json = json });
	kpmc_json_close(json, ']');

	kpmc_json_open(json, "memory", '{');
	kpmc_json_u64(json, "used", kpmc_memory_used());
	kpmc_json_u64(json, "limit", kpmc_memory_limit());
	kpmc_json_close(json, '}');

	kpmc_json_open(json, "core_types", '[');
	kpmc_for_each_core_type(type)
		kpmc_status_json_type(json, type);
	kpmc_json_close(json, ']');
	return 0;
}

const struct kpmc_feature kpmc_status_feature = {
	.files = (const struct kpmc_file[]) { { "status", kpmc_status_show }, {} },
	.snapshot = kpmc_status_snapshot,
};
