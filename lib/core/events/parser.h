/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The steps of kpmc_events_parse(). The kpmc command takes them one by one, and
 * adds the names that only user space can look up.
 */
#ifndef _KPMC_EVENTS_PARSER_H
#define _KPMC_EVENTS_PARSER_H

#include "core/events/events.h"

/* The longest spelling of one event; its name is shorter. */
#define KPMC_SPEC_SIZE 192

/* The first five are KPMC_MOD_*. D and W ask for a pinned event and a weak group, as all are. */
#define KPMC_MODIFIERS		"ukhGHDW:"
#define KPMC_PERF_MODIFIERS	KPMC_MODIFIERS "pPSRIeb"

struct kpmc_parser {
	enum kpmc_vendor vendor;
	struct kpmc_error *error;
	const char *advice;		/* ends the refusal of an unknown name */

	/*
	 * Optional. Applies a name, or the term @key=@value, to @event. Returns 1 if
	 * it did, 0 if it does not know @key, or an error.
	 */
	int (*look_up)(struct kpmc_parser *parser, struct kpmc_event *event, const char *key,
		       const char *value);

	const char *rest;		/* of the list; NULL after its last event */
	const char *group_end;		/* the closing brace, while inside a group */
	unsigned int position;		/* of @spec in the list, from 1 */
	char spec[KPMC_SPEC_SIZE];	/* the current event; refusals quote it */
};

/* Start on the list @text. @copy is zeroed, of KPMC_EVENTS_TEXT_SIZE, and outlives the parser. */
int kpmc_parser_start(struct kpmc_parser *parser, char *copy, const char *text);

/* Move on to the next event. A member of a group gets the group's modifiers added. */
int kpmc_parser_next(struct kpmc_parser *parser);

/* Fill in a zeroed @event from the current one. It gets a name only from a name= term. */
int kpmc_parser_read(struct kpmc_parser *parser, struct kpmc_event *event);

#endif
