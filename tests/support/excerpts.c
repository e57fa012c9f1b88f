// SPDX-License-Identifier: GPL-2.0
/*
 * What the manual's excerpts leave out. test_manual.py writes a page's Nth block
 * of C to PAGE-N.h, and that block's Mth paragraph to PAGE-N-M.h.
 */
#include <kpmc/guest.h>
#include <kpmc/overflow.h>
#include <linux/module.h>
#include <linux/netdevice.h>

static DEFINE_PER_CPU(u64, last_count);

static int clean_rx(struct napi_struct *napi, int budget)
{
	return budget / 2;
}

#include "README-0.h"
#include "benchmarks-0.h"
#include "tasks-2-0.h"

/* These three are only compiled: the guest lacks their events. The samples run the same calls. */
static int __maybe_unused count(int cpu)
{
	struct kpmc_counter *counter;
	int ret;

#include "tasks-1.h"
	return ret;
}

static int __maybe_unused count_guest(pid_t pid)
{
	struct kpmc_guest *guest;
	int ret;

#include "tasks-0.h"
	return ret;
}

static int __maybe_unused count_overflows(void)
{
	struct kpmc_counter *counter;

#include "tasks-2-1.h"
	return PTR_ERR_OR_ZERO(counter);
}

static int __init excerpts_init(void)
{
	my_poll(NULL, 64);
	return 0;
}
module_init(excerpts_init);

MODULE_DESCRIPTION("The excerpts of kpmc's manual");
MODULE_LICENSE("GPL");
