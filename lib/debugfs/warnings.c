// SPDX-License-Identifier: GPL-2.0
#include "core/arch/arch.h"
#include "core/counters/counters.h"
#include "core/regions/registry.h"
#include "debugfs/warnings.h"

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

void kpmc_warnings_list(void (*emit)(void *context, const char *text), void *context)
{
	struct sink sink = { .emit = emit, .context = context };

	warn_of_events(&sink);
	warn_of_cpus(&sink);
	warn_of_kernel(&sink);
	warn_of_regions(&sink);
}
