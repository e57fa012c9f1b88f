/* SPDX-License-Identifier: GPL-2.0 */
/* What kernel.patch calls, always with interrupts off. */
#ifndef _PMU_MODEL_ENTRY_H
#define _PMU_MODEL_ENTRY_H

#include <linux/types.h>

struct pt_regs;

bool pmu_model_invalid_op(struct pt_regs *regs);
void pmu_model_do_nmi(struct pt_regs *regs, void (*handle)(struct pt_regs *regs));
void pmu_model_set_user(bool user);

#endif /* _PMU_MODEL_ENTRY_H */
