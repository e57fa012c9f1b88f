// SPDX-License-Identifier: GPL-2.0
/*
 * The types of probe, each with an empty function that gets a probe of that type.
 *
 * Each function has a twin with the same instructions, which never gets a probe.
 * Both are called directly, since they may have no BTI or ENDBR, and in the same way.
 */
#include "attach/empty.h"

/* Stands in for a call instruction. */
#ifdef CONFIG_X86
#define JUMP	"jmp 1f\n1:"
#else
#define JUMP	"b 1f\n1:"
#endif

/* What follows @code keeps its last call from becoming a jump. */
#define DEFINE_CALLER(name, code)		\
	static void name(void)			\
	{					\
		code;				\
		asm volatile("");		\
	}

#define DEFINE_TYPE(name)									\
	DEFINE_CALLER(kpmc_call_empty_##name, kpmc_empty_##name())				\
	DEFINE_CALLER(kpmc_call_twin_##name, kpmc_twin_##name())				\
	DEFINE_CALLER(kpmc_call_twice_##name, kpmc_twin_##name(); kpmc_twin_##name())		\
	DEFINE_CALLER(kpmc_call_and_jump_##name, kpmc_twin_##name(); asm volatile(JUMP))	\
	static const struct kpmc_probe_type name##_type = {					\
		.empty = kpmc_empty_##name,							\
		.twin = kpmc_twin_##name,							\
		.call = {									\
			[KPMC_CALL_EMPTY] = kpmc_call_empty_##name,				\
			[KPMC_CALL_TWIN] = kpmc_call_twin_##name,				\
			[KPMC_CALL_TWICE] = kpmc_call_twice_##name,				\
			[KPMC_CALL_AND_JUMP] = kpmc_call_and_jump_##name,			\
		},										\
	}

/*
 * A function in C starts with ftrace's hook, if the kernel has those. The comment in
 * its body keeps the compiler from merging it with its twin.
 */
#define DEFINE_C_TYPE(name)				\
	static noinline void kpmc_empty_##name(void)	\
	{						\
		asm volatile("/* empty */");		\
	}						\
	static noinline void kpmc_twin_##name(void)	\
	{						\
		asm volatile("/* twin */");		\
	}						\
	DEFINE_TYPE(name)

void kpmc_do_nothing(void)
{
}

void kpmc_mimic_irq_enable(void)
{
	asm volatile("nop\n\t" JUMP);
}

#if defined(CONFIG_ARM64)

#include <asm/insn.h>

KPMC_DECLARE_EMPTY(ftrace);
DEFINE_TYPE(ftrace);
KPMC_DECLARE_EMPTY(stepped);
DEFINE_TYPE(stepped);
KPMC_DECLARE_EMPTY(nop);
DEFINE_TYPE(nop);
KPMC_DECLARE_EMPTY(adrp);
DEFINE_TYPE(adrp);
KPMC_DECLARE_EMPTY(ldr);
DEFINE_TYPE(ldr);
KPMC_DECLARE_EMPTY(cbz);
DEFINE_TYPE(cbz);
KPMC_DECLARE_EMPTY(tbz);
DEFINE_TYPE(tbz);
KPMC_DECLARE_EMPTY(b);
DEFINE_TYPE(b);
KPMC_DECLARE_EMPTY(ret);
DEFINE_TYPE(ret);

/*
 * The kernel single-steps most instructions, which costs a second exception. It
 * simulates the others, each with a function of its own. kpmc does the one that
 * starts ftrace's hook itself.
 */
const struct kpmc_probe_type *kpmc_probe_type_of(const struct kpmc_probe *probe)
{
	const struct kprobe *kprobe = &probe->kprobe;
	u32 insn = (__force u32)kprobe->opcode;

	if (insn == KPMC_ARM64_SAVE_LR)
		return &ftrace_type;
	if (!kprobe->ainsn.api.handler)
		return &stepped_type;
	if (aarch64_insn_is_hint(insn))
		return &nop_type;
	if (aarch64_insn_is_adr_adrp(insn))
		return &adrp_type;
	if (aarch64_insn_is_ldr_lit(insn) || aarch64_insn_is_ldrsw_lit(insn))
		return &ldr_type;
	if (aarch64_insn_is_cbz(insn) || aarch64_insn_is_cbnz(insn))
		return &cbz_type;
	if (aarch64_insn_is_tbz(insn) || aarch64_insn_is_tbnz(insn))
		return &tbz_type;
	return aarch64_insn_is_b(insn) || aarch64_insn_is_bl(insn) ? &b_type : &ret_type;
}

#elif defined(CONFIG_X86_64)

#include <asm/text-patching.h>

DEFINE_C_TYPE(ftrace);
KPMC_DECLARE_EMPTY(optimized);
DEFINE_TYPE(optimized);
KPMC_DECLARE_EMPTY(unoptimized);
DEFINE_TYPE(unoptimized);
KPMC_DECLARE_EMPTY(stepped);
DEFINE_TYPE(stepped);
KPMC_DECLARE_EMPTY(emulated);
DEFINE_TYPE(emulated);

/* A probe is ftrace's hook, a jump, or a breakpoint on an instruction to emulate or step. */
const struct kpmc_probe_type *kpmc_probe_type_of(const struct kpmc_probe *probe)
{
	const struct kprobe *kprobe = &probe->kprobe;

	if (kprobe->flags & KPROBE_FLAG_FTRACE)
		return &ftrace_type;
	if (probe->opcode == JMP32_INSN_OPCODE)
		return &optimized_type;
	if (kprobe->ainsn.emulate_op)
		return &emulated_type;
	/* With the optimizer off, a probe that could be a jump is still reached through a list. */
	return list_is_singular(&kprobe->list) ? &unoptimized_type : &stepped_type;
}

#else

DEFINE_C_TYPE(usual);

const struct kpmc_probe_type *kpmc_probe_type_of(const struct kpmc_probe *probe)
{
	return &usual_type;
}

#endif

#if KPMC_HAS_CHAIN

DEFINE_CALLER(kpmc_call_chain_1, kpmc_empty_chain(1))
DEFINE_CALLER(kpmc_call_chain_2, kpmc_empty_chain(2))
DEFINE_CALLER(kpmc_call_chain_3, kpmc_empty_chain(3))
DEFINE_CALLER(kpmc_call_twin_chain_1, kpmc_twin_chain(1))
DEFINE_CALLER(kpmc_call_twin_chain_2, kpmc_twin_chain(2))

const struct kpmc_probe_type kpmc_chain_type = {
	.empty = kpmc_empty_chain,
	.call = {
		[KPMC_CALL_CHAIN_1] = kpmc_call_chain_1,
		[KPMC_CALL_CHAIN_2] = kpmc_call_chain_2,
		[KPMC_CALL_CHAIN_3] = kpmc_call_chain_3,
		[KPMC_CALL_TWIN_CHAIN_1] = kpmc_call_twin_chain_1,
		[KPMC_CALL_TWIN_CHAIN_2] = kpmc_call_twin_chain_2,
	},
};

#endif
