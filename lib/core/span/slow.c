// SPDX-License-Identifier: GPL-2.0
/*
 * Tracing and keeping slow calls. slow.h has the overview.
 */
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/stacktrace.h>
#include <linux/timekeeping.h>

#include "core/span/parts.h"
#include "core/span/slow.h"

#define CREATE_TRACE_POINTS
#include <kpmc/trace/tail.h>

/*
 * If each call is slower than the last, each would be kept. So a ranking has an allowance:
 * it takes this many times its capacity at once, and then one call in each period.
 */
#define BURST		8
#define PERIOD_NS	NSEC_PER_MSEC

struct kpmc_slow_call __percpu *kpmc_slow_drafts;

/*
 * Set while a CPU makes a draft or holds a keeper's lock. A call that ends meanwhile, in an
 * NMI or in an attached function, is not kept. So no CPU waits for a lock while it has one.
 */
static DEFINE_PER_CPU(bool, busy);

static __always_inline bool kpmc_slow_enter(unsigned long *flags)
{
	raw_local_irq_save(*flags);
	if (raw_cpu_read(busy)) {
		raw_local_irq_restore(*flags);
		return false;
	}
	raw_cpu_write(busy, true);
	barrier();
	return true;
}

static __always_inline void kpmc_slow_leave(unsigned long flags)
{
	barrier();
	raw_cpu_write(busy, false);
	raw_local_irq_restore(flags);
}

static __always_inline s64 kpmc_slow_value(const s64 *net, u64 off_cpu, unsigned int ranking)
{
	return ranking == KPMC_BY_COST ? net[0] : off_cpu;
}

static const char * __kprobes kpmc_slow_context(void)
{
	if (in_nmi())
		return "nmi";
	if (in_hardirq())
		return "interrupt";
	return in_serving_softirq() ? "softirq" : "task";
}

/* Copy the costliest parts from the task's log, from @level on. */
static void __kprobes kpmc_slow_draft_parts(struct kpmc_slow_call *call, u32 level,
					    unsigned int nr_events)
{
	struct kpmc_account *account = kpmc_account_here();
	struct kpmc_parts *log = READ_ONCE(account->parts);
	struct kpmc_part *first, *end, *part, *best;
	u64 *word = call->parts;
	unsigned int i;

	call->has_all_parts = log;
	if (!log)
		return;
	first = kpmc_parts_gather(account, log, level);
	end = &log->part[min_t(u32, account->nr_parts, KPMC_MAX_PARTS)];

	/* They all have one level now, so their order in the log no longer matters. */
	for (; first < end; first++) {
		for (best = first, part = first; part < end; part++) {
			if (part->row == KPMC_PART_LOST)
				call->has_all_parts = false;
			if (part->row > KPMC_PART_LOST &&
			    (best->row <= KPMC_PART_LOST || part->net[0] > best->net[0]))
				best = part;
		}
		if (best->row <= KPMC_PART_LOST)
			return;
		if (word + 2 + nr_events > call->parts + KPMC_PART_WORDS) {
			call->has_all_parts = false;
			return;
		}

		*word++ = best->row;
		*word++ = best->calls;
		for (i = 0; i < nr_events; i++)
			*word++ = best->net[i];
		call->nr_parts++;
		swap(*first, *best);
	}
}

static void __kprobes kpmc_slow_draft(struct kpmc_slow_call *call, const struct kpmc_record *record,
				      const struct kpmc_keeper *keeper,
				      const struct kpmc_finished *finished, u64 now)
{
	unsigned int i;

	call->time_ns = now;
	for (i = 0; i < record->nr_events; i++)
		call->net[i] = finished->net[i];
	call->off_cpu = finished->off_cpu;
	call->ops = finished->ops;
	call->bytes = 0;
	call->cpu = raw_smp_processor_id();
	call->pid = current->tgid;
	call->tid = current->pid;
	for (i = 0; i < TASK_COMM_LEN - 1; i++)
		call->comm[i] = READ_ONCE(current->comm[i]);
	call->context = kpmc_slow_context();
	call->interrupted = finished->interrupted;
	call->nr_args = 0;
	call->nr_frames = 0;
	call->nr_parts = 0;
	call->has_all_parts = true;

	/* The parts come first: the unwinder may run attached functions, which add to them. */
	if (finished->span)
		kpmc_slow_draft_parts(call, finished->parts_level, record->nr_events);
#ifdef CONFIG_STACKTRACE
	call->nr_frames = stack_trace_save(call->stack, KPMC_MAX_FRAMES, 0);
#endif
	if (keeper->describe)
		keeper->describe(finished->span, call);
}

