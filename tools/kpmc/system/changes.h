/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_CHANGES_H
#define KPMC_CHANGES_H

#include <sys/types.h>

#include "system/probes.h"

void changes_load(const struct profile *now);

/* For a record, in this order. */
void changes_begin(const struct profile *now, pid_t command);
void changes_attach(struct probes *probes, struct profile **p);
bool changes_join(json_t *regions, bool tasks, bool vm);
__printf(3, 4) void changes_plan(const char *setting, const char *region, const char *fmt, ...);
void changes_make(struct profile **p);
void changes_commit(const struct profile *now);
void changes_learn(const char *root);
bool changes_undo(void);

/* What records that were killed left behind. The caller owns the lists. */
void changes_tidy(void);
json_t *changes_left_behind(void);
json_t *changes_commands_left(void);
bool changes_undo_left_behind(const struct profile *now);

#endif
