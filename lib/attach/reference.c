// SPDX-License-Identifier: GPL-2.0
/*
 * Calibration of probes.
 *
 * An attached function's span includes the kernel's path from the entry handler
 * back into the function. That path depends on the function's first instruction,
 * and differs by hundreds of instructions between one type of probe and another.
 *
 * So kpmc has an empty function for each type. A probe on one of those is a
 * reference probe: what it measures is the floor of every probe of its type. It
 * stays registered while any of them does, because the core calibrates again under
 * locks that forbid registering a kprobe. They all share it, since the kernel
 * handles two probes on one function differently from one.
 */
#include <linux/slab.h>

#include "attach/attach.h"
#include "core/regions/calibrate.h"

struct kpmc_probe_type {
	void (*empty)(void);	/* a function that gets a probe of this type */
	void (*call)(void);	/* calls it directly, since it may have no BTI or ENDBR */
};

struct kpmc_reference {
	struct list_head node;
	const struct kpmc_probe_type *type;
	unsigned int users;
	struct kpmc_probe probe;
	struct kpmc_calibrations calibrations;
};

static LIST_HEAD(references);

/* A type for the function kpmc_empty_<name>(). */
#define DEFINE_TYPE(name)				\
	static void kpmc_call_empty_##name(void)	\
	{						\
		kpmc_empty_##name();			\
	}						\
	static const struct kpmc_probe_type name##_type = { \
		.empty = kpmc_empty_##name,		\
		.call = kpmc_call_empty_##name,		\
	}

/*
 * The same with a function in C, which starts with ftrace's hook if the kernel has
 * those. The comment in its body keeps the compiler from merging two of them.
 */
#define DEFINE_C_TYPE(name)				\
	static noinline void kpmc_empty_##name(void)	\
	{						\
		asm volatile("/* " #name " */");	\
	}						\
	DEFINE_TYPE(name)

/* Never gets a probe. It shows what the call alone costs. */
DEFINE_C_TYPE(unprobed);

#if defined(CONFIG_ARM64)

#include <asm/insn.h>

DEFINE_TYPE(stepped);
DEFINE_TYPE(nop);
DEFINE_TYPE(adrp);
DEFINE_TYPE(ldr);
DEFINE_TYPE(cbz);
DEFINE_TYPE(tbz);
DEFINE_TYPE(b);
DEFINE_TYPE(ret);

/*
 * The kernel single-steps most instructions, which costs a second exception. It
 * simulates the others, each with a function of its own.
 */
static const struct kpmc_probe_type *kpmc_probe_type_of(const struct kpmc_probe *probe)
{
	const struct kprobe *kprobe = &probe->kretprobe.kp;
	u32 insn = (__force u32)kprobe->opcode;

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
DEFINE_TYPE(optimized);
DEFINE_TYPE(stepped);
DEFINE_TYPE(emulated);

/* A probe is ftrace's hook, a jump, or a breakpoint on an instruction to emulate or step. */
static const struct kpmc_probe_type *kpmc_probe_type_of(const struct kpmc_probe *probe)
{
	const struct kprobe *kprobe = &probe->kretprobe.kp;

	if (kprobe->flags & KPROBE_FLAG_FTRACE)
		return &ftrace_type;
	if (probe->opcode == JMP32_INSN_OPCODE)
		return &optimized_type;
	return kprobe->ainsn.emulate_op ? &emulated_type : &stepped_type;
}

#else

DEFINE_C_TYPE(usual);

static const struct kpmc_probe_type *kpmc_probe_type_of(const struct kpmc_probe *probe)
{
	return &usual_type;
}

#endif

static struct kpmc_reference *kpmc_probe_create_reference(const struct kpmc_probe_type *type)
{
	struct kpmc_reference *reference = kzalloc(sizeof(*reference), GFP_KERNEL);
	int ret;

	if (!reference)
		return ERR_PTR(-ENOMEM);

	reference->probe.kretprobe.kp.addr = (kprobe_opcode_t *)type->empty;
	ret = kpmc_tree_init(&reference->probe.tree, NULL) ?:
	      kpmc_probe_register(&reference->probe, 1);
	/* The optimizer may have been switched off meanwhile, or have been too slow. */
	if (!ret && kpmc_probe_type_of(&reference->probe) != type) {
		kpmc_probe_unregister(&reference->probe);
		ret = -EAGAIN;
	}
	if (ret) {
		kpmc_tree_destroy(&reference->probe.tree);
		kfree(reference);
		return ERR_PTR(ret);
	}

	static_branch_enable(&reference->probe.descriptor.key);
	reference->type = type;
	reference->users = 1;
	list_add(&reference->node, &references);
	return reference;
}

struct kpmc_reference *kpmc_probe_get_reference(const struct kpmc_probe *probe)
{
	const struct kpmc_probe_type *type = kpmc_probe_type_of(probe);
	struct kpmc_reference *reference;

	list_for_each_entry(reference, &references, node) {
		if (reference->type == type) {
			reference->users++;
			return reference;
		}
	}
	return kpmc_probe_create_reference(type);
}

void kpmc_probe_put_reference(struct kpmc_reference *reference)
{
	if (--reference->users)
		return;
	list_del(&reference->node);
	kpmc_probe_unregister(&reference->probe);
	kpmc_tree_destroy(&reference->probe.tree);
	kfree(reference);
}

struct kpmc_calibrations *kpmc_reference_calibrations(struct kpmc_reference *reference)
{
	return &reference->calibrations;
}

void kpmc_probe_call_reference(struct kpmc_reference *reference, struct __kpmc_slot __percpu *slot)
{
	reference->probe.descriptor.slots = slot;
	(slot ? reference->type : &unprobed_type)->call();
}

void kpmc_probe_call_references(struct __kpmc_slot __percpu *slot)
{
	struct kpmc_reference *reference;

	list_for_each_entry(reference, &references, node)
		kpmc_probe_call_reference(reference, slot);
}
