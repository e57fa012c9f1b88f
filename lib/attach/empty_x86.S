/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An empty function for each type of probe in reference.c, other than ftrace's. The
 * kernel optimizes a probe unless something jumps into its first five bytes.
 */
#include <linux/linkage.h>
#include <asm/nops.h>

	.text
SYM_FUNC_START(kpmc_empty_optimized)
	.byte	BYTES_NOP5
	RET
SYM_FUNC_END(kpmc_empty_optimized)

SYM_FUNC_START(kpmc_empty_stepped)
	nop
	jmp	1f
1:	RET
SYM_FUNC_END(kpmc_empty_stepped)

SYM_FUNC_START(kpmc_empty_emulated)
	jmp	1f
1:	RET
SYM_FUNC_END(kpmc_empty_emulated)
