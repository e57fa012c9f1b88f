// SPDX-License-Identifier: GPL-2.0
/*
 * Intel's architectural PMU, as on a Skylake server and on both core types of
 * an Alder Lake. The Skylake lacks full-width writes, as under a hypervisor
 * that hides IA32_PERF_CAPABILITIES. Neither has PEBS, last branch records,
 * top-down metrics or the offcore response registers.
 */
#include <linux/bitops.h>
#include <linux/cpumask.h>
#include <linux/processor.h>
#include <linux/smp.h>
#include <asm/msr.h>
#include <asm/perf_event.h>

#include "counters.h"
#include "processor.h"

#define COUNTER_WIDTH		48
#define ARCHITECTURAL_EVENTS	7
#define RATE_SLOTS		(6 * RATE_CYCLES)

#define CPUID_PDCM		BIT(15)
#define CPUID_HYBRID		BIT(15)
#define CAPABILITY_FULL_WIDTH	BIT(13)

/* Each fixed counter has four bits of IA32_FIXED_CTR_CTRL. */
#define FIXED_BITS	4
#define FIXED_OS	BIT(0)
#define FIXED_USR	BIT(1)
#define FIXED_PMI	BIT(3)

struct core {
	unsigned int general, fixed;
	u32 id;				/* CPUID leaf 0x1a */
	const struct model_event *events;
};

static const unsigned int fixed_rates[] = {
	RATE_INSTRUCTIONS, RATE_CYCLES, RATE_REF_CYCLES, RATE_SLOTS
};

/* By unit mask and event select. */
static const struct model_event common_events[] = {
	{ 0x003c, RATE_CYCLES },
	{ 0x00c0, RATE_INSTRUCTIONS },
	{ 0x013c, RATE_REF_CYCLES },
	{ 0x81d0, 384 },	/* L1-dcache-loads */
	{ 0x00c4, 256 },	/* branches */
	{ 0x4f2e, 64 },		/* cache-references */
	{ 0x412e, 16 },		/* cache-misses */
	{ 0x00c5, 8 },		/* branch-misses */
	{}
};

static const struct model_event skylake_events[] = {
	{ 0x02c2, 1280 },	/* UOPS_RETIRED.RETIRE_SLOTS */
	{ 0x01c4, 192 },	/* BR_INST_RETIRED.CONDITIONAL */
	{ 0x0151, 32 },		/* L1-dcache-load-misses */
	{}
};

static const struct model_event p_core_events[] = {
	{ 0x02c2, 1280 },	/* UOPS_RETIRED.SLOTS */
	{ 0x11c4, 192 },	/* BR_INST_RETIRED.COND */
	{ 0xe124, 32 },		/* L1-dcache-load-misses */
	{}
};

static const struct model_event e_core_events[] = {
	{ 0x02c2, 4 },		/* UOPS_RETIRED.X87 */
	{ 0x7ec4, 192 },	/* BR_INST_RETIRED.COND */
	{}
};

static const struct core skylake = { 4, 3, 0, skylake_events };
static const struct core p_core = { 8, 4, 0x40000001, p_core_events };
static const struct core e_core = { 6, 3, 0x20000001, e_core_events };

static DEFINE_PER_CPU(u64, fixed_control);

static bool is_alder_lake(void)
{
	return model_processor == &model_alder_lake;
}

static const struct core *this_core(void)
{
	if (!is_alder_lake())
		return &skylake;
	return raw_smp_processor_id() < nr_cpu_ids / 2 ? &p_core : &e_core;
}

static u64 intel_counters(void)
{
	const struct core *core = this_core();

	return GENMASK_ULL(core->general - 1, 0) | GENMASK_ULL(core->fixed - 1, 0) << FIRST_FIXED;
}

static struct cpuid_regs perfmon_leaf(unsigned int version, const struct core *core)
{
	return (struct cpuid_regs){
		.eax = version | core->general << 8 | COUNTER_WIDTH << 16 |
		       ARCHITECTURAL_EVENTS << 24,
		.ecx = version >= 5 ? GENMASK(core->fixed - 1, 0) : 0,
		.edx = core->fixed | COUNTER_WIDTH << 5,
	};
}

static void skylake_cpuid(u32 leaf, u32 subleaf, struct cpuid_regs *regs)
{
	if (leaf == 0xa)
		*regs = perfmon_leaf(4, &skylake);
}

