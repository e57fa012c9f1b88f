/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_MODULES_H
#define KPMC_MODULES_H

#include <jansson.h>
#include <stdbool.h>

struct modules {
	int socket;		/* -1 if nothing is watched */
	json_t *loaded;		/* its keys are the modules that the last call saw load */
};

void modules_watch(struct modules *m, bool wanted);
json_t *modules_short_lived(struct modules *m);
void modules_free(struct modules *m);

#endif
