/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_EVENTS_RATIOS_H
#define _KPMC_EVENTS_RATIOS_H

#include "core/events/events.h"

/* No event is the numerator of more than two. */
#define KPMC_MAX_RATIOS (2 * KPMC_MAX_EVENTS)

/* Each kind of ratio has a scale of its own. */
#define KPMC_RATIO_IPC		1
#define KPMC_RATIO_PERCENT	100
#define KPMC_RATIO_PER_KI	1000

/* Event @num over event @den, times @scale. Both are positions in the list. */
struct kpmc_ratio {
	char name[KPMC_EVENT_NAME_SIZE + 8];
	u8 num;
	u8 den;
	u16 scale;
};

/* The ratios that a list allows: IPC, miss rates, misses per thousand instructions. */
struct kpmc_ratios {
	unsigned int nr;
	struct kpmc_ratio ratio[KPMC_MAX_RATIOS];
};

void kpmc_ratios_find(struct kpmc_ratios *ratios, const struct kpmc_events *events);

/* The first pair of events that gives an IPC. Returns false if there is none. */
bool kpmc_ratios_find_ipc(const struct kpmc_events *events, int *instructions, int *cycles);

#endif
