/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Cells of the tables for people. Each is a space, then @width columns.
 */
#ifndef _KPMC_DEBUGFS_TEXT_H
#define _KPMC_DEBUGFS_TEXT_H

#include <linux/seq_file.h>

#include "core/events/events.h"

/* A heading, or other text. */
void kpmc_text_word(struct seq_file *m, int width, const char *text);

/* "n/a" unless @known. */
void kpmc_text_count(struct seq_file *m, int width, bool known, u64 value);

/* @num * @scale / @den with up to 3 @decimals; "n/a" unless @known and @den is not 0. */
void kpmc_text_ratio(struct seq_file *m, int width, bool known, u64 num, u64 den,
		     unsigned int scale, unsigned int decimals);

/* The event's name, with its unit if it has one. */
const char *kpmc_text_label(const struct kpmc_event *event);

/* The width of a column headed @heading that needs at least @least. */
int kpmc_text_width(const char *heading, int least);

#endif
