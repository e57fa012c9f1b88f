// SPDX-License-Identifier: GPL-2.0
/*
 * AMD's first PMU, with four counters, and Zen 4's, with six and the global
 * registers of PerfMonV2.
 */
#include <linux/processor.h>
#include <asm/msr.h>
#include <asm/perf_event.h>

#include "counters.h"
#include "processor.h"

#define K7_COUNTERS	4
#define ZEN4_COUNTERS	6

#define CPUID_PERFCTR_CORE	BIT(23)
#define CPUID_PERFMON_V2	BIT(0)

/* By event select alone. */
static const struct model_event k7_events[] = {
	{ 0x76, RATE_CYCLES },
	{ 0xc0, RATE_INSTRUCTIONS },
	{ 0x1000000c7, 768 },	/* event 0x1c7 */
	{ 0xd1, 512 },		/* stalled-cycles-backend */
	{ 0x40, 384 },		/* L1-dcache-loads */
	{ 0xc2, 256 },		/* branches */
	{ 0xd0, 128 },		/* stalled-cycles-frontend */
	{ 0x7d, 64 },		/* cache-references, LLC-loads */
	{ 0x41, 32 },		/* L1-dcache-load-misses */
	{ 0x7e, 16 },		/* cache-misses, LLC-load-misses */
	{ 0xc3, 8 },		/* branch-misses */
	{}
};

/* By event select and unit mask. */
static const struct model_event zen4_events[] = {
	{ 0x0076, RATE_CYCLES },
	{ 0x00c0, RATE_INSTRUCTIONS },
	{ 0x100000120, RATE_REF_CYCLES },
	{ 0x0040, 384 },	/* L1-dcache-loads */
	{ 0x00c2, 256 },	/* branches */
	{ 0x00a9, 128 },	/* stalled-cycles-frontend */
	{ 0xff60, 64 },		/* cache-references */
	{ 0xc860, 32 },		/* L1-dcache-load-misses */
	{ 0x0964, 16 },		/* cache-misses */
	{ 0x00c3, 8 },		/* branch-misses */
	{}
};

static void write_selector(unsigned int index, u64 control)
{
	u64 sides = control & (AMD64_EVENTSEL_GUESTONLY | AMD64_EVENTSEL_HOSTONLY);
	u64 event = control & AMD64_EVENTSEL_EVENT, umask = control & ARCH_PERFMON_EVENTSEL_UMASK;
	unsigned int rate;

	if (sides == AMD64_EVENTSEL_GUESTONLY)
		rate = 0;
	else if (model_processor == &model_zen4)
		rate = model_event_rate(zen4_events, event | umask);
	else
		rate = model_event_rate(k7_events, event);
	model_counters_program(index, control, rate);
}

static u64 k7_counters(void)
{
	return GENMASK_ULL(K7_COUNTERS - 1, 0);
}

static bool k7_read_msr(u32 msr, u64 *value)
{
	switch (msr) {
	case MSR_K7_EVNTSEL0 ... MSR_K7_EVNTSEL3:
		*value = model_counters_control(msr - MSR_K7_EVNTSEL0);
		return true;
	case MSR_K7_PERFCTR0 ... MSR_K7_PERFCTR3:
		*value = model_counters_read(msr - MSR_K7_PERFCTR0);
		return true;
	default:
		return false;
	}
}

static bool k7_write_msr(u32 msr, u64 value)
{
	switch (msr) {
	case MSR_K7_EVNTSEL0 ... MSR_K7_EVNTSEL3:
		write_selector(msr - MSR_K7_EVNTSEL0, value);
		return true;
	case MSR_K7_PERFCTR0 ... MSR_K7_PERFCTR3:
		model_counters_write(msr - MSR_K7_PERFCTR0, value);
		return true;
	default:
		return false;
	}
}

const struct model_processor model_k7 = {
	.name = "k7",
	.counters = k7_counters,
	.read_msr = k7_read_msr,
	.write_msr = k7_write_msr,
};

static u64 zen4_counters(void)
{
	return GENMASK_ULL(ZEN4_COUNTERS - 1, 0);
}

static void zen4_cpuid(u32 leaf, u32 subleaf, struct cpuid_regs *regs)
{
	if (leaf == 0x80000001)
		regs->ecx |= CPUID_PERFCTR_CORE;
	else if (leaf == 0x80000022)
		*regs = (struct cpuid_regs){ .eax = CPUID_PERFMON_V2, .ebx = ZEN4_COUNTERS };
}

/* Selectors and counters alternate. The first four also answer at their old addresses. */
static bool zen4_read_msr(u32 msr, u64 *value)
{
	unsigned int index = (msr - MSR_F15H_PERF_CTL) / 2;

	if (index < ZEN4_COUNTERS)
		*value = msr & 1 ? model_counters_read(index) : model_counters_control(index);
	else if (msr == MSR_AMD64_PERF_CNTR_GLOBAL_CTL)
		*value = model_counters_enabled() & zen4_counters();
	else if (msr == MSR_AMD64_PERF_CNTR_GLOBAL_STATUS)
		*value = model_counters_overflowed();
	else
		return k7_read_msr(msr, value);
	return true;
}

static bool zen4_write_msr(u32 msr, u64 value)
{
	unsigned int index = (msr - MSR_F15H_PERF_CTL) / 2;

	if (index < ZEN4_COUNTERS && (msr & 1))
		model_counters_write(index, value);
	else if (index < ZEN4_COUNTERS)
		write_selector(index, value);
	else if (msr == MSR_AMD64_PERF_CNTR_GLOBAL_CTL)
		model_counters_enable(value);
	else if (msr == MSR_AMD64_PERF_CNTR_GLOBAL_STATUS_CLR)
		model_counters_acknowledge(value);
	else
		return k7_write_msr(msr, value);
	return true;
}

const struct model_processor model_zen4 = {
	.name = "zen4",
	.counters = zen4_counters,
	.cpuid = zen4_cpuid,
	.read_msr = zen4_read_msr,
	.write_msr = zen4_write_msr,
};
