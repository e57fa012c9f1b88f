// SPDX-License-Identifier: GPL-2.0
/*
 * "make bench-cpu": what kpmc reads and what it costs on this processor.
 *
 * A round calibrates kpmc, and then takes every figure once, as a mean over some
 * calls, since the TSC is coarse. What is shown is the median of the rounds.
 *
 * usage: bench-cpu FILE.json [ROUNDS]
 *
 * FILE.json has "counter", which is rdpmc or rdtsc, and these figures in cycles:
 *
 *	chains				each with true, bare, region and stage
 *	empty, throughput, stores	each with bare, region and stage
 *	cold_stage, cold_region, cold_code
 *	inner_on, inner_off		the outer span's readings
 *	bare_pair, pair, lap, inner_pair	the costs
 *	paths				all that again, for each of the other paths
 */
#define _GNU_SOURCE
#include <err.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <x86intrin.h>

#include "driver.h"
#include "host.h"

#define MAX_ROUNDS	1001
#define CALLS		500
#define COLD_CALLS	50

/* A multiplication's latency on Zen and on Intel's big cores. */
#define CYCLES_PER_STEP	3

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))

/* What one piece of work reads as. */
struct reading {
	double bare, region, stage;
};

/* All in cycles, and all doubles. */
struct figures {
	double step;
	struct reading chains[NR_CHAINS];
	struct reading empty, independent, stores;
	double cold_stage, cold_region, cold_code;
	double inner_on, inner_off;
	double bare_pair, pair, lap, inner_pair;
};

#define NR_FIGURES (sizeof(struct figures) / sizeof(double))

static const struct path {
	const char *name;
	struct settings settings;
} paths[] = {
	{ "default", { 2 } },
	{ "slowest", { 2, .slowest = 1 } },
	{ "clean", { 2, .clean = 1 } },
	{ "read relaxed", { 2, .relaxed = 1 } },
	{ "time alone", { 0 } },
	{ "1 event", { 1 } },
	{ "4 events", { 4 } },
	{ "8 events", { 8 } },
};

static bool rdpmc;

/* Cycles for a tick of the TSC, for a count, and for what kpmc measures. */
static double tick_scale, count_scale, kpmc_scale;

static double ticks_of(void (*call)(long))
{
	unsigned long long start = __rdtsc();

	for (int i = 0; i < CALLS; i++)
		call(i);
	return (double)(__rdtsc() - start) / CALLS;
}

/* On a quiet machine, calls of equal length could stay in step with the TSC's jumps. */
static void wait_at_random(void)
{
	for (int n = random() % 64; n; n--)
		asm volatile("");
}

static double bare_count(const struct work *work)
{
	bare_sum = 0;
	for (int i = 0; i < CALLS; i++) {
		wait_at_random();
		work->bare(i);
	}
	return (double)bare_sum / CALLS;
}

/* What kpmc shows for a call in @row. It shows no total below 0. */
static double shown(void (*call)(long), enum row row, void (*before)(void))
{
	int calls = before ? COLD_CALLS : CALLS;

	call(0);
	take_sum(row);
	for (int i = 0; i < calls; i++) {
		if (before)
			before();
		wait_at_random();
		call(i);
	}
	return fmax(kpmc_scale * take_sum(row) / calls, 0);
}

static struct reading read_work(const struct work *work)
{
	return (struct reading) {
		count_scale * (bare_count(work) - bare_count(&no_work)),
		shown(work->region, REGION, NULL),
		shown(work->stage, SECOND, NULL),
	};
}

static void evict_first_stage(void)
{
	evict_record(FIRST);
}

static void evict_region(void)
{
	evict_record(REGION);
	evict_counters();
}

static void find_scales(struct figures *f, const struct settings *settings)
{
	double counts = bare_count(&long_chain) - bare_count(&no_work);
	double ticks = ticks_of(long_chain.bare) - ticks_of(no_work.bare);

	f->step = rdpmc ? counts / long_chain.length : CYCLES_PER_STEP;
	count_scale = f->step * long_chain.length / counts;
	tick_scale = f->step * long_chain.length / ticks;
	kpmc_scale = settings->nr_counters ? count_scale : tick_scale;
}

