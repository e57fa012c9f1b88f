/* SPDX-License-Identifier: GPL-2.0 */
/*
 * MRS has the counter's number in the instruction, and selecting one through
 * PMSELR_EL0 would be a write to shared PMU state. So there are stubs for each
 * value of hw.idx, and a read costs the same on whichever counter.
 *
 * Up to four stubs are chained. The first reads into x13 and goes on to the
 * address in x14, the second reads into x14 and goes on to x15, and so on.
 */
#include <linux/linkage.h>

#include "core/arch/arm64.h"
#include "core/compat.h"

	.macro	stub, counter, value, next
	.balign	KPMC_STUB_SIZE
	KPMC_STUB_LANDING
	mrs	\value, \counter
	br	\next
	.endm

	.macro	stubs, counter
	stub	\counter, x13, x14
	stub	\counter, x14, x15
	stub	\counter, x15, x16
	stub	\counter, x16, x17
	.endm

	.text
	.balign	64
SYM_CODE_START(kpmc_arm64_stubs)
#if KPMC_ARM64_CYCLES_FIRST
	stubs	pmccntr_el0
#endif
	.irp	n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, \
		   16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30
	stubs	pmevcntr\n\()_el0
	.endr
#if !KPMC_ARM64_CYCLES_FIRST
	stubs	pmccntr_el0
	stubs	s3_3_c9_c4_0		/* PMICNTR_EL0, which older assemblers lack */
#endif
SYM_CODE_END(kpmc_arm64_stubs)

/* A kprobe would step these branches out of line. */
#ifdef CONFIG_KPROBES
	.pushsection "_kprobe_blacklist", "aw"
	.balign	8
	.quad	kpmc_arm64_stubs
	.popsection
#endif
