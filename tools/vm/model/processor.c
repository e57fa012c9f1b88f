// SPDX-License-Identifier: GPL-2.0
/* Sends the kernel's CPUID, RDMSR and WRMSR to the processor that pmu_model= names. */
#include <linux/init.h>
#include <linux/kernel.h>
#include <linux/processor.h>
#include <linux/string.h>
#include <asm/hpet.h>
#include <asm/msr.h>

#include "processor.h"

const struct model_processor *model_processor = &model_k7;

unsigned int model_event_rate(const struct model_event *events, u64 code)
{
	while (events->rate && events->code != code)
		events++;
	return events->rate;
}

static void model_cpuid(u32 *eax, u32 *ebx, u32 *ecx, u32 *edx)
{
	struct cpuid_regs regs = { .eax = *eax, .ecx = *ecx };

	native_cpuid(&regs.eax, &regs.ebx, &regs.ecx, &regs.edx);
	model_processor->cpuid(*eax, *ecx, &regs);
	*eax = regs.eax;
	*ebx = regs.ebx;
	*ecx = regs.ecx;
	*edx = regs.edx;
}

static u64 model_read_msr(u32 msr)
{
	u64 value;

	return model_processor->read_msr(msr, &value) ? value : native_read_msr(msr);
}

static void model_write_msr(u32 msr, u32 low, u32 high)
{
	if (!model_processor->write_msr(msr, (u64)high << 32 | low))
		native_write_msr(msr, low, high);
}

static u64 model_read_msr_safe(u32 msr, int *err)
{
	u64 value;

	*err = 0;
	return model_processor->read_msr(msr, &value) ? value : native_read_msr_safe(msr, err);
}

static int model_write_msr_safe(u32 msr, u32 low, u32 high)
{
	if (model_processor->write_msr(msr, (u64)high << 32 | low))
		return 0;
	return native_write_msr_safe(msr, low, high);
}

static const struct model_processor * __init find_processor(const char *name)
{
	const struct model_processor *all[] = {
		&model_k7, &model_zen4, &model_skylake, &model_alder_lake
	};

	for (int i = 0; name && i < ARRAY_SIZE(all); i++)
		if (!strcmp(name, all[i]->name))
			return all[i];
	return NULL;
}

/* Early enough for the calls through pv_ops to be patched with these. */
static int __init pmu_model_setup(char *name)
{
	const struct model_processor *processor = find_processor(name);

	if (!processor)
		return -EINVAL;

	model_processor = processor;
	if (processor->cpuid)
		pv_ops.cpu.cpuid = model_cpuid;
	pv_ops.cpu.read_msr = model_read_msr;
	pv_ops.cpu.write_msr = model_write_msr;
	pv_ops.cpu.read_msr_safe = model_read_msr_safe;
	pv_ops.cpu.write_msr_safe = model_write_msr_safe;
	boot_hpet_disable = true;	/* timer.c needs it */
	return 0;
}
early_param("pmu_model", pmu_model_setup);
