/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_PROFILE_H
#define KPMC_PROFILE_H

#include <jansson.h>

#include "model/filter.h"
#include "model/histogram.h"

#define FILE_FORMAT	1
#define MAX_EVENTS	16
#define DEFAULT_FILE	"kpmc.json"
#define LATENCY_EVENT	"time"
#define OTHER_CALLERS	"(others)"
#define EXITED_TASKS	"(exited)"
#define PROBE_PREFIX	"probe/"
#define LARGE_DROP_SHARE	0.1

/* One event of one row. */
struct measure {
	bool measured;
	bool lost;			/* it missed some calls; @measured stays false */
	s64 sum;			/* net of the floor, so it can be negative */
	s64 peak;			/* the highest that a snapshot's @sum has been, or 0 */
	s64 floor, min, p50, p99, max;	/* per call, or NONE */
	bool max_is_bound;		/* the highest call may be lower in @max's bucket */
	struct histogram histogram;
	s64 *series;			/* @sum in each interval of a recording */
	bool has_self;
	s64 self;			/* @sum, less that of the attached functions it called */
	s64 *self_series;		/* or NULL */
};

/* The calls of an attached function that came from one caller. */
struct caller {
	char *name;			/* a row's, OTHER_CALLERS, or NULL if it is not attached */
	s64 calls;
	s64 sums[MAX_EVENTS];
};

/* The calls of an attached function on one path of calls. The profile's shape says which. */
struct path {
	s64 id;
	s64 calls;
	s64 skipped;			/* by sampling */
	s64 sums[MAX_EVENTS], selves[MAX_EVENTS];
};

struct drop {
	char *reason;
	s64 count;
};

/* The recorded calls that left the CPU, and the nanoseconds that they were away. */
struct off_cpu {
	bool unknown;		/* the file has no such key, so the counts mean nothing */
	s64 calls, sum;
	s64 max;		/* of one call */
	bool max_is_bound;	/* the longest wait may have been shorter than @max */
	s64 *series;		/* @sum in each interval of a recording, or NULL */
};

enum row_kind {
	ROW_REGION,	/* a region, stage or instance, on one core type */
	ROW_TASK,	/* @calls counts its context switches */
	ROW_VM,		/* "guest" or "host" */
};

struct row {
	enum row_kind kind;
	char *name;
	char *parent;			/* of a stage, an instance or a total */
	char *region;			/* the name of the region, which owns the settings */
	char *instance, *stage;		/* those parts of @name, or NULL */
	char *core_type;		/* only if the machine has several */
	s64 pid;			/* or NONE */
	bool total;			/* it includes other rows: see instances.c */
	bool latency;			/* its one event is LATENCY_EVENT, whatever the profile's */
	bool enabled, clean, follow;
	struct filter filter;
	/* These three describe the file that was read, so they hold in an idle interval too. */
	bool unused, has_bytes, has_waits;
	s64 epoch, sample, calls, ops, bytes;
	s64 restarts;			/* intervals that lost calls to a restart */
	size_t restarted_in;		/* while recording: the last of them, counted from 1 */
	struct drop *drops;
	size_t nr_drops;
	struct off_cpu off_cpu;
	struct measure *measures;	/* see row_nr_events() and row_event() */
	s64 *call_series, *op_series, *byte_series;	/* regions of a recording */
	json_t *slowest;		/* the kept calls, or NULL: see slowest.c */
	/* The rest is for attached functions. */
	char *module, *function;	/* both are NULL in an older file */
	char *below;			/* the row of the root, if it counts only calls below one */
	char *tracer;			/* another tracer that was on the function, or NULL */
	bool has_callers, has_paths;
	struct path *paths;
	size_t nr_paths;
	json_t *index;			/* the positions in @paths and @callers, or NULL */
	struct caller *callers;
	size_t nr_callers;
	s64 inner_calls;		/* attached calls inside its own, at any depth */
	s64 unmeasured_calls;		/* direct ones whose cost stays in its self */
};

struct bench_measure {
	const char *event;
	double median, spread, mean;	/* per operation, or NAN */
	s64 mean_ops;			/* behind @mean; 0 if too few to try; NONE in old files */
	double *rounds;			/* net, per operation */
	size_t nr_rounds;
};

