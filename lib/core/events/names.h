/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_EVENTS_NAMES_H
#define _KPMC_EVENTS_NAMES_H

#include "core/events/parser.h"

/*
 * If @text begins with one of the blank-separated @words, in any case, and then
 * ends or has @separator: return what follows that word. Otherwise return NULL.
 */
const char *kpmc_names_skip(const char *text, const char *words, char separator);

/* If @name is a generic event in any case, set @event's type and config, and mend the case. */
bool kpmc_names_parse(struct kpmc_event *event, char *name);

/* Fail, and suggest a name that exists. */
int kpmc_names_refuse(struct kpmc_parser *parser, const char *name);

/*
 * Turn the generic @event into the most similar one that more processors have,
 * and return its name. Returns NULL if there is none.
 */
const char *kpmc_names_substitute(struct kpmc_event *event);

#endif
