// SPDX-License-Identifier: GPL-2.0
/*
 * Regions as real drivers have them. Write "JOB NUMBER [NAME]" to the parameter "run".
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/smp.h>

#include "driver.h"

#define CALLS 10

DEFINE_KPMC_REGION(RECEIVE);
DEFINE_KPMC_STAGE(rx, deliver);

static DEFINE_KPMC_REGION(tx);
DEFINE_KPMC_STAGE(tx, parse);
DEFINE_KPMC_STAGE(tx, map);

static DEFINE_KPMC_REGION(poll);
DEFINE_KPMC_STAGE(poll, ring);

static DEFINE_KPMC_REGION_ARRAY(verdict, 4);
static DEFINE_KPMC_REGION(outer);
static DEFINE_KPMC_LATENCY(request);
static DEFINE_KPMC_LATENCY(flush);

static_assert(sizeof(struct kpmc_stamp) == 8);

static int last_index;
module_param(last_index, int, 0444);

static char name[128];
static struct kpmc_stamp stamp;

static void both_files(int unused)
{
	receive();
	receive_elsewhere();
}

static void transmit(int unused)
{
	KPMC_SPAN(span);

	kpmc_begin(tx, &span);
	NOPS(20);
	kpmc_lap(&span, parse);
	kpmc_end(&span);
}

static void wrong_stage(int unused)
{
	KPMC_SPAN(span);

	kpmc_begin(rx, &span);
	kpmc_lap(&span, map);
	kpmc_end(&span);
}

static void poll_queue(int index)
{
	KPMC_SPAN(span);

	kpmc_begin_at(poll, index, &span);
	NOPS(30);
	kpmc_lap(&span, ring);
	NOPS(70);
	kpmc_end_bytes(&span, 2, 400);
	kpmc_end_bytes(&span, 2, 400);
}

static noinline void judge(int index)
{
	KPMC_SPAN(span);

	kpmc_begin(verdict, &span);
	NOPS(100);
	kpmc_set_instance(&span, index);
	kpmc_end(&span);
}

static noinline void with_bytes(void)
{
	KPMC_SPAN(span);

	kpmc_begin(verdict, &span);
	NOPS(100);
	kpmc_end_bytes(&span, 1, 64);
}

static void around(int index)
{
	KPMC_SPAN(span);

	kpmc_begin(outer, &span);
	judge(index);
	with_bytes();
	kpmc_end(&span);
}

static void add(int unused)
{
	last_index = kpmc_instance_add(poll, "%s", name);
}

static void add_many(int count)
{
	while (count--)
		last_index = kpmc_instance_add(request, "q%d", count);
}

static void remove(int index)
{
	kpmc_instance_remove(poll, index);
}

/* The span must go neither to the instance that is gone nor to its successor. */
static void replace_in_span(int index)
{
	KPMC_SPAN(span);

	kpmc_begin_at(poll, index, &span);
	remove(index);
	add(0);
	kpmc_lap(&span, ring);
	kpmc_end(&span);
}

static void submit(int unused)
{
	kpmc_latency_begin(request, &stamp);
}

static void complete_here(void *index)
{
	kpmc_latency_end_at(request, *(int *)index, &stamp);
}

/* In an interrupt, on the last CPU. */
static void complete_request(int index)
{
	smp_call_function_single(cpumask_last(cpu_online_mask), complete_here, &index, true);
}

static void sleep_in_request(int index)
{
	submit(0);
	usleep_range(5000, 5001);
	complete_request(index);
}

static void misuse(int unused)
{
	KPMC_SPAN(span);

	memset(&stamp, 0x6b, sizeof(stamp));
	kpmc_latency_end(request, &stamp);
	kpmc_latency_begin(flush, &stamp);
	kpmc_latency_end(request, &stamp);
	kpmc_begin(request, &span);
	kpmc_end(&span);
	kpmc_latency_begin(outer, &stamp);
	kpmc_latency_end(outer, &stamp);
}

static const struct job {
	const char *name;
	void (*run)(int number);
	unsigned int times;
	bool sleeps;
} jobs[] = {
	{ "both_files", both_files, CALLS },
	{ "transmit", transmit, CALLS },
	{ "wrong_stage", wrong_stage, CALLS },
	{ "poll", poll_queue, CALLS },
	{ "judge", judge, CALLS },
	{ "around", around, CALLS },
	{ "add", add, 1, true },
	{ "add_many", add_many, 1, true },
	{ "remove", remove, 1, true },
	{ "replace_in_span", replace_in_span, 1, true },
	{ "submit", submit, 1 },
	{ "complete", complete_request, 1 },
	{ "request", sleep_in_request, CALLS, true },
	{ "misuse", misuse, 1 },
};

static int run_set(const char *text, const struct kernel_param *param)
{
	const struct job *job;
	int number, length = 0;
	unsigned int i;
	char word[32];

	if (sscanf(text, "%31s %d%n", word, &number, &length) != 2)
		return -EINVAL;
	strscpy(name, skip_spaces(text + length), sizeof(name));

	for (job = jobs; job < jobs + ARRAY_SIZE(jobs); job++) {
		if (strcmp(word, job->name))
			continue;
		/* A span that is preempted would be dropped. */
		if (!job->sleeps)
			preempt_disable();
		for (i = 0; i < job->times; i++)
			job->run(number);
		if (!job->sleeps)
			preempt_enable();
		return 0;
	}
	return -EINVAL;
}

static const struct kernel_param_ops run_ops = { .set = run_set };
module_param_cb(run, &run_ops, NULL, 0200);

MODULE_DESCRIPTION("kpmc test: instances, stages, bytes and latency");
MODULE_LICENSE("GPL");
