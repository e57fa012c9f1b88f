/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What test_veth.py adds to the top of the kernel's veth.c: its regions, and a
 * slowdown that can be planted in one stage of one queue.
 */
#include <kpmc/kpmc.h>
#include <linux/moduleparam.h>

DEFINE_KPMC_REGION(xmit);
DEFINE_KPMC_REGION(poll);
DEFINE_KPMC_STAGE(poll, receive);
DEFINE_KPMC_STAGE(poll, flush);
DEFINE_KPMC_STAGE(poll, complete);

enum poll_stage { POLL_RECEIVE, POLL_FLUSH, POLL_COMPLETE };

static unsigned int plant_queue, plant_stage, plant_loops;
module_param(plant_queue, uint, 0644);
module_param(plant_stage, uint, 0644);
module_param(plant_loops, uint, 0644);

/* Each loop is two instructions. */
static noinline void planted_work(unsigned int queue, enum poll_stage stage)
{
	unsigned long loops = READ_ONCE(plant_loops);

	if (loops && queue == READ_ONCE(plant_queue) && stage == READ_ONCE(plant_stage))
		asm volatile("1: subs %0, %0, #1\n\tb.ne 1b" : "+r" (loops) : : "cc");
}
