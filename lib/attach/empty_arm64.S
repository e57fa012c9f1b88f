/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An empty function for each type of probe in empty.c. The type depends on the
 * first instruction, so these avoid SYM_FUNC_START(), which would put a BTI there.
 */
#include <linux/linkage.h>

#define FUNCTION(name, first...)		\
	SYM_CODE_START(name);			\
	first;					\
1:	ret;					\
	SYM_CODE_END(name)

#define EMPTY(name, first...)			\
	FUNCTION(kpmc_empty_##name, first);	\
	FUNCTION(kpmc_twin_##name, first)

#define CHAIN(name) FUNCTION(name, subs w0, w0, 1; b.ne name)

	.text
EMPTY(ftrace, mov x9, x30)
EMPTY(stepped, mov x9, x29)
EMPTY(nop, nop)
EMPTY(adrp, adrp x9, kpmc_empty_adrp)
EMPTY(ldr, ldr w9, 1f)
EMPTY(cbz, cbz x9, 1f)
EMPTY(tbz, tbz x9, 0, 1f)
EMPTY(b, b 1f)
EMPTY(ret)
CHAIN(kpmc_empty_chain)
CHAIN(kpmc_twin_chain)
