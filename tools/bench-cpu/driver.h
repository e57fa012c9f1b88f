/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the kernel's side of the benchmark offers to the program.
 */
#ifndef _BENCH_CPU_DRIVER_H
#define _BENCH_CPU_DRIVER_H

/* One piece of work, measured in three ways. */
struct work {
	unsigned int length;
	void (*bare)(long x);		/* between fenced reads, with no kpmc */
	void (*region)(long x);
	void (*stage)(long x);		/* as the second of two */
};

#define NR_CHAINS	6
#define NR_INNER	10

/* The length is the number of multiplications, each of which waits for the last. */
extern const struct work no_work, chains[NR_CHAINS], long_chain;
extern const struct work independent_work, work_with_stores;

void one_lap(long x);
void outer_span(long x);		/* around NR_INNER of a second region's */

enum row { REGION, FIRST, SECOND, INNER, NR_ROWS };

struct __kpmc_region;
extern struct __kpmc_region * const descriptors[NR_ROWS];

/* For the bare reads: the two counters, and the sum of what the first has read. */
extern unsigned int counter_index[2];
extern long bare_sum;

/* What kpmc is told to measure. */
struct settings {
	unsigned int nr_counters;	/* 0: time alone */
	int clean;
	int relaxed;
	int slowest;			/* parts are logged, and no call is slow enough to keep */
};

/* These are in setup.c. The first two return 0 or a negative errno. */
int setup_kernel(unsigned long per_cpu_offset);
int calibrate_and_start(const struct settings *settings);
void enable_inner(int enabled);

/* The sum of the row's first event since the last time. */
long take_sum(enum row row);

/* Push things out of all caches. The first is in loader.c. */
void evict(const void *start, unsigned long size);
void evict_record(enum row row);
void evict_counters(void);

#endif
