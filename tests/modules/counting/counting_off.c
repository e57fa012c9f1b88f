// SPDX-License-Identifier: GPL-2.0
/*
 * Counters, callbacks, guests and tracepoints, compiled out. It loads if they are harmless.
 */
#define KPMC_DISABLE

#include <kpmc/guest.h>
#include <kpmc/overflow.h>
#include <kpmc/trace.h>
#include <linux/module.h>

static int __init off_init(void)
{
	struct kpmc_counter *counter = kpmc_counter_open("cycles", KPMC_ALL_CPUS);
	struct kpmc_guest *guest = kpmc_guest_open("cycles", 1);
	struct kpmc_guest_reading reading;
	bool harmless;

	harmless = !counter && !guest && !kpmc_counter_open_task("cycles", current) &&
		   !kpmc_overflow_open("cycles", 0, 1, NULL, NULL) &&
		   !kpmc_overflow_open_task("cycles", current, 1, NULL, NULL) &&
		   !kpmc_overflow_throttles(counter) &&
		   kpmc_counter_read_sleeping(counter, 0, &reading.host, 1) == -ENODATA &&
		   kpmc_counter_read_atomic(counter, &reading.host.count, 1) == -ENODATA &&
		   kpmc_guest_read(guest, &reading, 1) == -ENODATA &&
		   !register_trace_kpmc_switch(NULL, NULL) &&
		   !register_trace_kpmc_tail(NULL, NULL) &&
		   !unregister_trace_kpmc_switch(NULL, NULL) &&
		   !unregister_trace_kpmc_tail(NULL, NULL);
	kpmc_counter_close(counter);
	kpmc_guest_close(guest);
	return harmless ? 0 : -EINVAL;
}

static void __exit off_exit(void)
{
}

module_init(off_init);
module_exit(off_exit);
MODULE_DESCRIPTION("kpmc test: counters, callbacks and guests, compiled out");
MODULE_LICENSE("GPL");
