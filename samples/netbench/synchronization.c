// SPDX-License-Identifier: GPL-2.0
/*
 * Three ways to count packets, to be run with cpus=N; and two empty critical sections.
 */
#include <linux/atomic.h>
#include <linux/bottom_half.h>
#include <linux/percpu.h>
#include <linux/rcupdate.h>
#include <linux/spinlock.h>

#include "netbench.h"

static __cacheline_aligned_in_smp DEFINE_SPINLOCK(count_lock);
static unsigned long locked_count;
static atomic_long_t atomic_count __cacheline_aligned_in_smp;
static DEFINE_PER_CPU(unsigned long, cpu_count);

static int under_spinlock(struct kpmc_bench *bench)
{
	kpmc_bench_loop(bench) {
		spin_lock(&count_lock);
		locked_count++;
		spin_unlock(&count_lock);
	}
	return 0;
}

static int atomically(struct kpmc_bench *bench)
{
	kpmc_bench_loop(bench)
		atomic_long_inc(&atomic_count);
	return 0;
}

static int on_this_cpu(struct kpmc_bench *bench)
{
	kpmc_bench_loop(bench) {
		this_cpu_inc(cpu_count);
		barrier();
	}
	return 0;
}

DEFINE_KPMC_VARIANT(increment, spinlock, under_spinlock, TAKES_SPINLOCKS);
DEFINE_KPMC_VARIANT(increment, atomic, atomically);
DEFINE_KPMC_VARIANT(increment, per_cpu, on_this_cpu);

static int bh_section(struct kpmc_bench *bench)
{
	kpmc_bench_loop(bench) {
		local_bh_disable();
		local_bh_enable();
	}
	return 0;
}

DEFINE_KPMC_BENCH(local_bh_disable, bh_section, .needs_irqs = true, TAKES_SPINLOCKS);

static int rcu_section(struct kpmc_bench *bench)
{
	kpmc_bench_loop(bench) {
		rcu_read_lock();
		rcu_read_unlock();
	}
	return 0;
}

DEFINE_KPMC_BENCH(rcu_read_lock, rcu_section);