/*
 * Whether @ranking may take a call with this @value @now. Once its allowance is spent, it
 * takes only calls that are a quarter above its least, or 3% above its greatest.
 */
static bool __kprobes kpmc_ranking_affords(const struct kpmc_keeper *keeper,
					   const struct kpmc_ranking *ranking, s64 value, u64 now)
{
	s64 least = READ_ONCE(ranking->least), greatest = READ_ONCE(ranking->greatest);

	return READ_ONCE(ranking->paid_until) < now + (u64)BURST * keeper->capacity * PERIOD_NS ||
	       value > least + least / 4 || value > greatest + greatest / 32;
}

/* Put @call in place of the least, unless another CPU has raised that. Needs the keeper's lock. */
static void __kprobes kpmc_ranking_insert(struct kpmc_keeper *keeper, unsigned int which,
					  const struct kpmc_slow_call *call)
{
	struct kpmc_ranking *ranking = &keeper->ranking[which];
	s64 value = kpmc_slow_value(call->net, call->off_cpu, which);
	struct kpmc_slow_call *other, *calls = ranking->calls;
	u64 allowance = (u64)BURST * keeper->capacity * PERIOD_NS, now = call->time_ns;
	s64 least = S64_MAX;

	if (value <= ranking->least)
		return;
	other = calls;
	if (ranking->nr < keeper->capacity)
		other += ranking->nr++;
	else
		while (kpmc_slow_value(other->net, other->off_cpu, which) != ranking->least)
			other++;
	*other = *call;
	WRITE_ONCE(keeper->has_news, true);

	WRITE_ONCE(ranking->greatest, max(ranking->greatest, value));
	WRITE_ONCE(ranking->paid_until,
		   PERIOD_NS + clamp(ranking->paid_until, now, now + allowance));
	if (ranking->nr < keeper->capacity)
		return;
	for (other = calls; other < calls + ranking->nr; other++)
		least = min(least, kpmc_slow_value(other->net, other->off_cpu, which));
	WRITE_ONCE(ranking->least, least);
}

/* Offer @finished to each ranking of @keeper. The first that takes it makes the draft. */
static void __kprobes kpmc_keeper_offer(struct kpmc_keeper *keeper,
					const struct kpmc_record *record,
					const struct kpmc_finished *finished, u64 *kept_ns)
{
	struct kpmc_slow_call *draft = raw_cpu_ptr(kpmc_slow_drafts);
	unsigned int which;

	for (which = 0; which < KPMC_NR_RANKINGS; which++) {
		s64 value = kpmc_slow_value(finished->net, finished->off_cpu, which);
		u64 now;

		if (value <= READ_ONCE(keeper->ranking[which].least))
			continue;
		now = ktime_get_mono_fast_ns();
		if (!kpmc_ranking_affords(keeper, &keeper->ranking[which], value, now))
			continue;
		if (!*kept_ns) {
			kpmc_slow_draft(draft, record, keeper, finished, now);
			*kept_ns = now;
		}
		arch_spin_lock(&keeper->lock);
		kpmc_ranking_insert(keeper, which, draft);
		arch_spin_unlock(&keeper->lock);
	}
}

