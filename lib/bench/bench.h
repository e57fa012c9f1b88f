/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The benchmarks that kpmc knows, and how their last runs went.
 */
#ifndef _KPMC_BENCH_BENCH_H
#define _KPMC_BENCH_BENCH_H

#include <kpmc/bench.h>
#include <linux/mutex.h>

#include "core/error.h"
#include "core/module.h"

enum kpmc_bench_state {
	KPMC_BENCH_IDLE,
	KPMC_BENCH_RUNNING,
	KPMC_BENCH_DONE,
	KPMC_BENCH_FAILED,
};

/* One DEFINE_KPMC_BENCH() or DEFINE_KPMC_VARIANT(), with one of its arguments. */
struct kpmc_benchmark {
	struct list_head node;
	const struct __kpmc_benchmark *definition;
	struct module *module;		/* NULL for the kernel itself */
	unsigned long arg;
	char *name;			/* MODULE/NAME[.VARIANT][:ARG] */
	char *group;			/* MODULE/NAME[:ARG] */
	char *family;			/* MODULE/NAME */

	struct list_head held;		/* on the list of the run that has chosen it */
	enum kpmc_bench_state state;
	u64 run;			/* the id of its last run */
	unsigned int rounds_done;
	unsigned int rounds_total;
	u64 bytes;
	u64 items;
	int failure;
	struct kpmc_error cause;
	struct list_head results;	/* once done, one for each number of CPUs */
};

/*
 * Guards the list, and its members from @held on. It is taken after kpmc_mutex, and
 * is not held while a benchmark runs. In the list, the variants of a group are next
 * to each other, with the baseline first.
 */
extern struct mutex kpmc_benchmarks_mutex;
extern struct list_head kpmc_benchmarks;

#define kpmc_for_each_benchmark(benchmark) list_for_each_entry(benchmark, &kpmc_benchmarks, node)

/*
 * Put on @list the benchmarks that match @glob or, if @exact, the one of that
 * name. They and their modules stay until @list is released. Fails if there is none,
 * and with -EBUSY if another list is held: two runs would measure each other.
 */
int kpmc_benchmarks_hold(const char *glob, bool exact, struct list_head *list,
			 struct kpmc_error *error);
void kpmc_benchmarks_release(struct list_head *list);

void kpmc_benchmarks_add_module(const struct kpmc_module *module);
void kpmc_benchmarks_remove_module(const struct kpmc_module *module);

#endif
