// SPDX-License-Identifier: GPL-2.0
/*
 * Built with KPMC_DISABLE: one function twice, with every macro and with none.
 */
#include <kpmc/kpmc.h>
#include <linux/delay.h>
#include <linux/module.h>

DECLARE_KPMC_REGION(whole);
DEFINE_KPMC_REGION(whole);
DEFINE_KPMC_STAGE(whole, half);
static DEFINE_KPMC_REGION_ARRAY(queue, 4);

static __used unsigned long with_macros(unsigned long n)
{
	KPMC_SCOPE(whole);
	KPMC_SPAN(span);
	u64 value;

	kpmc_begin(whole, &span);
	n = msleep_interruptible(n);
	kpmc_lap(&span, half);
	kpmc_lap_n(&span, half, n++);
	kpmc_end_n(&span, msleep_interruptible(n));
	kpmc_begin_at(queue, n++, &span);
	kpmc_cancel(&span);
	kpmc_end(&span);
	return kpmc_span_value(&span, "cycles", &value) ? n : value;
}

static __used unsigned long without_macros(unsigned long n)
{
	n = msleep_interruptible(n);
	n++;
	msleep_interruptible(n);
	n++;
	return n;
}

MODULE_DESCRIPTION("kpmc test: compiled out");
MODULE_LICENSE("GPL");
