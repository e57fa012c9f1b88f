/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Attached functions. The caller serializes all that changes them.
 */
#ifndef _KPMC_ATTACH_ATTACHMENT_H
#define _KPMC_ATTACH_ATTACHMENT_H

#include "attach/attach.h"
#include "core/regions/region.h"

struct kpmc_attachment {
	struct list_head node;
	struct kpmc_symbol *symbol;
	struct kpmc_probe probe;
	struct kpmc_reference *reference;
	struct kpmc_site site;
	unsigned int dry_hits;
	bool leaving;		/* the probe is going, and its region will follow */
};

#define KPMC_DISARMED "kprobes are disarmed; see kprobes/enabled in debugfs"

/* attach.c */

/*
 * Attach the functions on the list @symbols, and leave only those that are refused
 * on it. If one of these was named, or if all are refused, fail and attach nothing.
 */
int kpmc_attach(struct list_head *symbols, struct kpmc_error *error);

/* Detach what @patterns match. Fails, and detaches nothing, if one of them matches nothing. */
int kpmc_detach(struct kpmc_patterns *patterns, struct kpmc_error *error);

/* Detach from the functions of @module, or from all if that is NULL. */
void kpmc_detach_module(const char *module);

/* rows.c; each @batch is a list of attachments. */

/* Make and enable the region of each, or of none. */
int kpmc_attach_add_rows(struct list_head *batch, struct kpmc_error *error);
/* Their probes are gone. */
void kpmc_attach_remove_rows(struct list_head *batch);
bool kpmc_attach_warning(const struct kpmc_region *region, struct kpmc_error *warning);

/* dry_run.c */

/* Have a probe that is prepared count its hits for the dry run, and measure nothing. */
void kpmc_dry_run_enter(struct kpmc_attachment *a);

/* Refuse those that kpmc itself runs into. All are armed, and have their references. */
void kpmc_dry_run(struct list_head *batch);

#endif
