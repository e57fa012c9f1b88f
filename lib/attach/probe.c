// SPDX-License-Identifier: GPL-2.0
/*
 * The handlers. One begins a span at a function's entry, and the other ends it at the
 * return. The span is kept in the call's kretprobe instance, so recursion and sleeping
 * work as they do with the macros.
 *
 * A call is dropped if its probe is no longer of the type that was calibrated.
 * register.c says how that can be.
 *
 * The core charges for an ordinary call, as account.h describes. The handlers charge
 * for whatever makes a call cost more or less than that.
 */
#include <asm/syscall.h>
#include <kpmc/kpmc.h>

#include "attach/learn.h"
#include "attach/probe.h"
#include "core/record/record.h"
#include "core/span/account.h"

DEFINE_PER_CPU(struct kpmc_probe_costs, kpmc_probe_no_costs);

#ifdef CONFIG_X86_64

#include <asm/text-patching.h>

/* The first byte of the probed code, a breakpoint's or a jump's; 0 if it cannot change. */
static __always_inline u8 kpmc_probe_opcode(const struct kprobe *kprobe)
{
	return kprobe->flags & KPROBE_FLAG_FTRACE ? 0 : READ_ONCE(*kprobe->addr);
}

static __always_inline bool kpmc_probe_has_changed(const struct kpmc_probe *probe, u8 opcode)
{
	return opcode != probe->opcode;
}

/* The kernel handles a breakpoint as an NMI, which adds this to hardirq_count(). */
static __always_inline u32 kpmc_probe_hardirqs(u8 opcode)
{
	return opcode == INT3_INSN_OPCODE ? HARDIRQ_OFFSET : 0;
}

/* Whether the call's return will enable interrupts, as it frees the instance. */
static __always_inline bool kpmc_return_enables_irqs(const struct pt_regs *regs)
{
	return regs->flags & X86_EFLAGS_IF;
}

#else

static __always_inline u8 kpmc_probe_opcode(const struct kprobe *kprobe)
{
	return 0;
}

static __always_inline bool kpmc_probe_has_changed(const struct kpmc_probe *probe, u8 opcode)
{
	return false;
}

static __always_inline u32 kpmc_probe_hardirqs(u8 opcode)
{
	return 0;
}

static __always_inline bool kpmc_return_enables_irqs(const struct pt_regs *regs)
{
	return false;
}

#endif

/*
 * Returns what a kprobe's handler returns: whether the probed instruction has been done.
 * arm64 would take a second exception to step over it, which costs as much as the first.
 * But the handlers of other tracers on the same function only run if this returns 0.
 */
static __always_inline int kpmc_probe_emulate(const struct kprobe *kprobe, struct pt_regs *regs)
{
#ifdef CONFIG_ARM64
	bool is_alone = READ_ONCE(kprobe->list.next) == READ_ONCE(kprobe->list.prev);

	if ((__force u32)kprobe->opcode == KPMC_ARM64_SAVE_LR && is_alone) {
		regs->regs[9] = regs->regs[30];
		regs->pc += AARCH64_INSN_SIZE;
		return 1;
	}
#endif
	return 0;
}

u32 kpmc_probe_trap(const struct kpmc_probe *probe)
{
	return kpmc_probe_hardirqs(probe->opcode) ? NMI_OFFSET + HARDIRQ_OFFSET : 0;
}

/* Add a @cost of @probe's to @excluded, so many @times. It takes as long for any number. */
static __always_inline void kpmc_probe_add(struct kpmc_probe *probe, u64 *excluded,
					   enum kpmc_probe_cost cost, long times)
{
	const s32 *of = raw_cpu_ptr(READ_ONCE(probe->costs))->of[cost];
	unsigned int i, nr = kpmc_account_here()->nr_events;

	if (cost == KPMC_PROBE_IRQ_ENABLE && !KPMC_IRQS_COST_MORE)
		return;
	OPTIMIZER_HIDE_VAR(times);
	for (i = 0; i < nr; i++)
		excluded[i] += of[i] * times;
}

static __always_inline void kpmc_probe_charge(struct kpmc_probe *probe, enum kpmc_probe_cost cost,
					      long times)
{
	kpmc_probe_add(probe, kpmc_account_here()->excluded, cost, times);
}

static __always_inline unsigned long kpmc_probe_argument(struct pt_regs *regs, unsigned int n)
{
#ifdef CONFIG_HAVE_FUNCTION_ARG_ACCESS_API
	return regs_get_kernel_argument(regs, n);
#else
	return 0;
#endif
}

static __always_inline void kpmc_probe_miss(struct kpmc_function *function)
{
	kpmc_record_drop(function->descriptor.slots, KPMC_DROP_MISSED);
	WRITE_ONCE(function->has_missed, true);
}

