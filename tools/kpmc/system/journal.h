/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_JOURNAL_H
#define KPMC_JOURNAL_H

#include "model/profile.h"

void journal_lock(bool create);
json_t *journal_read(const struct profile *now);
void journal_write(json_t *journal);
bool journal_is_locked(void);
void journal_unlock(void);

s64 journal_sign_in(void);
void journal_sign_out(s64 id);
bool journal_is_running(s64 id);

#endif
