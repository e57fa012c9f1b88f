// SPDX-License-Identifier: GPL-2.0
/*
 * An NMI at the time of the next overflow, whatever the CPU is doing then.
 * Each CPU has a comparator of the HPET, whose message is an NMI to that CPU.
 */
#include <linux/init.h>
#include <linux/io.h>
#include <linux/percpu.h>
#include <linux/sizes.h>
#include <asm/apicdef.h>
#include <asm/hpet.h>
#include <asm/msr.h>
#include <asm/smp.h>

#include "timer.h"

#define HPET_ADDRESS	0xfed00000
#define HPET_TICK_NS	10
#define MSI_DEST_SHIFT	12
#define SKID_NS		64

static void __iomem *hpet;

/* The TSC at which the comparator fires, or 0 while it is off. */
static DEFINE_PER_CPU(u64, deadline);

static u64 hpet_now(void)
{
	u32 high, low;

	do {
		high = readl(hpet + HPET_COUNTER + 4);
		low = readl(hpet + HPET_COUNTER);
	} while (high != readl(hpet + HPET_COUNTER + 4));
	return (u64)high << 32 | low;
}

/*
 * The model's own instructions take time but are not counted, so the overflow
 * keeps receding. Programming the HPET is slow; an early NMI does no harm.
 */
static bool is_near_enough(u64 ns)
{
	s64 left = raw_cpu_read(deadline) - rdtsc();

	return left > 0 && left >= ns - ns / 8 && left <= ns + SKID_NS;
}

void model_timer_set(u64 ns)
{
	int cpu = raw_smp_processor_id();
	u64 ticks;

	if (!hpet || (ns == MODEL_TIMER_NEVER ? !raw_cpu_read(deadline) : is_near_enough(ns)))
		return;

	writel(0, hpet + HPET_Tn_CFG(cpu));
	raw_cpu_write(deadline, 0);
	if (ns == MODEL_TIMER_NEVER)
		return;

	writel(APIC_DM_NMI, hpet + HPET_Tn_ROUTE(cpu));
	writel(APIC_DEFAULT_PHYS_BASE | cpu_physical_id(cpu) << MSI_DEST_SHIFT,
	       hpet + HPET_Tn_ROUTE(cpu) + 4);
	ticks = hpet_now() + (ns + SKID_NS) / HPET_TICK_NS;
	writel(lower_32_bits(ticks), hpet + HPET_Tn_CMP(cpu));
	writel(upper_32_bits(ticks), hpet + HPET_Tn_CMP(cpu) + 4);
	writel(HPET_TN_FSB | HPET_TN_ENABLE, hpet + HPET_Tn_CFG(cpu));
	raw_cpu_write(deadline, rdtsc() + ns);
}

static int __init model_timer_init(void)
{
	void __iomem *base = ioremap(HPET_ADDRESS, SZ_1K);

	if (WARN_ON(!base || !(readl(base + HPET_Tn_CFG(0)) & HPET_TN_FSB_CAP)))
		return -ENODEV;
	writel(HPET_CFG_ENABLE, base + HPET_CFG);
	hpet = base;
	return 0;
}
early_initcall(model_timer_init);
