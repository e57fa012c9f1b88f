// SPDX-License-Identifier: GPL-2.0
/*
 * Have the kernel learn what a function calls, and attach that.
 *
 * The calls that are spent on learning are not recorded. A command runs only once and may be
 * short, so it is watched closely, and held while the probes go in.
 */
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "model/reader.h"
#include "system/callees.h"
#include "system/hold.h"
#include "system/session.h"

#define NSEC_PER_MSEC	1000000LL
/* Learning ends this long after the first call has, at the latest. */
#define MAX_LEARNING_NS	NSEC_PER_SEC
#define PROGRESS_NS	(2 * NSEC_PER_SEC)

/* How closely to watch, and what is enough. A call is quiet if it showed no new function. */
struct pace {
	s64 poll_ns;
	s64 quiet_calls, quiet_ns;		/* both of these */
	s64 many_quiet_calls, many_calls;	/* or one of these */
};

static const struct pace command_pace = { 300000, 10, 2 * NSEC_PER_MSEC, 64, 200 };
static const struct pace system_pace = {
	10 * NSEC_PER_MSEC, 16, 200 * NSEC_PER_MSEC, LLONG_MAX, LLONG_MAX,
};

struct learning {
	const struct callees *wanted;
	const char *function;		/* the root's */
	char **command;			/* or NULL */
	const struct pace *pace;
	char *path;			/* of callees.json */
	s64 calls, quiet_calls, found;	/* as that last had them */
	s64 found_ns;			/* when @found last grew */
	s64 finished_ns;		/* when a call was first seen to have finished, or 0 */
};

static const char *plural(s64 count)
{
	return count == 1 ? "" : "s";
}

static void read_progress(struct learning *l)
{
	struct reader rd = {};
	json_t *json = read_json_file(l->path, &rd.error);
	const char *root = field_text(&rd, json, "root");
	s64 found = field_count(&rd, json, "found", 0);

	l->calls = field_count(&rd, json, "calls", 0);
	l->quiet_calls = field_count(&rd, json, "quiet_calls", 0);
	if (rd.error)
		die("%s: %s", l->path, rd.error);
	if (!same(root, l->wanted->root))
		die("learning was switched off, or %s was detached", l->function);
	if (found != l->found)
		l->found_ns = now_ns();
	l->found = found;
	if (l->quiet_calls && !l->finished_ns)
		l->finished_ns = now_ns();
	json_decref(json);
}

static bool has_learned(const struct learning *l)
{
	const struct pace *pace = l->pace;
	s64 calls = l->wanted->learn;

	/* The kernel counts the calls that have begun, and the latest may still be running. */
	if (calls)
		return l->quiet_calls >= calls || (l->finished_ns && l->calls > calls);
	if (l->quiet_calls >= pace->quiet_calls && now_ns() - l->found_ns >= pace->quiet_ns)
		return true;
	if (l->quiet_calls >= pace->many_quiet_calls || l->calls >= pace->many_calls)
		return true;
	return l->finished_ns && now_ns() - l->finished_ns >= MAX_LEARNING_NS;
}

/* @reason is what came before the recording could start. */
static void __noreturn give_up(const struct learning *l, enum wake reason,
			       const struct child *child)
{
	const char *remedy = "let it make more calls, or learn from fewer with --learn CALLS";
	char *what;

	if (reason == WAKE_EXIT)
		what = xasprintf("%s ended with status %d", l->command[0], child->status);
	else
		what = xstrdup(reason == WAKE_SIGNAL ? "interrupted" : "the duration (-d) ran out");
	if (!l->calls)
		die("%s, and %s was not called; it may be inlined, or its calls filtered out",
		    what, l->function);
	if (reason != WAKE_EXIT)
		remedy = l->finished_ns ? "--learn CALLS sets how many are needed" :
					  "none of them was seen to finish";
	die("%s while learning, after %lld call%s of %s, so nothing was recorded; %s",
	    what, l->calls, plural(l->calls), l->function, remedy);
}

/* On a machine with one CPU, only this gets kpmc to run before a short command has ended. */
static void hurry(void)
{
	struct sched_param lowest = { .sched_priority = 1 };

	if (sched_getscheduler(0) == SCHED_OTHER)
		sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &lowest);
}

static void stop_hurrying(void)
{
	struct sched_param none = {};

	if (sched_getscheduler(0) == (SCHED_FIFO | SCHED_RESET_ON_FORK))
		sched_setscheduler(0, SCHED_OTHER | SCHED_RESET_ON_FORK, &none);
}

/* Returns WAKE_DEADLINE also when learning is done, which *@done then says. */
static enum wake watch(struct learning *l, struct child *child, s64 deadline, bool *done)
{
	s64 progress_ns = now_ns() + PROGRESS_NS;

	for (;;) {
		enum wake wake = child_wait(child, now_ns() + l->pace->poll_ns);

		read_progress(l);
		*done = wake == WAKE_DEADLINE && has_learned(l);
		if (*done || wake != WAKE_DEADLINE)
			return wake;
		if (now_ns() > deadline && (!l->finished_ns || l->wanted->learn))
			return wake;
		if (!l->calls && now_ns() > progress_ns) {
			note("waiting for a call of %s; Ctrl-C gives up", l->function);
			progress_ns = LLONG_MAX;
		}
	}
}

static void set_sampling(const struct settings *s)
{
	struct profile *p = kernel_snapshot();
	bool at_once = true;

	/* The kernel waits once for each command, so use a glob if it harms no other row. */
	for (struct row *r = p->rows; r != rows_end(p); r++)
		if (row_function(r) && !same(r->below, s->callees.root))
			at_once &= r->sample == s->sample && !r->calls;
	if (at_once)
		session_command("sample " PROBE_PREFIX "* %lld", s->sample);
	for (struct row *r = p->rows; !at_once && r != rows_end(p); r++)
		if (same(r->below, s->callees.root) && r->sample != s->sample &&
		    (r == p->rows || !same(r->name, r[-1].name)))
			session_command("sample %s %lld", r->name, s->sample);
	profile_free(p);
}

/*
 * Start @command, if there is one, and return with the callees attached and the command held:
 * hold_release() lets it go on. Dies if no call has finished within @patience_ns, unless that is 0.
 */
void callees_find(const struct settings *s, struct child *child, char **command, s64 patience_ns)
{
	struct learning l = {
		.wanted = &s->callees, .command = command,
		.function = s->callees.root + strlen(PROBE_PREFIX),
		.pace = command ? &command_pace : &system_pace,
		.path = xasprintf("%s/callees.json", kernel_folder()),
	};
	enum wake wake;
	bool done;

	if (command)
		hold_prepare();
	note("learning what %s calls", l.function);
	session_command("callees learn %s", l.function);
	l.found_ns = now_ns();
	if (command) {
		hurry();
		child_release(child, command);
	}
	wake = watch(&l, child, patience_ns ? now_ns() + patience_ns : LLONG_MAX, &done);
	if (done && command)
		hold_family(child->pid);
	stop_hurrying();
	if (!done)
		give_up(&l, wake, child);

	note("found %lld function%s in %lld call%s; attaching", l.found, plural(l.found), l.calls,
	     plural(l.calls));
	session_command("callees attach %lld", s->callees.depth ?: MAX_CALLEE_DEPTH);
	if (s->sample)
		set_sampling(s);

	/* The command may have been on its way out as it was held. */
	wake = child_wait(child, 0);
	if (wake != WAKE_DEADLINE) {
		read_progress(&l);
		give_up(&l, wake, child);
	}
	free(l.path);
}
