/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A probe on one symbol. The first symbol of a function is its leader, whose attachment
 * has the row. Any others are the compiler's copies, or a system call's other entries.
 */
#ifndef _KPMC_ATTACH_ATTACHMENT_H
#define _KPMC_ATTACH_ATTACHMENT_H

#include "attach/probe.h"
#include "attach/reference.h"
#include "attach/symbol.h"

#define KPMC_ROW_PREFIX "probe/"

struct kpmc_attachment {
	struct list_head node;
	struct kpmc_symbol *symbol;
	struct kpmc_attachment *leader;		/* itself, if it is one */
	struct kpmc_attachment *next;		/* of the leader's others, once all are attached */
	struct kpmc_probe probe;
	struct kpmc_reference *reference;
	unsigned int dry_hits;

	/* Only a leader uses the rest. */
	struct kpmc_function function;
	const struct kpmc_attachment *root;	/* whose callee it is, or NULL */
	char *unseen;				/* one of its symbols that has no probe, or NULL */
	bool leaving;				/* it is about to be detached */
};

#define kpmc_for_each_entry_of(a, leader) for ((a) = (leader); (a); (a) = (a)->next)

/* The name of a leader's row, without KPMC_ROW_PREFIX. */
static inline const char *kpmc_attachment_name(const struct kpmc_attachment *leader)
{
	return leader->function.paths->name + strlen(KPMC_ROW_PREFIX);
}

#define KPMC_DISARMED "kprobes are disarmed; see kprobes/enabled in debugfs"

#endif
