// SPDX-License-Identifier: GPL-2.0
/*
 * Judges what the kernel's self-test has measured. Each figure is the median of
 * spans with interrupts off, so the tolerances need cover only what is left:
 * skid, a busy sibling thread, a changing frequency, and a hypervisor's traps.
 * Documentation/reference.md states them.
 */
#include <math.h>

#include "dict.h"
#include "stats/claims.h"
#include "stats/selftest.h"

/* Without fences, a read can pass all the instructions that the processor has in flight. */
#define RELAXED_SLACK 1000

static const struct tolerance {
	const char *event;
	bool exact;		/* the work's size is known in this event */
	s64 slack;		/* for any reading */
	double of_work;		/* and this part of what the work should read */
	double of_driver;	/* or of what the driver has counted */
	s64 step_back;		/* timekeeping may adjust the clock between two reads */
} tolerances[] = {
	{ "instructions", true, 10, 0.002, 0.002, 0 },
	{ "cycles", false, 100, 0.10, 0.02, 0 },
	{ "time", false, 100, 0.25, 0.02, 100 },
};

/* One event of a trial. */
struct judge {
	struct reader *rd;
	const struct tolerance *tolerance;
	json_t *work, *checks;
	s64 slack;
	bool failed;
};

static s64 figure(struct judge *j, json_t *object, const char *key)
{
	return value_count(j->rd, json_object_get(object, key), key);
}

/* With @allowed as NONE, @expected is only the least that @reading may be. */
static void add_check(struct judge *j, const char *name, s64 expected, s64 reading, s64 allowed)
{
	bool passed = allowed == NONE ? reading >= expected :
					fabs((double)reading - expected) <= allowed;

	list_push(j->checks,
		  json_pack("{ss,ss,sI,sI,so,sb}", "event", j->tolerance->event,
			    "name", name ?: "?", "expected", expected, "reading", reading,
			    "allowed", allowed == NONE ? json_null() : json_integer(allowed),
			    "passed", passed));
	j->failed |= !passed;
}

static void check_work(struct judge *j, json_t *work, s64 expected)
{
	add_check(j, field_name(j->rd, work), expected, figure(j, work, "reading"),
		  j->slack + expected * j->tolerance->of_work);
}

static bool is_chain(json_t *work)
{
	return json_is_true(json_object_get(work, "chain"));
}

static void check_sizes(struct judge *j)
{
	json_t *work;
	size_t i;

	json_array_foreach(j->work, i, work)
		if (!is_chain(work))
			check_work(j, work, figure(j, work, "size"));
}

/*
 * The longest chain shows what a multiplication takes, and the others must agree.
 * No processor does one in much less than a cycle, or in a twentieth of a nanosecond.
 */
static void check_chains(struct judge *j, json_t *longest)
{
	s64 size = figure(j, longest, "size"), reading = figure(j, longest, "reading");
	s64 least = same(j->tolerance->event, "time") ? size / 20 : size * 0.9;
	json_t *work;
	size_t i;

	json_array_foreach(j->work, i, work)
		if (is_chain(work) && work != longest && size)
			check_work(j, work, (double)reading * figure(j, work, "size") / size);
	add_check(j, field_name(j->rd, longest), least, reading, NONE);
}

/* The driver has also counted the begin and the end, as it has around the empty region. */
static void check_driver(struct judge *j, json_t *longest)
{
	json_t *empty = json_array_get(j->work, 0);
	s64 counted = figure(j, longest, "driver") - figure(j, empty, "driver");
	/* The two ends record different values, which need not take the same path. */
	s64 slack = j->slack + (j->tolerance->exact ? 100 : 0);

	add_check(j, same(j->tolerance->event, "time") ? "kernel's clock" : "perf's driver",
		  counted, figure(j, longest, "reading"),
		  slack + counted * j->tolerance->of_driver);
}

/* Returns whether all of the event's checks have passed. */
static bool judge_event(struct reader *rd, json_t *trial, const struct tolerance *tolerance,
			json_t *figures)
{
	s64 relaxed = json_is_true(json_object_get(trial, "relaxed")) ? RELAXED_SLACK : 0;
	struct judge j = {
		.rd = rd,
		.tolerance = tolerance,
		.work = field_required(rd, figures, "work", JSON_ARRAY),
		.checks = json_object_get(trial, "checks"),
		.slack = tolerance->slack + relaxed,
	};
	json_t *longest = json_array_get(j.work, json_array_size(j.work) - 1);

	if (tolerance->exact) {
		check_sizes(&j);
	} else {
		/* Where reads trap, the floor is large, and varies by a good part of itself. */
		j.slack += figure(&j, figures, "floor") / 2;
		check_chains(&j, longest);
	}
	check_driver(&j, longest);
	add_check(&j, "step back", 0, figure(&j, figures, "step_back"),
		  tolerance->step_back + relaxed);
	return !j.failed;
}

