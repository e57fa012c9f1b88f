// SPDX-License-Identifier: GPL-2.0
/*
 * Plays a program of nested regions, stages, functions, latencies, work and waits.
 * The parameter "program" is a list of steps, each an index into steps[] and an argument.
 * Writing N to "run" plays it N times.
 *
 * A step always takes the same instructions, so a program's length is known. Interrupts
 * are off except in a wait.
 */
#include <kpmc/kpmc.h>
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/sched.h>

struct step {
	unsigned int kind;	/* 0 ends a body */
	unsigned int argument;
};

static unsigned int program[512];
module_param_array(program, uint, NULL, 0200);

static noinline const struct step *body(const struct step *step);

static const struct step *end(const struct step *step)
{
	return step + 1;
}

static const struct step *work(const struct step *step)
{
	unsigned int i;

	for (i = step->argument; i; i--)
		barrier();
	return step + 1;
}

static const struct step *sleep(const struct step *step)
{
	local_irq_enable();
	usleep_range(step->argument, step->argument + 1);
	local_irq_disable();
	return step + 1;
}

static const struct step *migrate(const struct step *step)
{
	unsigned int other = !smp_processor_id();

	local_irq_enable();
	set_cpus_allowed_ptr(current, cpumask_of(other));
	local_irq_disable();
	return step + 1;
}

#define DEFINE_REGION(name)						\
DEFINE_KPMC_REGION(name);						\
static const struct step *player_##name(const struct step *step)	\
{									\
	KPMC_SPAN(span);						\
									\
	kpmc_begin(name, &span);					\
	step = body(step + 1);						\
	kpmc_end(&span);						\
	return step;							\
}

#define DEFINE_STAGED(name)						\
DEFINE_KPMC_REGION(name);						\
DEFINE_KPMC_STAGE(name, first);						\
DEFINE_KPMC_STAGE(name, second);					\
static const struct step *player_##name(const struct step *step)	\
{									\
	KPMC_SPAN(span);						\
									\
	kpmc_begin(name, &span);					\
	step = body(step + 1);						\
	kpmc_lap(&span, first);						\
	step = body(step);						\
	kpmc_lap(&span, second);					\
	step = body(step);						\
	kpmc_end(&span);						\
	return step;							\
}

/* The last statement keeps the call from being a jump, and the functions from being merged. */
#define DEFINE_FUNCTION(name)						\
static const struct step *player_##name(const struct step *step)	\
{									\
	step = body(step + 1);						\
	asm volatile("/* " #name " */");				\
	return step;							\
}

#define DEFINE_LATENCY(name)						\
DEFINE_KPMC_LATENCY(name);						\
static const struct step *player_##name(const struct step *step)	\
{									\
	static struct kpmc_stamp stamp;					\
									\
	kpmc_latency_begin(name, &stamp);				\
	step = body(step + 1);						\
	kpmc_latency_end(name, &stamp);					\
	return step;							\
}

DEFINE_REGION(region0)
DEFINE_REGION(region1)
DEFINE_REGION(region2)
DEFINE_STAGED(staged0)
DEFINE_STAGED(staged1)
DEFINE_FUNCTION(function0)
DEFINE_FUNCTION(function1)
DEFINE_FUNCTION(function2)
DEFINE_LATENCY(latency0)
DEFINE_LATENCY(latency1)

DEFINE_KPMC_REGION(unended);

static const struct step *leave_open(const struct step *step)
{
	KPMC_SPAN(span);

	kpmc_begin(unended, &span);
	return step + 1;
}

/* Each plays one step with its bodies, and returns the step after those. */
static const struct step *(* const steps[])(const struct step *step) = {
	end, work, sleep, migrate, leave_open,
	player_region0, player_region1, player_region2, player_staged0, player_staged1,
	player_function0, player_function1, player_function2, player_latency0, player_latency1,
};

static noinline const struct step *body(const struct step *step)
{
	unsigned int kind;

	do {
		kind = step->kind;
		step = steps[kind](step);
	} while (kind);
	return step;
}

static int run(const char *text, const struct kernel_param *param)
{
	unsigned int times;

	if (kstrtouint(text, 0, &times))
		return -EINVAL;

	set_cpus_allowed_ptr(current, cpumask_of(0));
	while (times--) {
		local_irq_disable();
		body((const struct step *)program);
		local_irq_enable();
	}
	return 0;
}

static const struct kernel_param_ops run_ops = { .set = run };
module_param_cb(run, &run_ops, NULL, 0200);

MODULE_DESCRIPTION("kpmc test: programs of known length");
MODULE_LICENSE("GPL");