static void run_round(struct figures *f, const struct settings *settings)
{
	double with_inner;

	if (rdpmc && !pmu_find(counter_index))
		errx(1, "perf has taken the counters away");
	find_scales(f, settings);
	if (calibrate_and_start(settings))
		errx(1, "kpmc's calibration has failed");

	for (int i = 0; i < NR_CHAINS; i++)
		f->chains[i] = read_work(&chains[i]);
	f->empty = read_work(&no_work);
	f->independent = read_work(&independent_work);
	f->stores = read_work(&work_with_stores);

	f->bare_pair = tick_scale * ticks_of(no_work.bare);
	f->pair = tick_scale * ticks_of(no_work.region);
	f->lap = tick_scale * (ticks_of(no_work.stage) - ticks_of(one_lap));

	enable_inner(true);
	f->inner_on = shown(outer_span, REGION, NULL);
	with_inner = ticks_of(outer_span);
	enable_inner(false);
	f->inner_off = shown(outer_span, REGION, NULL);
	f->inner_pair = tick_scale * (with_inner - ticks_of(outer_span)) / NR_INNER;

	f->cold_stage = shown(no_work.stage, SECOND, evict_first_stage);
	f->cold_region = shown(no_work.region, REGION, evict_region);
	f->cold_code = shown(no_work.region, REGION, evict_code);
}

static int compare(const void *a, const void *b)
{
	double difference = *(const double *)a - *(const double *)b;

	return (difference > 0) - (difference < 0);
}

static struct figures medians(const struct figures *rounds, int nr)
{
	static double values[MAX_ROUNDS];
	double all[NR_FIGURES];
	struct figures result;

	for (size_t figure = 0; figure < NR_FIGURES; figure++) {
		for (int i = 0; i < nr; i++)
			memcpy(&values[i], (const double *)&rounds[i] + figure, sizeof(double));
		qsort(values, nr, sizeof(*values), compare);
		all[figure] = values[nr / 2];
	}
	memcpy(&result, all, sizeof(result));
	return result;
}

static int true_cycles(const struct figures *f, int chain)
{
	return (int)(f->step + 0.5) * chains[chain].length;
}

static double worst_error(const struct figures *f)
{
	double worst = 0;

	for (int i = 0; i < NR_CHAINS; i++)
		worst = fmax(worst, fmax(fabs(f->chains[i].region - true_cycles(f, i)),
					 fabs(f->chains[i].stage - true_cycles(f, i))));
	return worst;
}

static void print_reading(const char *name, const struct reading *r)
{
	printf("%-32s %7.1f %7.1f %7.1f\n", name, r->bare, r->region, r->stage);
}

static void print_default(const struct figures *f)
{
	char name[32];

	printf("\n%-32s %7s %7s %7s\n", "Cycles that work reads as", "bare", "region", "stage");
	for (int i = 0; i < NR_CHAINS; i++) {
		snprintf(name, sizeof(name), "%d cycles of dependent work", true_cycles(f, i));
		print_reading(name, &f->chains[i]);
	}
	print_reading("nothing", &f->empty);
	print_reading("bound by throughput", &f->independent);
	print_reading("ending in stores", &f->stores);

	printf("\nAn empty stage after one whose record is cold reads %.1f.\n", f->cold_stage);
	printf("An empty region whose record and counters are cold reads %.1f.\n", f->cold_region);
	printf("With kpmc's code in no cache, it reads %.1f.\n", f->cold_code);
	printf("A span around %d others reads %.1f, and %.1f with those disabled.\n", NR_INNER,
	       f->inner_on, f->inner_off);
	printf("Bare fenced reads cost %.0f, a pair %.0f (%.2f times that), a lap %.0f.\n",
	       f->bare_pair, f->pair, f->pair / f->bare_pair, f->lap);
}