/* Whether @function's row is enabled. If so, its slots may be read. */
static __always_inline bool kpmc_probe_is_enabled(struct kpmc_function *function)
{
	/* The core sets up the slots and then enables the key. Read them in the other order. */
	return atomic_read_acquire(&function->descriptor.key.key.enabled);
}

/* Ask @record's filter about a call that has no span yet. */
static __always_inline bool kpmc_probe_passes(const struct kpmc_record *record)
{
	const struct kpmc_filter *filter = READ_ONCE(record->options.filter);

	return !filter || filter->passes(filter, NULL);
}

/* Deal with what is unusual about @probe. Returns false if this is no call to measure. */
static noinline bool __kprobes kpmc_probe_enter_unusual(struct kpmc_probe *probe,
							struct kpmc_call *outer, u32 context,
							struct pt_regs *regs)
{
	struct kpmc_function *function = probe->function;
	bool is_nested = outer->context == context, is_first = !outer->has_continued;
	bool continues, unused;
	struct kpmc_path *path;

	kpmc_probe_charge(probe, KPMC_PROBE_UNUSUAL, 1);
	kpmc_probe_charge(probe, KPMC_PROBE_HOP, READ_ONCE(probe->hops));

	if (unlikely(READ_ONCE(probe->learns))) {
		if (kpmc_probe_is_enabled(function) && !kpmc_call_is_ignored(context) &&
		    kpmc_probe_passes(kpmc_record_here(function->descriptor.slots))) {
			kpmc_record_drop(function->descriptor.slots, KPMC_DROP_COUNTER_LOST);
			kpmc_learn_entered(regs, context);
		}
		return false;
	}

	/* A function calls its own part at most once, and that is still the same call. */
	path = kpmc_pick_pointer(is_nested, outer->path, function->paths->others);
	continues = probe->is_part & is_nested & is_first &
		    (READ_ONCE(path->owner) == function->paths);
	WRITE_ONCE(*(bool *)kpmc_pick_pointer(continues, &outer->has_continued, &unused), true);
	return !continues;
}

