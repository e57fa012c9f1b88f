/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An empty function for each type of probe in reference.c, other than ftrace's. The
 * kernel optimizes a probe unless something jumps into its first five bytes.
 * Their addresses are taken for the probes, but they are only called directly.
 */
#include <linux/linkage.h>
#include <linux/objtool.h>
#include <asm/nops.h>

	.text
SYM_FUNC_START(kpmc_empty_optimized)
	ANNOTATE_NOENDBR
	.byte	BYTES_NOP5
	RET
SYM_FUNC_END(kpmc_empty_optimized)

SYM_FUNC_START(kpmc_empty_stepped)
	ANNOTATE_NOENDBR
	nop
	jmp	1f
1:	RET
SYM_FUNC_END(kpmc_empty_stepped)

SYM_FUNC_START(kpmc_empty_emulated)
	ANNOTATE_NOENDBR
	jmp	1f
1:	RET
SYM_FUNC_END(kpmc_empty_emulated)
