/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The regions of attached functions.
 */
#ifndef _KPMC_ATTACH_ROWS_H
#define _KPMC_ATTACH_ROWS_H

#include "core/region/tally.h"
#include "debugfs/writers.h"

/* Make and enable the region of each leader on @batch, or of none. */
int kpmc_attach_add_rows(struct list_head *batch, struct kpmc_error *error);

/* Remove those regions. Their probes are gone. */
void kpmc_attach_remove_rows(struct list_head *batch);

/* For struct kpmc_feature. They add nothing for other regions. */
bool kpmc_attach_warning(const struct kpmc_region *region, struct kpmc_error *warning);
void kpmc_attach_row_note(struct kpmc_text *text, const struct kpmc_row *row);
void kpmc_attach_row_settings(struct kpmc_json *json, const struct kpmc_row *row);
void kpmc_attach_row_figures(struct kpmc_json *json, const struct kpmc_row *row,
			     const struct kpmc_tally *tally);
void kpmc_attach_row_event(struct kpmc_json *json, const struct kpmc_row *row,
			   const struct kpmc_tally *tally, unsigned int event);

int kpmc_attach_rows_init(void);
void kpmc_attach_rows_exit(void);

#endif
