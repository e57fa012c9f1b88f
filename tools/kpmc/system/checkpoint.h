/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_CHECKPOINT_H
#define KPMC_CHECKPOINT_H

#include "model/profile.h"

/* In this order. All but checkpoint_save() die if they fail. */
void checkpoint_open(const char *name, bool keep_previous);
void checkpoint_check_room(const struct profile *empty);
void checkpoint_first(const struct profile *empty);
void checkpoint_save(const struct profile *p);
void checkpoint_last(const struct profile *p);
void checkpoint_close(bool succeeded);

#endif
