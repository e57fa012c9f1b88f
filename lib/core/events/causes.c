// SPDX-License-Identifier: GPL-2.0
/*
 * What perf can spell and kpmc cannot count, so that each is refused for what it
 * is rather than as a typing mistake.
 */
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "core/events/causes.h"
#include "core/events/names.h"

#define SAMPLING	"is for sampling, and kpmc only counts"
#define SOFTWARE	"is a software event; kpmc counts the core's hardware events, and 'time'"
#define TRACEPOINT	"is a tracepoint, not a counter of the core"
#define BREAKPOINT	"is a breakpoint, not a counter of the core"

/* The numbers are perf's types, as in "1:3". A PMU's name may go on after an underscore. */
static const struct kpmc_cause {
	enum kpmc_spec_part part;
	const char *words;
	const char *text;
} causes[] = {
	{ KPMC_PART_EVENT, "1 cpu-clock task-clock page-faults faults minor-faults", SOFTWARE },
	{ KPMC_PART_EVENT, "major-faults context-switches cs cpu-migrations migrations", SOFTWARE },
	{ KPMC_PART_EVENT, "alignment-faults emulation-faults cgroup-switches dummy", SOFTWARE },
	{ KPMC_PART_EVENT, "bpf-output duration_time user_time system_time", SOFTWARE },
	{ KPMC_PART_EVENT, "2", TRACEPOINT },
	{ KPMC_PART_EVENT, "5 mem", BREAKPOINT },
	{ KPMC_PART_PMU, "software", "is the PMU of software events, not the core's" },
	{ KPMC_PART_PMU, "tracepoint kprobe uprobe", TRACEPOINT },
	{ KPMC_PART_PMU, "breakpoint", BREAKPOINT },
	{ KPMC_PART_PMU, "intel_pt intel_bts ibs arm_spe cs_etm",
	  "is for tracing or sampling, and kpmc only counts" },
	{ KPMC_PART_PMU, "uncore power cstate msr amd arm_cmn arm_dsu smmuv3",
	  "is an uncore or system PMU; kpmc reads only the core's own" },
	{ KPMC_PART_TERM, "period freq time call-graph stack-size max-stack nr ldlat", SAMPLING },
	{ KPMC_PART_TERM, "branch_type overwrite no-overwrite aux-output", SAMPLING },
	{ KPMC_PART_TERM, "aux-sample-size aux-action", SAMPLING },
	{ KPMC_PART_TERM, "inherit no-inherit percore metric-id", "is a setting of the perf tool" },
	{ KPMC_PART_MODIFIER, "pPSR", SAMPLING },
	{ KPMC_PART_MODIFIER, "I", "leaves out the idle task, which kpmc cannot do" },
	{ KPMC_PART_MODIFIER, "e", "asks for the PMU alone, and kpmc shares it" },
	{ KPMC_PART_MODIFIER, "b", "counts through BPF, which kpmc does not use" },
};

int kpmc_causes_check(struct kpmc_parser *parser, enum kpmc_spec_part part, const char *word)
{
	const struct kpmc_cause *cause;

	for (cause = causes; cause < causes + ARRAY_SIZE(causes); cause++) {
		if (cause->part != part)
			continue;
		if (part == KPMC_PART_MODIFIER ? strchr(cause->words, *word) :
		    kpmc_names_skip(word, cause->words, part == KPMC_PART_PMU ? '_' : '\0'))
			return kpmc_fail(parser->error, -EINVAL, "%.96s: '%.32s' %s", parser->spec,
					 word, cause->text);
	}
	return 0;
}

/* The driver takes event 0 with a umask from 0x80 to 0x87 only in a group that "slots" leads. */
int kpmc_causes_check_topdown(struct kpmc_parser *parser, const struct kpmc_event *event)
{
	if (event->type != PERF_TYPE_RAW || (event->config & 0xf8ff) != 0x8000)
		return 0;
	return kpmc_causes_refuse(parser,
				  "a top-down metric is a share of 'slots', not a counter that kpmc can read");
}

int kpmc_causes_refuse(struct kpmc_parser *parser, const char *cause)
{
	return kpmc_fail(parser->error, -EINVAL, "%.96s: %s", parser->spec, cause);
}