static enum selftest_verdict judge_trial(struct reader *rd, json_t *trial)
{
	const char *state = field_text(rd, trial, "state");
	json_t *events = json_object_get(trial, "events");
	bool passed = true;

	dict_set(trial, "checks", json_array());
	if (same(state, "no_pmu"))
		return SELFTEST_TIME_ONLY;
	if (same(state, "failed"))
		return SELFTEST_FAILED;

	for (size_t i = 0; i < ARRAY_SIZE(tolerances); i++) {
		json_t *figures = json_object_get(events, tolerances[i].event);

		if (figures)
			passed &= judge_event(rd, trial, &tolerances[i], figures);
	}
	if (!json_array_size(json_object_get(trial, "checks")))
		return SELFTEST_INCOMPLETE;
	return passed ? SELFTEST_PASSED : SELFTEST_FAILED;
}

/* The cycles for each instruction of the work at @index, or 0 if @trial does not have that. */
static double cycles_per_instruction(json_t *trial, size_t index)
{
	static const char * const events[] = { "cycles", "instructions" };
	double counts[ARRAY_SIZE(events)];

	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		json_t *figures = json_object_get(json_object_get(trial, "events"), events[i]);
		json_t *work = json_array_get(json_object_get(figures, "work"), index);

		counts[i] = dict_integer(work, "reading");
	}
	return counts[1] ? counts[0] / counts[1] : 0;
}

/* On a processor, an instruction takes longer in a chain of multiplications than in a loop. */
static bool is_emulated(json_t *trial)
{
	json_t *cycles = json_object_get(json_object_get(trial, "events"), "cycles"), *work;
	double in_chain = 0, in_loop = 0;
	size_t i;

	json_array_foreach(json_object_get(cycles, "work"), i, work) {
		if (is_chain(work))
			in_chain = cycles_per_instruction(trial, i);
		else if (same(dict_text(work, "name"), "long loop"))
			in_loop = cycles_per_instruction(trial, i);
	}
	return fabs(in_chain - in_loop) < 0.002 * in_chain;
}

static enum selftest_verdict worse(enum selftest_verdict a, enum selftest_verdict b)
{
	return a > b ? a : b;
}

static enum selftest_verdict judge_core_type(struct reader *rd, json_t *type)
{
	static const char * const results[] = {
		[SELFTEST_PASSED] = "passed",
		[SELFTEST_TIME_ONLY] = "not checked",
		[SELFTEST_INCOMPLETE] = "not checked",
		[SELFTEST_FAILED] = "failed",
	};
	json_t *trials = field_required(rd, type, "trials", JSON_ARRAY), *trial;
	enum selftest_verdict worst = SELFTEST_PASSED;
	bool default_failed = false, emulated = false;
	struct claims_outcome claims;
	size_t i;

	if (!json_array_size(trials))
		field_fail(rd, "it has no trial");
	json_array_foreach(trials, i, trial) {
		enum selftest_verdict verdict = judge_trial(rd, trial);

		dict_set(trial, "result", json_string(results[verdict]));
		worst = worse(worst, verdict);
		emulated |= is_emulated(trial);
		if (same(field_text(rd, trial, "read"), "serialized"))
			default_failed = verdict == SELFTEST_FAILED;
	}
	dict_set(type, "emulated", json_boolean(emulated));

	claims = claims_judge(rd, type, default_failed);
	if (claims.missed)
		return SELFTEST_FAILED;
	return claims.skipped ? worse(worst, SELFTEST_INCOMPLETE) : worst;
}

/* Adds the results to the trials and claims of @core_types, which are from selftest.json. */
enum selftest_verdict selftest_judge(struct reader *rd, json_t *core_types)
{
	enum selftest_verdict worst = SELFTEST_PASSED;
	json_t *type;
	size_t i;

	if (!json_array_size(core_types))
		field_fail(rd, "it has no trial");
	json_array_foreach(core_types, i, type)
		worst = worse(worst, judge_core_type(rd, type));
	return worst;
}