/* A benchmark on one number of CPUs. Its strings belong to @json. */
struct bench {
	json_t *json;
	const char *name, *group, *variant, *state, *error;
	s64 run, rounds_done, rounds_total;
	s64 cpus;			/* 0 if it has no results */
	s64 iterations;
	double ops_per_sec, bytes_per_op, items_per_op, min_share, max_share;
	struct bench_measure measures[MAX_EVENTS];
	size_t nr_measures;
};

/* A snapshot, the difference of two, a recording, or benchmark results. */
struct profile {
	const char *path;
	json_t *json;			/* the file, less its rows; owns the strings here */
	const char *boot_id, *read;
	s64 time_ns;
	const char *events[MAX_EVENTS];
	size_t nr_events;
	size_t nr_core_types;
	struct row *rows;
	size_t nr_rows;
	json_t *index;			/* from a row's identity to its position */
	json_t *shape;			/* of the call tree: see paths.c */
	struct bench *benches;
	size_t nr_benches;
	bool is_recording;
	s64 *intervals;			/* their lengths in ns */
	size_t nr_intervals;
};

static inline struct row *rows_end(const struct profile *p)
{
	return p->rows ? p->rows + p->nr_rows : NULL;
}

static inline struct bench *benches_end(const struct profile *p)
{
	return p->benches ? p->benches + p->nr_benches : NULL;
}

static inline size_t row_nr_events(const struct profile *p, const struct row *r)
{
	return r->latency ? 1 : p->nr_events;
}

static inline const char *row_event(const struct profile *p, const struct row *r, size_t event)
{
	return r->latency ? LATENCY_EVENT : p->events[event];
}

/* Whether it is "<region>:all". */
static inline bool row_is_all(const struct row *r)
{
	return r->total && !r->stage;
}

static inline bool path_ran(const struct path *path)
{
	return path->calls > 0 || path->skipped > 0;
}

struct profile *profile_new(void);
struct profile *profile_new_like(const struct profile *model);
void profile_free(struct profile *p);
struct row *profile_add(struct profile *p, const struct row *model);
void profile_reindex(struct profile *p);
struct row *profile_find(const struct profile *p, const struct row *like);
struct row *profile_find_region(const struct profile *p, const char *name, const char *core_type);
void profile_keep_rows(struct profile *p, bool (*keep)(const struct row *, const void *),
		       const void *data);
void profile_select(struct profile *p, const char *glob);
void profile_select_rows(struct profile *p, const char *glob);
void profile_select_benches(struct profile *p, bool (*keep)(const struct bench *, const void *),
			    const void *data);
void profile_order_functions(struct profile *p, size_t event);
size_t profile_count(const struct profile *p, enum row_kind kind);
bool profile_has_latencies(const struct profile *p);
bool profile_has_paths(const struct profile *p);
bool profile_has_waits(const struct profile *p);
int profile_event(const struct profile *p, const char *name);
size_t profile_need_event(const struct profile *p, const char *name);
char *profile_event_list(const struct profile *p);
const char *profile_text(const struct profile *p, const char *section, const char *key);
double profile_seconds(const struct profile *p);

bool event_is(const char *event, const char *name);
bool warning_is_of_row(const char *warning);

const char *without_probe_prefix(const char *name);
const char *row_function(const struct row *r);
bool row_is_uncalled(const struct row *r);
bool row_matches(const struct row *r, const char *glob);
bool row_is_part(const struct row *r, const struct row *total);
char *row_name_of_all(const struct row *r);
int row_find_event(const struct profile *p, const struct row *r, const char *name);
void row_alloc_series(const struct profile *p, struct row *r, size_t length);
char *row_label(const struct row *r);
void row_add_drop(struct row *r, const char *reason, s64 count);
struct caller *row_caller(struct row *r, const char *name);
struct path *row_path(struct row *r, s64 id);
s64 row_dropped(const struct row *r);
s64 row_switched(const struct row *r);
bool row_needs_follow(const struct row *r);
bool row_waited(const struct row *r);
double row_dropped_share(const struct row *r);
bool row_dropped_many(const struct row *r);
s64 row_sum(const struct row *r, size_t event);
s64 row_self(const struct row *r, size_t event);
double row_per(const struct row *r, size_t event, s64 divisor);

bool bench_matches(const struct bench *b, const char *glob);
char *bench_label(const struct bench *b);
const struct bench_measure *bench_measure(const struct bench *b, const char *event);
bool bench_mean_disagrees(const struct bench_measure *m);

#endif
