/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PMU_MODEL_PROCESSOR_H
#define _PMU_MODEL_PROCESSOR_H

#include <linux/types.h>

struct cpuid_regs;

/**
 * struct model_processor - the registers through which a processor shows its counters
 * @name: the value of pmu_model= on the kernel's command line
 * @counters: the indexes of the counters that the calling CPU has, as a mask
 * @cpuid: adds the PMU to what QEMU has answered; may be NULL
 * @read_msr: returns false if the register is not the PMU's
 * @write_msr: likewise
 */
struct model_processor {
	const char *name;
	u64 (*counters)(void);
	void (*cpuid)(u32 leaf, u32 subleaf, struct cpuid_regs *regs);
	bool (*read_msr)(u32 msr, u64 *value);
	bool (*write_msr)(u32 msr, u64 value);
};

/* A list of these ends with a rate of 0. */
struct model_event {
	u64 code;
	unsigned int rate;
};

extern const struct model_processor model_k7, model_zen4, model_skylake, model_alder_lake;
extern const struct model_processor *model_processor;

unsigned int model_event_rate(const struct model_event *events, u64 code);

#endif /* _PMU_MODEL_PROCESSOR_H */
