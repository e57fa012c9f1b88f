/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_EVENTS_RAW_H
#define _KPMC_EVENTS_RAW_H

#include "core/events/parser.h"

/* The first of @stops in @text that is outside single quotes, or the end of @text. */
const char *kpmc_raw_find(const char *text, const char *stops);

/* Like strsep(), but does not cut inside single quotes. */
char *kpmc_raw_cut(char **text, const char *stops);

/* "r412e". Returns false if @text is not of that form. */
bool kpmc_raw_parse_hex(struct kpmc_event *event, const char *text);

/* The two halves of "4:0x412e", which are perf_event_attr's type and config. */
int kpmc_raw_parse_numbered(struct kpmc_parser *parser, struct kpmc_event *event, u64 type,
			    const char *config);

/* Put the number @value, or 1 if it is NULL, in @bits of @config. @key is for refusals. */
int kpmc_raw_parse_field(struct kpmc_parser *parser, u64 *config, u64 bits, const char *key,
			 const char *value);

/*
 * The two halves of "cpu/event=0x2e,umask=0x41/" or of "cpu_atom/cycles/". @pmu
 * is NULL if @event is known already, as in "cycles/name=c/". Consumes @terms.
 */
int kpmc_raw_parse_terms(struct kpmc_parser *parser, struct kpmc_event *event, const char *pmu,
			 char *terms);

#endif
