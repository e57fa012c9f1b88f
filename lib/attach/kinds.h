/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Kinds of kprobe. How the kernel gets from the entry handler back into the
 * function depends on the function's first instruction, and differs by hundreds
 * of instructions. All of that is inside the span.
 */
#ifndef _KPMC_ATTACH_KINDS_H
#define _KPMC_ATTACH_KINDS_H

#include <linux/kprobes.h>

/* The kernel's optimizer of probes waits for a grace period of RCU Tasks first. */
#define KPMC_OPTIMIZER_TIMEOUT	(3 * HZ)
#define KPMC_OPTIMIZER_POLL_MS	10

/* A function that does nothing, and gets a kprobe of this kind. */
struct kpmc_kind {
	void (*empty)(void);
	void (*call)(void);	/* calls it directly: it may have no landing pad */
};

#define __KPMC_DEFINE_KIND(name)		\
	static void call_##name(void)		\
	{					\
		kpmc_empty_##name();		\
	}					\
	static const struct kpmc_kind name##_kind = { kpmc_empty_##name, call_##name }

/* Its function is in empty_*.S. */
#define KPMC_DEFINE_ASM_KIND(name)		\
	void kpmc_empty_##name(void);		\
	__KPMC_DEFINE_KIND(name)

/* Its function starts as most do: with ftrace's hook, if the kernel has those. */
#define KPMC_DEFINE_C_KIND(name)			\
	static noinline void kpmc_empty_##name(void)	\
	{						\
		barrier();				\
	}						\
	__KPMC_DEFINE_KIND(name)

/* @arming is what kpmc_kind_settle() returned. */
const struct kpmc_kind *kpmc_kind_of(const struct kprobe *kprobe, u8 arming);

#ifdef CONFIG_X86_64

/* Changes when the kernel optimizes @kprobe, or undoes that. For its handlers. */
static __always_inline u8 kpmc_kind_arming(const struct kprobe *kprobe)
{
	return kprobe->flags & KPROBE_FLAG_FTRACE ? 0 : READ_ONCE(*kprobe->addr);
}

/* Wait until a new kprobe is of its final kind, and return its kpmc_kind_arming(). */
u8 kpmc_kind_settle(const struct kprobe *kprobe);

#else

static __always_inline u8 kpmc_kind_arming(const struct kprobe *kprobe)
{
	return 0;
}

static inline u8 kpmc_kind_settle(const struct kprobe *kprobe)
{
	return 0;
}

#endif

#endif