/* Every core reports only the counters that both types have. */
static void alder_lake_cpuid(u32 leaf, u32 subleaf, struct cpuid_regs *regs)
{
	if (leaf == 1)
		regs->ecx |= CPUID_PDCM;
	else if (leaf == 7 && !subleaf)
		regs->edx |= CPUID_HYBRID;
	else if (leaf == 0xa)
		*regs = perfmon_leaf(5, &e_core);
	else if (leaf == 0x1a)
		regs->eax = this_core()->id;
}

static void write_selector(unsigned int index, u64 control)
{
	u64 code = control & (ARCH_PERFMON_EVENTSEL_EVENT | ARCH_PERFMON_EVENTSEL_UMASK);

	model_counters_program(index, control, model_event_rate(common_events, code) ?:
					       model_event_rate(this_core()->events, code));
}

static void write_fixed_control(u64 value)
{
	raw_cpu_write(fixed_control, value);
	for (int i = 0; i < this_core()->fixed; i++, value >>= FIXED_BITS) {
		u64 control = (value & (FIXED_OS | FIXED_USR) ? ARCH_PERFMON_EVENTSEL_ENABLE : 0) |
			      (value & FIXED_OS ? ARCH_PERFMON_EVENTSEL_OS : 0) |
			      (value & FIXED_USR ? ARCH_PERFMON_EVENTSEL_USR : 0) |
			      (value & FIXED_PMI ? ARCH_PERFMON_EVENTSEL_INT : 0);

		model_counters_program(FIRST_FIXED + i, control, fixed_rates[i]);
	}
}

static bool intel_read_msr(u32 msr, u64 *value)
{
	const struct core *core = this_core();

	if (msr - MSR_ARCH_PERFMON_EVENTSEL0 < core->general)
		*value = model_counters_control(msr - MSR_ARCH_PERFMON_EVENTSEL0);
	else if (msr - MSR_IA32_PERFCTR0 < core->general)
		*value = model_counters_read(msr - MSR_IA32_PERFCTR0);
	else if (msr - MSR_IA32_PMC0 < core->general && is_alder_lake())
		*value = model_counters_read(msr - MSR_IA32_PMC0);
	else if (msr - MSR_CORE_PERF_FIXED_CTR0 < core->fixed)
		*value = model_counters_read(FIRST_FIXED + msr - MSR_CORE_PERF_FIXED_CTR0);
	else if (msr == MSR_CORE_PERF_FIXED_CTR_CTRL)
		*value = raw_cpu_read(fixed_control);
	else if (msr == MSR_CORE_PERF_GLOBAL_CTRL)
		*value = model_counters_enabled() & intel_counters();
	else if (msr == MSR_CORE_PERF_GLOBAL_STATUS)
		*value = model_counters_overflowed();
	else if (msr == MSR_IA32_PERF_CAPABILITIES && is_alder_lake())
		*value = CAPABILITY_FULL_WIDTH;
	else
		return false;
	return true;
}

static bool intel_write_msr(u32 msr, u64 value)
{
	const struct core *core = this_core();

	if (msr - MSR_ARCH_PERFMON_EVENTSEL0 < core->general)
		write_selector(msr - MSR_ARCH_PERFMON_EVENTSEL0, value);
	else if (msr - MSR_IA32_PERFCTR0 < core->general)
		model_counters_write(msr - MSR_IA32_PERFCTR0, sign_extend64(value, 31));
	else if (msr - MSR_IA32_PMC0 < core->general && is_alder_lake())
		model_counters_write(msr - MSR_IA32_PMC0, value);
	else if (msr - MSR_CORE_PERF_FIXED_CTR0 < core->fixed)
		model_counters_write(FIRST_FIXED + msr - MSR_CORE_PERF_FIXED_CTR0, value);
	else if (msr == MSR_CORE_PERF_FIXED_CTR_CTRL)
		write_fixed_control(value);
	else if (msr == MSR_CORE_PERF_GLOBAL_CTRL)
		model_counters_enable(value);
	else if (msr == MSR_CORE_PERF_GLOBAL_OVF_CTRL)
		model_counters_acknowledge(value);
	else
		return false;
	return true;
}

const struct model_processor model_skylake = {
	.name = "skylake",
	.counters = intel_counters,
	.cpuid = skylake_cpuid,
	.read_msr = intel_read_msr,
	.write_msr = intel_write_msr,
};

const struct model_processor model_alder_lake = {
	.name = "alder-lake",
	.counters = intel_counters,
	.cpuid = alder_lake_cpuid,
	.read_msr = intel_read_msr,
	.write_msr = intel_write_msr,
};
