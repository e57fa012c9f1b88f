/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_RECORDER_H
#define KPMC_RECORDER_H

#include "model/gaps.h"
#include "system/settings.h"

struct recorder {
	const struct settings *settings;
	json_t *command, *origin;
	struct profile *last;		/* the latest snapshot */
	struct profile *recording;
	bool mid_interval;		/* the next snapshot continues the last interval */
	json_t *warnings;		/* its keys are those that a row has had */
	json_t *traced;			/* see tracers_find() */
	json_t *shared;			/* its keys are the callees that others had attached */
	s64 start_ns;			/* the time of the first snapshot */
	struct gaps gaps;
	char *cut_short;		/* why the kernel could not be followed to the end */
};

void recorder_init(struct recorder *r, const struct settings *settings, char **command);
struct profile *recorder_empty(const struct recorder *r, const struct profile *snapshot);
void recorder_find_tracers(struct recorder *r);
void recorder_start(struct recorder *r);
bool recorder_read(struct recorder *r, bool ends_interval);
const struct profile *recorder_result(struct recorder *r, bool finished);
void recorder_free(struct recorder *r);

#endif
