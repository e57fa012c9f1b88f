// SPDX-License-Identifier: GPL-2.0
/*
 * Short calls inside a long one, as regions and as functions. Writing "regions" or
 * "functions" to the parameter "run" makes 200 outer calls. The task sleeps before
 * each, so a call begins just after its task has got the CPU.
 */
#include <kpmc/kpmc.h>
#include <linux/delay.h>
#include <linux/module.h>

#define NOPS(n) ({ asm volatile(".rept " #n "\n\tnop\n\t.endr" : : : "memory"); })

DEFINE_KPMC_REGION(outer);
DEFINE_KPMC_REGION(inner);

static unsigned int inner_calls = 10;
module_param(inner_calls, uint, 0644);

static noinline __used void nested_inner(void)
{
	NOPS(20);
}

static noinline __used void nested_outer(void)
{
	unsigned int i;

	for (i = 0; i < inner_calls; i++)
		nested_inner();
	NOPS(2000);
}

static noinline void inner_region(void)
{
	KPMC_SPAN(span);

	kpmc_begin(inner, &span);
	NOPS(20);
	kpmc_end(&span);
}

static noinline void outer_region(void)
{
	KPMC_SCOPE(outer);
	unsigned int i;

	for (i = 0; i < inner_calls; i++)
		inner_region();
	NOPS(2000);
}

static int run(const char *text, const struct kernel_param *param)
{
	void (*outer)(void) = sysfs_streq(text, "regions") ? outer_region : nested_outer;
	unsigned int i;

	for (i = 0; i < 200; i++) {
		usleep_range(100, 101);
		local_irq_disable();
		outer();
		local_irq_enable();
	}
	return 0;
}

static const struct kernel_param_ops run_ops = { .set = run };
module_param_cb(run, &run_ops, NULL, 0200);

MODULE_DESCRIPTION("kpmc test: short calls inside a long one");
MODULE_LICENSE("GPL");
