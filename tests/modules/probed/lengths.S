/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Functions that run 100 instructions, the return among them, and that start
 * so as to get each kind of kprobe.
 */
#include <linux/linkage.h>

#ifdef CONFIG_ARM64
#define START SYM_CODE_START
#define FINISH SYM_CODE_END
#define RET ret
#else
#define START SYM_FUNC_START
#define FINISH SYM_FUNC_END
#endif

#define FUNCTION(name, length, first...)	\
	START(probed_##name);			\
	first;					\
1:	.rept 99 - length;			\
	nop;					\
	.endr;					\
	RET;					\
	FINISH(probed_##name)

	.text
FUNCTION(nop, 1, nop)
#ifdef CONFIG_ARM64
FUNCTION(jump, 1, b 1f)
FUNCTION(branch, 1, cbz x9, 1f)
FUNCTION(address, 1, adrp x9, probed_nop)
#else
FUNCTION(jump, 1, jmp 1f)
FUNCTION(branch, 2, nop; jz 1f)
FUNCTION(address, 1, lea probed_nop(%rip), %rax)
#endif
