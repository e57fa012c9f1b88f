// SPDX-License-Identifier: GPL-2.0
/* Tries the PMU model and its hooks through perf alone, and logs what it reads. */
#include <linux/module.h>
#include <linux/perf_event.h>
#include <pmu_model.h>

#if PMU_MODEL

static unsigned int lockup;
module_param(lockup, uint, 0);
MODULE_PARM_DESC(lockup, "only halt with interrupts off, for this many seconds");

static struct perf_event *event;

struct trial {
	u64 raw, total;
	unsigned int hooks, nmis;
	unsigned long ip;
};

static __always_inline u64 total(void)
{
	event->pmu->read(event);
	return local64_read(&event->count);
}

/* RDPMC, MOV and the NOPs lie between the two readings. */
static noinline u32 around_100_nops(void)
{
	u32 first, second;

	asm volatile("rdpmc; mov %%eax, %0; .rept 100; nop; .endr; rdpmc"
		     : "=&r" (first), "=&a" (second) : "c" (event->hw.event_base_rdpmc) : "edx");
	return second - first;
}

static void read_raw(void *data)
{
	struct trial *trial = data;

	trial->raw = around_100_nops();
}

static noinline void nops(void *data)
{
	asm volatile(".rept 50; nop; .endr");
}

static void count_nmi(struct pt_regs *regs, void *data)
{
	struct trial *trial = data;

	trial->nmis += !!in_nmi();
}

static void raise_nmi(struct pt_regs *regs, void *data)
{
	struct trial *trial = data;

	trial->hooks++;
	trial->ip = regs->ip;
	pmu_model_nmi(count_nmi, trial);
}

static void work(struct pt_regs *regs, void *data)
{
	pmu_model_advance(1000);
}

static void overflow(struct pt_regs *regs, void *data)
{
	pmu_model_overflow(PMU_MODEL_ALL_COUNTERS, 0);
}

static void overflow_soon(struct pt_regs *regs, void *data)
{
	struct trial *trial = data;

	if (!trial->hooks++)
		pmu_model_overflow(PMU_MODEL_ALL_COUNTERS, 20);
}

static void move(struct pt_regs *regs, void *data)
{
	pmu_model_move();
}

static void try_rdpmc(const char *name, unsigned int nth, enum pmu_model_when when,
		      pmu_model_hook_t hook)
{
	struct trial trial = {};

	pmu_model_on_rdpmc(nth, when, hook, &trial);
	read_raw(&trial);
	pr_info("vm_model %s: raw=%llu nmis=%u\n", name, trial.raw, trial.nmis);
}

static noinline void try_step(const char *name, void (*code)(void *), unsigned long nth,
			      pmu_model_hook_t hook)
{
	unsigned int nmis = this_cpu_read(irq_stat.apic_perf_irqs);
	int index = event->hw.idx;
	struct trial trial = {};
	unsigned long steps;

	trial.total = total();
	steps = pmu_model_step(code, nth, hook, &trial);
	trial.total = total() - trial.total;
	pr_info("vm_model %s: steps=%lu raw=%llu total=%llu hooks=%u nmis=%u offset=%ld moved=%d overflows=%u\n",
		name, steps, trial.raw, trial.total, trial.hooks, trial.nmis,
		(long)(trial.ip - (unsigned long)code), index != event->hw.idx,
		this_cpu_read(irq_stat.apic_perf_irqs) - nmis);
}

static void try_all(void)
{
	try_rdpmc("plain", 1, PMU_MODEL_BEFORE, NULL);
	try_rdpmc("before-first", 1, PMU_MODEL_BEFORE, work);
	try_rdpmc("after-first", 1, PMU_MODEL_AFTER, work);
	try_rdpmc("before-second", 2, PMU_MODEL_BEFORE, work);
	try_rdpmc("after-second", 2, PMU_MODEL_AFTER, work);
	try_rdpmc("nmi", 1, PMU_MODEL_AFTER, raise_nmi);
	try_step("step", nops, 0, NULL);
	try_step("step-rdpmc", read_raw, 0, raise_nmi);
	try_step("nmi-at-20", nops, 20, raise_nmi);
	try_step("nmi-at-21", nops, 21, raise_nmi);
	try_step("overflow", nops, 0, overflow);
	try_step("overflow-soon", nops, 0, overflow_soon);
	try_step("move", nops, 20, move);
}

static int __init vm_model_init(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.pinned = 1,
	};
	ktime_t end = ktime_add_ms(ktime_get(), lockup * MSEC_PER_SEC);

	event = perf_event_create_kernel_counter(&attr, 0, NULL, NULL, NULL);
	if (IS_ERR(event))
		return PTR_ERR(event);
	local_irq_disable();
	if (!lockup)
		try_all();
	while (ktime_before(ktime_get(), end))
		halt();
	local_irq_enable();
	return perf_event_release_kernel(event);
}
module_init(vm_model_init);

static void __exit vm_model_exit(void)
{
}
module_exit(vm_model_exit);

#endif

MODULE_DESCRIPTION("Tests of the x86 PMU model");
MODULE_LICENSE("GPL");