/* This is rare and of varying length, so it measures what it takes. */
static noinline struct kpmc_path * __kprobes kpmc_probe_search_path(struct kpmc_probe *probe,
								    struct kpmc_call *outer,
								    u32 context)
{
	struct kpmc_paths *paths = probe->function->paths;
	struct kpmc_account *account = kpmc_account_here();
	u64 own[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	bool enclosed = account->open && kpmc_account_read(account, own);
	struct kpmc_path *path;

	/* A caller that has been detached meanwhile counts as none. */
	if (outer->context == context && READ_ONCE(outer->path->live) == outer->id)
		path = kpmc_path_find(paths, outer->path, kpmc_path_key(outer->id, paths));
	else
		path = kpmc_path_find(paths, NULL, kpmc_path_key(context, paths));

	if (enclosed)
		kpmc_account_rewind(account, own);
	kpmc_probe_charge(probe, KPMC_PROBE_SEARCH, 1);
	return path;
}

/*
 * Decide whether sampling passes over @call, and tell @record. Inside a call with the same
 * period, that one's decision holds. So a tree is measured whole, and its shares stay true.
 * Otherwise each path counts down by itself, so that rare ones are measured too.
 */
static noinline void __kprobes kpmc_probe_sample(struct kpmc_call *call,
						 const struct kpmc_call *outer,
						 struct kpmc_record *record, bool passes)
{
	struct kpmc_path_counts *counts = raw_cpu_ptr(call->path->counts);
	u32 sample = record->options.sample, skip = counts->skip;
	u32 next = kpmc_pick(skip, skip - 1, kpmc_record_random(record, 2 * sample - 1));
	bool follows = outer->sample == sample, is_live = kpmc_record_live(record);
	bool counts_here = passes & is_live;

	call->sample = sample;
	call->skipped = kpmc_pick(follows, outer->skipped, !!skip);
	counts->skip = kpmc_pick(follows, skip, kpmc_pick(counts_here, next, skip));
	counts->skipped += call->skipped & counts_here;
	/* Calibration has a period of 1, and decides by itself. */
	WRITE_ONCE(record->skip, kpmc_pick(sample > 1, call->skipped, record->skip));
}

/*
 * The kernel ends a tail call and its callers in one pass through its trampoline. It
 * looks through all their instances, runs their handlers, and then frees them all.
 */
static noinline void __kprobes kpmc_probe_begin_tail_call(struct kpmc_probe *probe,
							  struct kpmc_call *call, bool enables_irqs)
{
	struct kpmc_call *outer = call->outer;
	long earlier;

	for (earlier = 0; ; earlier++) {
		bool is_outermost = outer->outer == outer;

		kpmc_probe_add(probe, outer->span.excluded, KPMC_PROBE_TAIL_LATE, 1);
		kpmc_probe_add(probe, outer->span.excluded, KPMC_PROBE_IRQ_ENABLE, enables_irqs);
		/* One test for both, so that it takes as long with a further caller as without. */
		if ((outer->outer->stack ^ call->stack) | is_outermost)
			break;
		outer = outer->outer;
	}
	kpmc_probe_charge(probe, KPMC_PROBE_TAIL, 1);
	kpmc_probe_charge(probe, KPMC_PROBE_TAIL_STEP, earlier);

	__kpmc_open_slot(probe->function->descriptor.slots, &call->span);
	kpmc_probe_add(probe, call->span.excluded, KPMC_PROBE_TAIL_FLOOR, -1);
	kpmc_probe_add(probe, call->span.excluded, KPMC_PROBE_TAIL_FLOOR_STEP, -earlier);
}

/*
 * Whether to hook a call on a @record with sampling or a filter. Sets @passes to the filter's
 * answer. A filter that awaits the end of each call needs the return hooked in any case.
 */
static __always_inline bool kpmc_probe_select(const struct kpmc_function *function,
					      const struct kpmc_record *record, bool *passes)
{
	const struct kpmc_filter *filter = READ_ONCE(record->options.filter);
	struct kpmc_account *account = kpmc_account_here();
	bool accepts = !function->rejects;
	unsigned long wanted;

	*passes = kpmc_probe_passes(record);
	wanted = (*passes | (filter && filter->ended)) & accepts;
	OPTIMIZER_HIDE_VAR(wanted);
	if (!wanted && kpmc_record_live(record))
		kpmc_account_charge(account,
				    record->costs->of[KPMC_COST_SITE + KPMC_PROBE_FILTERED],
				    account->nr_events);
	return wanted;
}

static __always_inline void kpmc_probe_enter(struct kpmc_probe *probe, struct pt_regs *regs)
{
	struct kpmc_function *function = probe->function;
	struct kpmc_call *call, *outer = kpmc_call_innermost();
	u8 opcode = kpmc_probe_opcode(&probe->kprobe);
	/* Calibration has one context of its own, wherever it runs. */
	u32 context = ((irq_count() - kpmc_probe_hardirqs(opcode)) | KPMC_CONTEXT_REFERENCE) &
		      function->context_mask;
	/* Whether the kernel will enable interrupts after it has taken the instance. */
	bool irqs_on = KPMC_IRQS_COST_MORE && !irqs_disabled();
	bool enables_irqs = kpmc_return_enables_irqs(regs);
	bool is_nested = outer->context == context, selective, passes = true;
	int levels = kpmc_pick(is_nested, outer->levels, 0);
	unsigned long wanted = true;
	struct kpmc_record *record;
	struct kpmc_path *path;
	unsigned int i;

	if (unlikely(READ_ONCE(probe->unusual)))
		wanted = kpmc_probe_enter_unusual(probe, outer, context, regs);

	/* One branch for all causes, since one cost is calibrated for all. */
	wanted &= kpmc_probe_is_enabled(function);
	wanted &= levels >= function->is_callee;
	wanted &= ~(unsigned long)kpmc_call_is_ignored(context);
	OPTIMIZER_HIDE_VAR(wanted);
	if (!wanted)
		return kpmc_probe_charge(probe, KPMC_PROBE_IGNORED, 1);

	record = kpmc_record_here(function->descriptor.slots);
	selective = READ_ONCE(record->selective);
	if (unlikely(selective) && !kpmc_probe_select(function, record, &passes))
		return;

	path = kpmc_path_cached(kpmc_path_key(kpmc_pick(is_nested, outer->id, context),
					      function->paths));
	if (unlikely(!path))
		path = kpmc_probe_search_path(probe, outer, context);

	call = kpmc_call_hook(regs);
	if (unlikely(!call)) {
		kpmc_probe_miss(function);
		return kpmc_probe_charge(probe, KPMC_PROBE_IGNORED, 1);
	}
	kpmc_probe_charge(probe, KPMC_PROBE_IRQ_ENABLE, irqs_on + enables_irqs);

	call->stack = kernel_stack_pointer(regs);
	call->path = path;
	call->id = path->id;
	call->context = context;
	call->levels = max(levels - 1, READ_ONCE(function->levels));
	call->sample = 0;
	call->is_nested = is_nested;
	call->has_continued = probe->is_part;
	call->outer = kpmc_pick_pointer(outer->context == KPMC_CONTEXT_NONE, call, outer);
	call->inner_calls = 0;
	call->unmeasured = 0;
	kpmc_for_each(i, KPMC_MAX_EVENTS)
		call->inner[i] = 0;
	call->probe = probe;
	kpmc_for_each(i, KPMC_NR_ARGS)
		call->args[i] = kpmc_probe_argument(regs, i);
	__kpmc_clear(&call->span);
	if (unlikely(selective))
		kpmc_probe_sample(call, outer, record, passes);

	if (unlikely(kpmc_probe_has_changed(probe, opcode)))
		kpmc_probe_miss(function);
	/* The caller has jumped here, and so began with the same stack pointer. */
	else if (unlikely(outer->stack == call->stack))
		kpmc_probe_begin_tail_call(probe, call, enables_irqs);
	else
		__kpmc_open_slot(function->descriptor.slots, &call->span);
}

/* Runs with preemption off. */
int __kprobes kpmc_probe_entered(struct kprobe *kprobe, struct pt_regs *regs)
{
	kpmc_probe_enter(container_of(kprobe, struct kpmc_probe, kprobe), regs);
	return kpmc_probe_emulate(kprobe, regs);
}

/* What ran in a call that was not recorded belongs to the call around it, but for its callees. */
static __always_inline void kpmc_probe_leave_unrecorded(struct kpmc_call *call)
{
	struct kpmc_call *outer = call->outer;
	unsigned int i;

	outer->inner_calls += kpmc_pick(call->is_nested, call->inner_calls + 1, 0);
	outer->unmeasured += call->is_nested;
	kpmc_for_each(i, KPMC_MAX_EVENTS)
		outer->inner[i] += call->inner[i];
}

/* End a call that has no row: its function has been detached, or it served for learning. */
static noinline void __kprobes kpmc_probe_leave_unwanted(struct kpmc_call *call)
{
	if (call->context == KPMC_CONTEXT_LEARNING)
		return kpmc_learn_returned(&call->trail);

	if (call->span.slot) {
		call->span.slot = &kpmc_no_slot;
		__kpmc_cancel(&call->span);
	}
	kpmc_probe_leave_unrecorded(call);
}

int __kprobes kpmc_probe_returned(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct kpmc_call *outer, *call = (void *)instance->data;
	struct kpmc_path_counts *counts;
	unsigned int i, nr;

	if (unlikely(READ_ONCE(call->path->live) != call->id)) {
		kpmc_probe_leave_unwanted(call);
		return 0;
	}

	call->regs = regs;
	kpmc_end(&call->span);
	if (unlikely(!call->span.slot)) {
		kpmc_probe_leave_unrecorded(call);
		return 0;
	}

	/* The span was recorded, so the row cannot restart until this handler is done. */
	counts = raw_cpu_ptr(call->path->counts);
	counts->calls++;
	counts->inner_calls += call->inner_calls;
	counts->unmeasured += call->unmeasured;

	/* The outer call comes last in each step, because it may be this one. */
	outer = call->outer;
	outer->inner_calls += kpmc_pick(call->is_nested, call->inner_calls + 1, 0);
	nr = kpmc_account_here()->nr_events;
	for (i = 0; i < nr; i++) {
		s64 net = call->span.net[i];

		counts->event[i].sum += net;
		counts->event[i].self += net - call->inner[i];
		outer->inner[i] += net;
	}
	return 0;
}

/* This runs inside the handler of the call's return. */
void __kprobes kpmc_probe_describe(const struct kpmc_span *span, struct kpmc_slow_call *slow)
{
	const struct kpmc_call *call = container_of(span, struct kpmc_call, span);
	unsigned long caller = kpmc_return_address(kpmc_call_instance(call), call->regs);
	unsigned int i, first, nr = 1;

	slow->returned = regs_return_value(call->regs);
	slow->nr_args = KPMC_NR_ARGS;
	for (i = 0; i < KPMC_NR_ARGS; i++)
		slow->args[i] = call->args[i];
	if (call->probe->function->is_syscall) {
		syscall_get_arguments(current, current_pt_regs(), slow->args);
		slow->nr_args = 6;
	}

	for (first = 1; first < slow->nr_frames && slow->stack[first] != caller; first++)
		continue;
	for (i = first; i < slow->nr_frames; i++)
		slow->stack[nr++] = slow->stack[i];
	if (nr == 1)
		slow->stack[nr++] = caller;
	/* Frames are return addresses, which lie behind an instruction of their function. */
	slow->stack[0] = (unsigned long)call->probe->kprobe.addr + 1;
	slow->nr_frames = nr;
}

/* The kernel runs no handler for a hit from within another kprobe's handler. */
void kpmc_probe_collect_missed(struct kpmc_probe *probe)
{
	unsigned long missed = READ_ONCE(probe->kprobe.nmissed);
	/* The count is updated without a lock, so it may go back. */
	long added = missed - probe->missed;
	struct kpmc_record *record;

	probe->missed = missed;
	if (added <= 0)
		return;

	preempt_disable();
	record = kpmc_record_here(probe->function->descriptor.slots);
	if (kpmc_record_live(record))
		local64_add(added, &record->dropped[KPMC_DROP_MISSED]);
	preempt_enable();
	WRITE_ONCE(probe->function->has_missed, true);
}
