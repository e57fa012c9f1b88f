/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_NEWS_H
#define KPMC_NEWS_H

#include "model/profile.h"

struct profile *news_finals(struct profile *now, json_t *news);

#endif