static void __kprobes kpmc_slow_trace(const struct kpmc_record *record,
				      const struct kpmc_finished *finished)
{
	u64 values[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	unsigned int i;

	for (i = 0; i < record->nr_events; i++)
		values[i] = max_t(s64, finished->net[i], 0);
	trace_kpmc_tail(record->name, finished->ops, values, record->nr_events);
}

u64 __kprobes kpmc_slow_check(struct kpmc_record *record, const struct kpmc_finished *finished)
{
	s64 threshold = finished->is_stage ? S64_MAX : record->options.tail;
	struct kpmc_keeper *keeper;
	unsigned long flags;
	u64 kept_ns = 0;

	/* Calibration's records belong to no row. Its calls go on as if they had been kept. */
	if (!record->keepers)
		return 1;
	if (finished->net[0] > threshold)
		kpmc_slow_trace(record, finished);

	keeper = READ_ONCE(*record->keepers);
	if (keeper) {
		if (!kpmc_slow_enter(&flags))
			return 0;
		for (; keeper; keeper = READ_ONCE(keeper->next)) {
			kpmc_keeper_offer(keeper, record, finished, &kept_ns);
			threshold = min(threshold, READ_ONCE(keeper->ranking[KPMC_BY_COST].least));
		}
		kpmc_slow_leave(flags);
	}
	kpmc_record_set_threshold(record, threshold);
	return kept_ns;
}

/* The calls of both rankings are one array. Those that are not in use are harmless to change. */
#define for_each_call(call, keeper) \
	for ((call) = (keeper)->calls; (call) < (keeper)->calls + 2 * (keeper)->capacity; (call)++)

void __kprobes kpmc_slow_add_bytes(const struct kpmc_record *record, u64 time_ns, u64 bytes)
{
	struct kpmc_slow_call *call;
	struct kpmc_keeper *keeper;
	unsigned long flags;

	if (!record->keepers || !kpmc_slow_enter(&flags))
		return;
	for (keeper = READ_ONCE(*record->keepers); keeper; keeper = READ_ONCE(keeper->next)) {
		arch_spin_lock(&keeper->lock);
		for_each_call(call, keeper)
			if (call->time_ns == time_ns && call->tid == current->pid)
				call->bytes = bytes;
		arch_spin_unlock(&keeper->lock);
	}
	kpmc_slow_leave(flags);
}

/* For a task, which never finds its CPU busy. */
static unsigned long kpmc_keeper_lock(struct kpmc_keeper *keeper)
{
	unsigned long flags;

	kpmc_slow_enter(&flags);
	arch_spin_lock(&keeper->lock);
	return flags;
}

static void kpmc_keeper_unlock(struct kpmc_keeper *keeper, unsigned long flags)
{
	arch_spin_unlock(&keeper->lock);
	kpmc_slow_leave(flags);
}

void kpmc_keeper_clear(struct kpmc_keeper *keeper)
{
	unsigned long flags = kpmc_keeper_lock(keeper);

	keeper->ranking[KPMC_BY_COST] = (struct kpmc_ranking) { keeper->calls, .least = S64_MIN };
	keeper->ranking[KPMC_BY_WAIT] = (struct kpmc_ranking) { keeper->calls + keeper->capacity };
	kpmc_keeper_unlock(keeper, flags);
}

bool kpmc_keeper_read(struct kpmc_keeper *keeper, unsigned int ranking, unsigned int index,
		      struct kpmc_slow_call *copy)
{
	struct kpmc_slow_call *call = &keeper->ranking[ranking].calls[index];
	unsigned long flags = kpmc_keeper_lock(keeper);
	bool exists = index < keeper->ranking[ranking].nr;

	if (!ranking && !index)
		WRITE_ONCE(keeper->has_news, false);
	if (exists) {
		*copy = *call;
		call->is_reported = true;
	}
	kpmc_keeper_unlock(keeper, flags);
	return exists;
}

void kpmc_keeper_forget_module(struct kpmc_keeper *keeper, const struct module *module)
{
	struct kpmc_slow_call *call;
	unsigned long flags;
	unsigned int i;

	for_each_call(call, keeper) {
		flags = kpmc_keeper_lock(keeper);
		for (i = 0; i < call->nr_frames; i++)
			if (within_module(call->stack[i], module))
				call->stack[i] = 0;
		kpmc_keeper_unlock(keeper, flags);
	}
}
