/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the files of attach share. attach.c has the overview.
 */
#ifndef _KPMC_ATTACH_H
#define _KPMC_ATTACH_H

#include <kpmc/impl.h>
#include <linux/kprobes.h>
#include <linux/module.h>

#include "attach/tree.h"
#include "core/error.h"

/* symbol.c */

/* A function's name is also the name of its histogram's file. */
#define KPMC_FUNCTION_SIZE	(NAME_MAX + 1)

/* The module name that means the kernel itself. */
#define KPMC_VMLINUX		"vmlinux"

struct kpmc_symbol {
	char module[MODULE_NAME_LEN];	/* empty: any */
	char function[KPMC_FUNCTION_SIZE];
	char entry[KPMC_FUNCTION_SIZE];	/* the name in kallsyms; differs for a system call */
	char copy[KPMC_FUNCTION_SIZE];	/* one that the compiler made of it, or empty */
};

/* Fill in @symbol from @spec, which is [MODULE:]FUNCTION. */
int kpmc_attach_parse(struct kpmc_symbol *symbol, const char *spec, struct kpmc_error *error);

/* Fill in the module. Fails unless just one function has the name, and it is not kpmc's. */
int kpmc_attach_resolve(struct kpmc_symbol *symbol, struct kpmc_error *error);

/* A kprobe's symbol_name for a resolved @symbol, to kfree(). Returns NULL without memory. */
char *kpmc_attach_kprobe_name(const struct kpmc_symbol *symbol);

/* unsafe.c */

/* Fails if a probe on the resolved @symbol would do harm, or could never measure a call. */
int kpmc_attach_check_safe(const struct kpmc_symbol *symbol, struct kpmc_error *error);

/* probe.c */

/* A kretprobe that measures each call of its function as a span. */
struct kpmc_probe {
	struct kretprobe kretprobe;
	struct __kpmc_region descriptor;	/* no call is measured while its key is off */
	u8 opcode;				/* kpmc_probe_opcode() when it was registered */
	unsigned long missed;			/* hits that the region has been told of */
	struct kpmc_tree tree;
};

void kpmc_probe_set_handlers(struct kretprobe *kretprobe);

/* Count as dropped the hits that the kernel has missed since the last call. Needs kpmc_mutex. */
void kpmc_probe_collect_missed(struct kpmc_probe *probe);

/* register.c */

/*
 * @probe must be zeroed, except for its kprobe's address or symbol. @max_calls can be
 * in progress at once. Both functions sleep, and take the CPU hotplug lock.
 */
int kpmc_probe_register(struct kpmc_probe *probe, unsigned int max_calls);
void kpmc_probe_unregister(struct kpmc_probe *probe);

/* False while kprobes are disarmed, or while ftrace is off and the probe relies on it. */
bool kpmc_probe_is_armed(const struct kpmc_probe *probe);

/* reference.c */

struct kpmc_reference;

/* The caller serializes these two. The first returns an ERR_PTR() on failure. */
struct kpmc_reference *kpmc_probe_get_reference(const struct kpmc_probe *probe);
void kpmc_probe_put_reference(struct kpmc_reference *reference);

/* All probes of one type share these. */
struct kpmc_calibrations *kpmc_reference_calibrations(struct kpmc_reference *reference);

/*
 * Call the empty function, which makes one span on @slot. With a NULL @slot, call
 * one that has no probe. Needs kpmc_mutex.
 */
void kpmc_probe_call_reference(struct kpmc_reference *reference, struct __kpmc_slot __percpu *slot);

/* empty_arm64.S and empty_x86.S each have some of these. */

void kpmc_empty_adrp(void);
void kpmc_empty_b(void);
void kpmc_empty_cbz(void);
void kpmc_empty_emulated(void);
void kpmc_empty_ldr(void);
void kpmc_empty_nop(void);
void kpmc_empty_optimized(void);
void kpmc_empty_ret(void);
void kpmc_empty_stepped(void);
void kpmc_empty_tbz(void);

#endif
