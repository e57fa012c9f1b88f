/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_EVENTS_H
#define KPMC_EVENTS_H

#include "util.h"

/* An event that the kernel knows by name. */
struct generic_event {
	char name[32];
	unsigned int type;
	unsigned long long config;
};

bool events_generic(size_t i, struct generic_event *event);
void events_split(const char *list, void (*take)(const char *event, void *data), void *data);
char *events_resolve(const char *list);
void events_list_vendor(void (*show)(const char *name, const char *about, void *data), void *data);

#endif
