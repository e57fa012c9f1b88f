// SPDX-License-Identifier: GPL-2.0
/*
 * The claim that a span which sleeps shows its own task's work, and how long it waited.
 *
 * The trial's task sleeps by waking a partner on the same CPU, which wakes it in turn. Three
 * spans are compared: work alone, a sleep alone, and the work around a sleep in which the
 * partner burns cycles. The third should read as the sum of the other two.
 */
#include <linux/kthread.h>
#include <linux/rcupdate.h>
#include <linux/timekeeping.h>

#include "core/span/account.h"
#include "core/span/switch.h"
#include "core/stats.h"
#include "selftest/sleep.h"

/* In multiplications. The scheduler's path varies, so the work must be long beside that. */
#define OWN_WORK	64000
#define PARTNER_WORK	(4 * OWN_WORK)

#define NR_ROUNDS	12

enum { WORK, SWITCH, READING, OFF_CPU_NS, PARTNER_NS, ELAPSED_NS, NR_FIGURES };

static const char * const figure_names[NR_FIGURES] = {
	[WORK] = "work",
	[SWITCH] = "switch",
	[READING] = "reading",
	[OFF_CPU_NS] = "off_cpu_ns",
	[PARTNER_NS] = "partner_ns",
	[ELAPSED_NS] = "elapsed_ns",
};

/* Both tasks are bound to one CPU, so what they share needs no barrier but the compiler's. */
struct kpmc_sleep {
	struct task_struct *sleeper, *partner;
	struct kpmc_record *record;
	unsigned int own_work, partner_work;
	bool sleeps;
	bool is_partners_turn;
	u64 partner_ns;
};

static int kpmc_sleep_partner(void *data)
{
	struct kpmc_sleep *s = data;
	u64 start;

	for (;;) {
		set_current_state(TASK_IDLE);
		if (kthread_should_stop())
			break;
		if (!READ_ONCE(s->is_partners_turn)) {
			schedule();
			continue;
		}
		__set_current_state(TASK_RUNNING);

		start = ktime_get_mono_fast_ns();
		kpmc_work_multiply(s->partner_work);
		s->partner_ns = ktime_get_mono_fast_ns() - start;
		barrier();
		WRITE_ONCE(s->is_partners_turn, false);
		wake_up_process(s->sleeper);
	}
	__set_current_state(TASK_RUNNING);
	return 0;
}

/*
 * Waiting for a completion would offer the CPU first, and the task would seldom sleep. A fully
 * preemptible kernel may still switch at the wake-up, which a span follows in the same way.
 */
static void kpmc_sleep_wait_for_partner(struct kpmc_sleep *s)
{
	WRITE_ONCE(s->is_partners_turn, true);
	wake_up_process(s->partner);
	for (;;) {
		set_current_state(TASK_UNINTERRUPTIBLE);
		if (!READ_ONCE(s->is_partners_turn))
			break;
		schedule();
	}
	__set_current_state(TASK_RUNNING);
}

static void kpmc_sleep_inside_span(void *data)
{
	struct kpmc_sleep *s = data;

	kpmc_work_multiply(s->own_work / 2);
	if (s->sleeps)
		kpmc_sleep_wait_for_partner(s);
	kpmc_work_multiply(s->own_work / 2);
}

/* Make the span of the figure WORK, SWITCH or READING. Returns false if it was dropped. */
static bool kpmc_sleep_span(struct kpmc_sleep *s, unsigned int figure, u64 *cycles)
{
	s->own_work = figure == SWITCH ? 0 : OWN_WORK;
	s->partner_work = figure == READING ? PARTNER_WORK : 0;
	s->sleeps = figure != WORK;

	kpmc_trial_zero(s->record);
	kpmc_work_call(kpmc_sleep_inside_span, s);
	*cycles = max_t(s64, s->record->event[KPMC_CLAIM_CYCLES].sum, 0);
	return s->record->ops == 1;
}

/* Interrupts are on, so each figure is the mean of the middle half of its rounds. */
static int kpmc_sleep_run_rounds(struct kpmc_sleep *s, struct kpmc_trial_setup *setup)
{
	u64 values[NR_FIGURES][NR_ROUNDS], start;
	unsigned int tries, i, n = 0;
	bool recorded;

	for (tries = 0; n < NR_ROUNDS; tries++) {
		if (tries == 2 * NR_ROUNDS)
			return -EAGAIN;

		recorded = kpmc_sleep_span(s, WORK, &values[WORK][n]);
		recorded &= kpmc_sleep_span(s, SWITCH, &values[SWITCH][n]);
		start = ktime_get_mono_fast_ns();
		recorded &= kpmc_sleep_span(s, READING, &values[READING][n]);
		values[ELAPSED_NS][n] = ktime_get_mono_fast_ns() - start;
		values[OFF_CPU_NS][n] = s->record->off_cpu.sum;
		values[PARTNER_NS][n] = s->partner_ns;
		if (recorded)
			n++;
	}

	for (i = 0; i < NR_FIGURES; i++)
		kpmc_claim_add(setup, figure_names[i], kpmc_middle_mean(values[i], n, n / 4, 1));
	return 0;
}

static int kpmc_sleep_measure(struct kpmc_trial_setup *setup)
{
	struct kpmc_sleep s = { .sleeper = current, .record = setup->records[KPMC_WORK_REGION] };
	unsigned int cpu = setup->trial->cpu;
	int ret;

	s.partner = kthread_create(kpmc_sleep_partner, &s, "kpmc_selftest");
	if (IS_ERR(s.partner))
		return kpmc_fail(&setup->trial->cause, -ENOMEM, "cannot start a thread (%pe)",
				 s.partner);
	kthread_bind(s.partner, cpu);

	/* Nothing else is being counted, so the CPU's account is free for the trial's set. */
	kpmc_account_start(cpu, &setup->set, &setup->costs);
	ret = kpmc_sleep_run_rounds(&s, setup);
	kpmc_account_stop(cpu);

	kthread_stop(s.partner);
	synchronize_rcu();
	return ret;
}

int kpmc_sleep_run(struct kpmc_claim *claim)
{
	int ret;

	ret = kpmc_switch_get(NULL, &claim->trial.cause);
	if (ret) {
		kpmc_claim_give_up(claim, ret);
		return 0;
	}

	claim->trial.needs_quiet = true;
	ret = kpmc_trial_run(&claim->trial, kpmc_sleep_measure);
	kpmc_switch_put(NULL);
	return ret;
}