static void print_paths(const struct figures *all)
{
	printf("\n%-14s %11s %11s %11s %7s %7s %11s\n", "Path", "worst error", "cold stage",
	       "cold region", "pair", "lap", "inner pair");
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		printf("%-14s %11.1f %11.1f %11.1f %7.0f %7.0f %11.0f\n", paths[i].name,
		       worst_error(&all[i]), all[i].cold_stage, all[i].cold_region, all[i].pair,
		       all[i].lap, all[i].inner_pair);
}

static void write_reading(FILE *file, const struct reading *r)
{
	fprintf(file, "\"bare\": %.1f, \"region\": %.1f, \"stage\": %.1f}", r->bare, r->region,
		r->stage);
}

static void write_figures(FILE *file, const struct figures *f)
{
	fputs("\"chains\": [", file);
	for (int i = 0; i < NR_CHAINS; i++) {
		fprintf(file, "%s\n  {\"true\": %d, ", i ? "," : "", true_cycles(f, i));
		write_reading(file, &f->chains[i]);
	}
	fputs("],\n \"empty\": {", file);
	write_reading(file, &f->empty);
	fputs(",\n \"throughput\": {", file);
	write_reading(file, &f->independent);
	fputs(",\n \"stores\": {", file);
	write_reading(file, &f->stores);
	fprintf(file, ",\n \"cold_stage\": %.1f, \"cold_region\": %.1f, \"cold_code\": %.1f,\n",
		f->cold_stage, f->cold_region, f->cold_code);
	fprintf(file, " \"inner_on\": %.1f, \"inner_off\": %.1f,\n", f->inner_on, f->inner_off);
	fprintf(file, " \"bare_pair\": %.1f, \"pair\": %.1f, \"lap\": %.1f, \"inner_pair\": %.1f",
		f->bare_pair, f->pair, f->lap, f->inner_pair);
}

static void write_json(const char *name, const struct figures *all)
{
	FILE *file = fopen(name, "w");

	if (!file)
		err(1, "%s", name);
	fprintf(file, "{\"counter\": \"%s\",\n ", rdpmc ? "rdpmc" : "rdtsc");
	write_figures(file, all);
	fputs(",\n \"paths\": {", file);
	for (size_t i = 1; i < ARRAY_SIZE(paths); i++) {
		fprintf(file, "%s\n\"%s\": {", i > 1 ? "," : "", paths[i].name);
		write_figures(file, &all[i]);
		fputc('}', file);
	}
	fputs("}}\n", file);
	if (ferror(file) || fclose(file))
		err(1, "%s", name);
}

static void stay_on_this_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		err(1, "cannot stay on one CPU");
}

int main(int argc, char **argv)
{
	static struct figures rounds[ARRAY_SIZE(paths)][MAX_ROUNDS], all[ARRAY_SIZE(paths)];
	long nr_rounds = 101;
	const char *no_rdpmc;
	char *rest = "";

	if (argc == 3)
		nr_rounds = strtol(argv[2], &rest, 10);
	if (argc < 2 || argc > 3 || *rest || nr_rounds < 1 || nr_rounds > MAX_ROUNDS)
		errx(2, "usage: bench-cpu FILE.json [ROUNDS], with 1 to %d rounds", MAX_ROUNDS);

	stay_on_this_cpu();
	no_rdpmc = pmu_open();
	rdpmc = !no_rdpmc;
	if (rdpmc)
		puts("Counters are read with RDPMC.");
	else
		printf("RDTSC stands in for RDPMC: %s.\nA cycle is 1/%d of a multiplication.\n",
		       no_rdpmc, CYCLES_PER_STEP);
	load_kernel_code(rdpmc);

	/* The paths take turns, so that a busy moment spoils few rounds of each. */
	for (int round = 0; round < nr_rounds; round++)
		for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
			run_round(&rounds[i][round], &paths[i].settings);
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		all[i] = medians(rounds[i], nr_rounds);

	print_default(all);
	print_paths(all);
	write_json(argv[1], all);
	return 0;
}
