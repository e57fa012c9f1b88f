/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_EVENTS_CAUSES_H
#define _KPMC_EVENTS_CAUSES_H

#include "core/events/parser.h"

enum kpmc_spec_part {
	KPMC_PART_EVENT,
	KPMC_PART_PMU,
	KPMC_PART_TERM,
	KPMC_PART_MODIFIER,
};

/* Refuse the current event if @word, as that @part of it, is something that only perf can do. */
int kpmc_causes_check(struct kpmc_parser *parser, enum kpmc_spec_part part, const char *word);

/* Refuse the current event if it is a field of Intel's PERF_METRICS. Only for Intel's PMUs. */
int kpmc_causes_check_topdown(struct kpmc_parser *parser, const struct kpmc_event *event);

/* Refuse the current event, for @cause. */
int kpmc_causes_refuse(struct kpmc_parser *parser, const char *cause);

#endif
