// SPDX-License-Identifier: GPL-2.0
/*
 * Finding the functions that run whenever kpmc measures: those that read a counter
 * or the clock, and those that the kernel calls to handle a probe. A probe on one
 * would spoil the readings of other regions, and can make a read retry for ever.
 *
 * Which they are depends on the drivers and on the kernel's configuration. So each
 * new probe at first only counts its hits, while kpmc goes through those steps.
 */
#include <linux/ktime.h>
#include <linux/smp.h>
#include <linux/timekeeping.h>

#include "attach/dry_run.h"
#include "core/lock.h"
#include "core/pmu/counters.h"
#include "core/pmu/read.h"

/* An NMI or another CPU may hit a probe by chance, but not in each round of each try. */
#define ROUNDS	8
#define TRIES	3

/* The CPU that is in a dry run, with interrupts off. */
static int dry_cpu = -1;

int __kprobes kpmc_dry_run_entered(struct kprobe *kprobe, struct pt_regs *regs)
{
	if (READ_ONCE(dry_cpu) == raw_smp_processor_id())
		container_of(kprobe, struct kpmc_attachment, probe.kprobe)->dry_hits++;
	return 0;
}

/* A hit from within another probe's handler runs no handler, and counts as missed. */
static unsigned int kpmc_dry_run_missed(const struct kpmc_attachment *a)
{
	return READ_ONCE(a->probe.kprobe.nmissed);
}

static void kpmc_dry_run_round(void)
{
	const struct kpmc_cpu *cpu = kpmc_counters_cpu(dry_cpu);
	u64 totals[KPMC_MAX_EVENTS] __kpmc_uninitialized;

	ktime_get_mono_fast_ns();
	if (cpu->counting)
		kpmc_set_read_driver(&cpu->set, totals);

	kpmc_reference_call_all();
}

/* Leaves in each attachment's @dry_hits how often its probe was hit. */
static void kpmc_dry_run_once(struct list_head *batch)
{
	struct kpmc_attachment *a;
	unsigned int round;

	local_irq_disable();
	list_for_each_entry(a, batch, node)
		a->dry_hits = -kpmc_dry_run_missed(a);

	WRITE_ONCE(dry_cpu, smp_processor_id());
	for (round = 0; round < ROUNDS; round++)
		kpmc_dry_run_round();
	WRITE_ONCE(dry_cpu, -1);

	list_for_each_entry(a, batch, node)
		a->dry_hits += kpmc_dry_run_missed(a);
	local_irq_enable();
}

void kpmc_dry_run(struct list_head *batch)
{
	struct kpmc_attachment *a, *next;
	unsigned int n;
	LIST_HEAD(cleared);

	kpmc_lock();
	for (n = 0; n < TRIES && !list_empty(batch); n++) {
		kpmc_dry_run_once(batch);
		list_for_each_entry_safe(a, next, batch, node)
			if (a->dry_hits < ROUNDS)
				list_move_tail(&a->node, &cleared);
	}
	kpmc_unlock();

	list_for_each_entry(a, batch, node)
		kpmc_symbol_refuse(a->symbol, -EINVAL, " runs whenever kpmc %s; %s",
				   "reads a counter or handles a probe",
				   "a probe on it would spoil other regions");
	list_splice(&cleared, batch);
}
