/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An empty function for each type of probe in empty.c, other than ftrace's. The
 * kernel optimizes a probe unless something jumps into its first five bytes.
 * Their addresses are taken for the probes, but they are only called directly.
 */
#include <linux/linkage.h>
#include <linux/objtool.h>
#include <asm/nops.h>

#define FUNCTION(name, first...)		\
	SYM_FUNC_START(name);			\
	ANNOTATE_NOENDBR;			\
	first;					\
1:	RET;					\
	SYM_FUNC_END(name)

#define EMPTY(name, first...)			\
	FUNCTION(kpmc_empty_##name, first);	\
	FUNCTION(kpmc_twin_##name, first)

#define CHAIN(name) FUNCTION(name, 2: nop; jmp 3f; 3: dec %edi; jnz 2b)

	.text
EMPTY(optimized, .byte BYTES_NOP5)
EMPTY(unoptimized, .byte BYTES_NOP5)
EMPTY(stepped, nop; jmp 1f)
EMPTY(emulated, jmp 1f)
CHAIN(kpmc_empty_chain)
CHAIN(kpmc_twin_chain)
