/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An attached function.
 */
#ifndef _KPMC_ATTACH_ATTACHMENT_H
#define _KPMC_ATTACH_ATTACHMENT_H

#include "attach/probe.h"
#include "attach/reference.h"
#include "attach/symbol.h"

struct kpmc_attachment {
	struct list_head node;
	struct kpmc_symbol *symbol;
	struct kpmc_probe probe;
	struct kpmc_reference *reference;
	unsigned int dry_hits;
	bool leaving;		/* the probe is going, and its region will follow */
};

#define KPMC_DISARMED "kprobes are disarmed; see kprobes/enabled in debugfs"

#endif
