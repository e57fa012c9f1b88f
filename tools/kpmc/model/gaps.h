/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_GAPS_H
#define KPMC_GAPS_H

#include "model/profile.h"

struct gaps {
	json_t *found;		/* by kind and name: an entry of the file's "gaps" */
	json_t *settings;	/* by region: what they were when it was last seen */
	s64 start_ns;		/* the time of the recording's first snapshot */
	s64 from_ns, to_ns;	/* those of the two that were compared last, since @start_ns */
	bool (*is_loaded)(const char *module);
};

void gaps_init(struct gaps *g, const struct profile *first, bool (*is_loaded)(const char *module));
void gaps_find(struct gaps *g, const struct profile *recording, const struct profile *old,
	       const struct profile *new);
void gaps_add_lost_news(struct gaps *g);
json_t *gaps_list(const struct gaps *g);
void gaps_free(struct gaps *g);

#endif
