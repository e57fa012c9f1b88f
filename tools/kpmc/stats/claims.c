// SPDX-License-Identifier: GPL-2.0
/*
 * Compares what the kernel's self-test has measured with what the manual claims. The limits
 * here are the manual's own figures, with nothing added for noise.
 */
#include <math.h>
#include <stdlib.h>

#include "dict.h"
#include "stats/claims.h"

/* Work of 6 to 192 cycles reads within three. The range has room for the noise of the slope. */
#define CHAIN_ERROR	3
#define SHORTEST_CHAIN	5.5
#define LONGEST_CHAIN	200

/* The two chains whose difference shows what a multiplication takes. */
#define SLOPE_FROM	256
#define SLOPE_TO	768

/* The error that a sleep, or the probes on callees, may cause. */
#define PERCENT_ERROR	3

/* What the figures of one claim show. */
struct finding {
	bool holds;
	double error, allowed;		/* in cycles */
	char *text;
};

static s64 figure(struct reader *rd, json_t *figures, const char *key)
{
	return value_count(rd, json_object_get(figures, key), key);
}

/* The kernel gives sixteenths of a cycle. */
static double chain_cycles(struct reader *rd, json_t *figures, s64 length)
{
	return figure(rd, figures, id_key(length).s) / 16.0;
}

static struct finding judge_chains(struct reader *rd, json_t *figures)
{
	double step = (chain_cycles(rd, figures, SLOPE_TO) -
		       chain_cycles(rd, figures, SLOPE_FROM)) / (SLOPE_TO - SLOPE_FROM);
	double shortest = INFINITY, longest = 0, worst_at = 0;
	struct finding f = { .allowed = CHAIN_ERROR };
	const char *key;
	json_t *value;

	json_object_foreach(figures, key, value) {
		s64 length = strtoll(key, NULL, 10);
		double truth = step * length, error = chain_cycles(rd, figures, length) - truth;

		if (truth < SHORTEST_CHAIN || truth > LONGEST_CHAIN)
			continue;
		shortest = fmin(shortest, truth);
		longest = fmax(longest, truth);
		if (!worst_at || fabs(error) > fabs(f.error)) {
			f.error = error;
			worst_at = truth;
		}
	}
	if (!worst_at) {
		f.text = xasprintf("a multiplication reads as an impossible %.2f cycles", step);
		return f;
	}

	f.holds = fabs(f.error) <= f.allowed;
	f.text = xasprintf("work of %.0f to %.0f cycles: the worst error is %+.2f cycles, at %.0f",
			   shortest, longest, f.error, worst_at);
	return f;
}

/* A finding, as yet without text, for a @reading that should be near to @expected. */
static struct finding compare(s64 reading, double expected)
{
	struct finding f = {
		.error = reading - expected,
		.allowed = expected * PERCENT_ERROR / 100,
	};

	f.holds = expected > 0 && fabs(f.error) <= f.allowed;
	return f;
}

static double percent(const struct finding *f)
{
	return f->allowed ? f->error / f->allowed * PERCENT_ERROR : 0;
}

static struct finding judge_sleep(struct reader *rd, json_t *figures)
{
	s64 work = figure(rd, figures, "work"), way = figure(rd, figures, "switch");
	s64 reading = figure(rd, figures, "reading"), off_cpu = figure(rd, figures, "off_cpu_ns");
	s64 least = figure(rd, figures, "partner_ns"), most = figure(rd, figures, "elapsed_ns");
	struct finding f = compare(reading, (double)work + way);

	/* The task was away while the other one ran, and only within its span. */
	f.holds &= off_cpu > 0 && off_cpu >= least && off_cpu <= most;
	f.text = xasprintf("%lld cycles for %lld of work and %lld of switching: %+.2f%%\n",
			   reading, work, way, percent(&f));
	append(&f.text, "%lld ns off the CPU; the other task ran for %lld of the span's %lld",
	       off_cpu, least, most);
	return f;
}

static struct finding judge_probes(struct reader *rd, json_t *figures)
{
	s64 alone = figure(rd, figures, "alone"), reading = figure(rd, figures, "reading");
	s64 calls = figure(rd, figures, "calls");
	struct finding f = compare(reading, alone);

	f.text = xasprintf("%lld cycles alone, %lld with %lld inner calls: %+.2f%%, ",
			   alone, reading, calls, percent(&f));
	append(&f.text, "or %+.1f cycles for each call", f.error / fmax(calls, 1));
	return f;
}

static const struct claim_kind {
	const char *name;
	const char *promise;
	struct finding (*judge)(struct reader *rd, json_t *figures);
} kinds[] = {
	{ "chains", "short work reads within 3 cycles", judge_chains },
	{ "sleep", "a span that sleeps has its own cycles, within 3%, and its time off the CPU",
	  judge_sleep },
	{ "probes", "a function reads the same with its callees attached, within 3%",
	  judge_probes },
};

/* Add to @claim what its figures show. Returns whether they are as promised. */
static bool add_finding(struct reader *rd, const struct claim_kind *kind, json_t *claim)
{
	struct finding f = kind->judge(rd, field_required(rd, claim, "figures", JSON_OBJECT));

	dict_set(claim, "measured", json_string(f.text));
	dict_set(claim, "error", json_real(f.error));
	dict_set(claim, "allowed", json_real(f.allowed));
	free(f.text);
	return f.holds;
}

static void judge_claim(struct reader *rd, const struct claim_kind *kind, json_t *claim,
			bool counters_failed, struct claims_outcome *outcome)
{
	const char *state = field_text(rd, claim, "state"), *result = "not checked";
	const char *reason = dict_text(claim, "cause");
	const char *caveat = dict_text(claim, "caveat");
	bool measured = same(state, "measured"), holds = measured && add_finding(rd, kind, claim);

	if (counters_failed)
		reason = "the default read method has failed its checks";
	else if (same(state, "no_pmu"))
		reason = "there is no PMU";
	else if (measured && caveat)
		reason = caveat;
	else if (measured || same(state, "failed"))
		result = holds ? "confirmed" : "missed";

	outcome->missed |= same(result, "missed");
	outcome->skipped |= same(state, "skipped");
	dict_set(claim, "promise", json_string(kind->promise));
	dict_set(claim, "result", json_string(result));
	dict_set(claim, "reason", reason ? json_string(reason) : json_null());
}

/* Adds the result to each of the claims of @core_type, which is from selftest.json. */
struct claims_outcome claims_judge(struct reader *rd, json_t *core_type, bool counters_failed)
{
	json_t *measured = field_optional(rd, core_type, "claims", JSON_OBJECT);
	json_t *claims = json_object();
	struct claims_outcome outcome = {};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		json_t *claim = field_optional(rd, measured, kinds[i].name, JSON_OBJECT);

		if (claim)
			json_incref(claim);
		else
			claim = must(json_pack("{ss,ss}", "state", "unsupported", "cause",
					       "the module is older than this command"));
		judge_claim(rd, &kinds[i], claim, counters_failed, &outcome);
		dict_set(claims, kinds[i].name, claim);
	}
	dict_set(core_type, "claims", claims);
	return outcome;
}
