/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_SAVE_H
#define KPMC_SAVE_H

#include <stdio.h>

#include "model/profile.h"

void save(FILE *out, const struct profile *p, size_t json_flags);
void save_briefly(FILE *out, const struct profile *p);
json_t *save_origin(void);

void save_json(FILE *out, json_t *json, size_t json_flags);

#endif
