/* SPDX-License-Identifier: GPL-2.0 */
#include <kpmc/kpmc.h>

#define NOPS(n) asm(".rept " #n "\n\tnop\n\t.endr" : : : "memory")

#define RECEIVE rx
#define PARSE parse

DECLARE_KPMC_REGION(RECEIVE);
DEFINE_KPMC_STAGE(RECEIVE, PARSE);
DECLARE_KPMC_STAGE(rx, deliver);

/* 100 instructions, whichever file calls it. */
static __always_inline void receive(void)
{
	KPMC_SPAN(span);

	kpmc_begin(RECEIVE, &span);
	NOPS(60);
	kpmc_lap(&span, PARSE);
	NOPS(40);
	kpmc_lap(&span, deliver);
	kpmc_end(&span);
}

void receive_elsewhere(void);
