// SPDX-License-Identifier: GPL-2.0
/* The words for each reason, and what a user can do about it. */
#include "stats/reason.h"

#define FIND_CHANGE \
	"look at what changed in the rows named; 'kpmc record -a' shows which function it is in"
#define FIND_RARE_WORK \
	"find the dear calls in the histogram of 'kpmc report NEW', and what they do"
#define MEASURE_BOTH \
	"measure both with the same load and -e, or leave the row or event out with GLOB or -e"
#define RECORD		"compare files from 'kpmc record': a snapshot does not show its noise"
#define MEASURE_MORE	"measure for longer or on a quieter machine, or widen the margin"
#define KEEP_SPANS	"see 'kpmc report' for why the spans were dropped, and for the remedy"
#define FOLLOW		"record again with --follow, which keeps spans that sleep or are preempted"
#define REPEAT_BENCH	"run the benchmark again on a quiet CPU, and compare the means as well"

const struct reason_text reasons[NR_REASONS] = {
	[REASON_NONE]		= { .advice = FIND_CHANGE },

	[REASON_NOT_MEASURED]	= { "not measured",
		"see 'kpmc doctor' for why the event is not counted, or leave it out with -e" },
	[REASON_NOT_IN_OLD]	= { "not measured in the old", MEASURE_BOTH },
	[REASON_NOT_IN_NEW]	= { "not measured in the new", MEASURE_BOTH },
	[REASON_ALL_DROPPED]	= { "all spans of a side were dropped", KEEP_SPANS, FOLLOW },
	[REASON_BENCH_FAILED]	= { "the benchmark failed",
		"see 'kpmc report NEW' for the benchmark's error" },

	[REASON_NO_INTERVALS]	= { "no intervals", RECORD },
	[REASON_SINCE]		= { "no intervals; new is the calls since old", RECORD },
	[REASON_FEW_UNITS]	= { "fewer than 5 intervals or rounds",
		"record for longer or with a lower -I; give a benchmark more rounds with -r" },
	[REASON_FEW_RUNS]	= { "a side has only one run",
		"give at least 2 runs for each side, and better 5" },
	[REASON_NOT_IN_ALL_RUNS] = { "some runs lack it",
		"record every run with the same load, regions and events" },
	[REASON_CROSSES]	= { "the interval crosses the margin", MEASURE_MORE },
	[REASON_RUNS_CROSS]	= { "the interval crosses the margin",
		"add runs to each side, or widen the margin" },
	[REASON_CHANCE]		= { "could be chance, among so many rows",
		"measure again, and compare only the rows in doubt, with GLOB and -e" },

	[REASON_MEAN]		= { "by the mean, not the typical cost", FIND_RARE_WORK },
	[REASON_MEAN_ROSE]	= { "the mean rose, by a stall or a disturbance",
		"record for longer, or several runs: a stall in the code will come back" },
	[REASON_MEAN_FELL]	= { "the mean fell, perhaps by chance", MEASURE_MORE },
	[REASON_TAIL]		= { "in the tail, not the typical cost", FIND_RARE_WORK },
	[REASON_TAIL_OF_FEW_RUNS] = { "the tail grew in some runs",
		"add runs to each side, on a quieter machine" },
	[REASON_REVERSE_OF_MEANS] = { "the mean moved the other way",
		"measure for longer, or decide whether the mean is what matters for this code" },
	[REASON_TYPICAL]	= { "in the typical cost, not the mean", FIND_CHANGE },
	[REASON_MANY_DROPS]	= { "too many spans were dropped", KEEP_SPANS, FOLLOW },
	[REASON_OTHER_DROPS]	= { "the share of dropped spans changed", KEEP_SPANS, FOLLOW },
	[REASON_OTHER_FOLLOW]	= { "only one side recorded the calls that left the CPU",
		"record the side that dropped them again, with 'follow' on" },
	[REASON_LOAD]		= { "the load differs",
		"record both under one load, or let the batch size vary widely during each" },
	[REASON_OTHERS_LOAD]	= { "the load differs in other rows",
		"record both under one load, or choose this row with GLOB if it has its own" },
	[REASON_MIX]		= { "the load is spread differently over its parts",
		"record both under one load, or choose the instances with GLOB" },

	[REASON_WAITS]		= { "the calls wait longer off the CPU",
		"find what the calls wait for; 'kpmc record -a' shows which function sleeps" },
	[REASON_WAITS_ROSE]	= { "the calls waited longer, perhaps by chance",
		"record for longer, or several runs: a wait in the code will come back" },

	[REASON_OTHER_CALLEES]	= { "other callees were attached",
		"record both with the same -a" },
	[REASON_UNMEASURED_CALLS] = { "it includes unmeasured calls",
		"record without -s and filters; 'kpmc report' says if callees were dropped" },
	[REASON_INNER_CALLS]	= { "the change in inner calls can do this",
		"record without attaching the short functions that it calls most" },

	[REASON_BY_MEANS]	= { "by the means, because of rare work",
		"look at the work that the benchmark does only now and then" },
	[REASON_BY_ROUNDS]	= { "by the rounds alone; too few operations for a mean",
		FIND_CHANGE },
	[REASON_MEANS_CLOSE]	= { "rare work, and the means are close",
		"give the rare work a benchmark of its own, or widen the margin" },
	[REASON_MEANS_DISSENT]	= { "the means do not bear it out", REPEAT_BENCH },
	[REASON_NO_MEAN]	= { "no mean, so rare work may be missing", REPEAT_BENCH },
	[REASON_RARE_WORK]	= { "rare work makes up for it",
		"decide whether the typical cost or the mean matters for this code" },
	[REASON_PLACEMENT]	= { "as many instructions; code placement can do this",
		"judge by the instructions, or give each operation more work" },
};
