// SPDX-License-Identifier: GPL-2.0
/*
 * The settings that records have changed, and who still needs them.
 *
 * A change goes into the journal before it is made. Its users are the record that
 * made it, and those that started meanwhile and depend on it. The last user to end
 * undoes it. So a change that is in force and has no running user was left behind.
 *
 * The journal has these keys:
 *
 *   changes    the oldest first. Each has its "setting" and "region"; the commands
 *              "set" and "undo"; the IDs of its "users"; and the "inode" of the
 *              region's file, which is another once the region has been made anew
 *   attaching  only while a record attaches functions, whose names it cannot know
 *              yet: its "user", its "specs", and the rows that were "known" before
 *   commands   the "user", "pid" and "start" time of each record's COMMAND
 */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "model/save.h"
#include "system/changes.h"
#include "system/child.h"
#include "system/journal.h"
#include "system/kernel.h"
#include "system/state.h"

#define DETACH	"detach "

static json_t *journal;
static json_t *state;		/* see state_of() */
static json_t *planned;		/* the changes that changes_make() has yet to make */
static json_t *attached;	/* its keys are the rows that this record has attached */
static s64 own_id;		/* 0 unless this is a record */
static bool uses_changes;	/* so there may be something to undo */
static bool committed;		/* see changes_commit() */

static const char *text_of(json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static s64 number_of(json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static json_t *list_of(const char *key)
{
	if (!json_is_array(json_object_get(journal, key)))
		save_set(journal, key, json_array());
	return json_object_get(journal, key);
}

static bool is_about(json_t *change, const char *setting)
{
	return same(text_of(change, "setting"), setting);
}

static char *key_of(json_t *change)
{
	return state_key(text_of(change, "setting") ?: "", text_of(change, "region"));
}

/* The command that gives the setting's value in @values. NULL if its region is gone. */
static json_t *value_of(json_t *change, json_t *values)
{
	const char *region = text_of(change, "region");
	char *key = key_of(change);
	json_t *value = json_object_get(values, key);

	free(key);
	return region && kernel_inode(region) != number_of(change, "inode") ? NULL : value;
}

static bool has_value(json_t *change, json_t *values, const char *which)
{
	return json_equal(value_of(change, values), json_object_get(change, which));
}

static void mark_undone(json_t *change, json_t *values)
{
	char *key = key_of(change);

	json_object_set(values, key, json_object_get(change, "undo"));
	free(key);
}

static bool has_user(json_t *change, bool (*test)(s64 id))
{
	json_t *user;
	size_t i;

	json_array_foreach(json_object_get(change, "users"), i, user)
		if (test(json_integer_value(user)))
			return true;
	return false;
}

static bool is_self(s64 id)
{
	return own_id && id == own_id;
}

static bool is_needed(json_t *change)
{
	return has_user(change, is_self) || has_user(change, journal_is_running);
}

/* Takes the reference to @set and @undo. */
static json_t *new_change(const char *setting, const char *region, json_t *set, json_t *undo,
			  s64 user)
{
	uses_changes |= is_self(user);
	return must(json_pack("{ss,ss?,sI,so,so,s[I]}", "setting", setting, "region", region,
			      "inode", region ? kernel_inode(region) : 0, "set", set, "undo", undo,
			      "users", user));
}

/* Turn "attaching" into a change for each function that it has brought into @now. */
static void finish_attaching(struct probes *probes, const struct profile *now)
{
	json_t *attaching = json_object_get(journal, "attaching");
	s64 user = number_of(attaching, "user");

	for (struct row *r = now->rows; r != rows_end(now); r++) {
		char *word;

		if (!probes_cover(probes, r) ||
		    json_object_get(json_object_get(attaching, "known"), r->name))
			continue;
		/* It has a row for each core type. */
		json_object_set(json_object_get(attaching, "known"), r->name, json_true());
		if (is_self(user))
			save_set(attached, r->name, json_true());
		word = probes_word(r);
		save_push(list_of("changes"),
			  new_change("attach", r->name, json_sprintf("attach %s", row_function(r)),
				     json_sprintf(DETACH "%s", word), user));
		free(word);
	}
	json_object_del(journal, "attaching");
}

/* The same for a record that was killed while it attached, or whose line was refused. */
static void recover_attaching(const struct profile *now)
{
	json_t *specs = json_object_get(json_object_get(journal, "attaching"), "specs"), *spec;
	struct probes probes = {};
	size_t i;

	if (!specs)
		return;
	json_incref(specs);
	json_array_foreach(specs, i, spec)
		probes_add(&probes, json_string_value(spec) ?: "");
	probes_find(&probes, now);
	finish_attaching(&probes, now);
	probes_free(&probes);
	json_decref(specs);
}

/*
 * Forget what was left behind and has been changed since. A later change may hide
 * an earlier one of the same setting, so go back through them as an undo would.
 */
static void forget_outdated(void)
{
	json_t *changes = list_of("changes"), *commands = list_of("commands");
	json_t *values = must(json_copy(state));

	for (size_t i = json_array_size(changes); i--;) {
		json_t *change = json_array_get(changes, i);

		if (text_of(change, "undo") && has_value(change, values, "set"))
			mark_undone(change, values);
		else if (!is_needed(change))
			json_array_remove(changes, i);
	}
	for (size_t i = json_array_size(commands); i--;) {
		json_t *command = json_array_get(commands, i);

		if (child_start_time(number_of(command, "pid")) != number_of(command, "start"))
			json_array_remove(commands, i);
	}
	json_decref(values);
}

static void set_state(const struct profile *now)
{
	json_decref(state);
	state = state_of(now);
}

/* @now must be a snapshot from after journal_lock(). */
void changes_load(const struct profile *now)
{
	json_t *shared = journal_read(now);

	/* Without the shared journal, a record still knows its own changes. */
	if (shared || !journal) {
		json_decref(journal);
		journal = shared ?: must(json_object());
	}
	set_state(now);
	recover_attaching(now);
	forget_outdated();
}

static void undo_at_exit(void)
{
	changes_undo();
}

static bool is_left_behind(json_t *change)
{
	return !is_needed(change);
}

static bool has_change(bool (*test)(json_t *change))
{
	json_t *change;
	size_t i;

	json_array_foreach(list_of("changes"), i, change)
		if (test(change))
			return true;
	return false;
}

/* @now is as for changes_load(). @command is the process of the record's COMMAND, or 0. */
void changes_begin(const struct profile *now, pid_t command)
{
	s64 start = child_start_time(command);

	changes_load(now);
	if (has_change(is_left_behind))
		note("warning: a record that was killed left settings behind; see 'kpmc doctor'");
	own_id = journal_sign_in();
	planned = must(json_array());
	attached = must(json_object());
	atexit(undo_at_exit);
	if (start != NONE)
		save_push(list_of("commands"),
			  json_pack("{sI,si,sI}", "user", own_id, "pid", command, "start", start));
}

/* Attach what probes_find() did not find in the snapshot *@p, and bring that up to date. */
void changes_attach(struct probes *probes, struct profile **p)
{
	json_t *specs;

	if (!probes->nr)
		return;
	specs = json_array();
	for (size_t i = 0; i < probes->nr; i++)
		save_push(specs, save_text(probes->specs[i]));
	save_set(journal, "attaching", json_pack("{sI,so,so}", "user", own_id, "specs", specs,
						 "known", json_copy(probes->rows)));
	uses_changes = true;
	journal_write(journal);
	probes_attach(probes, p);
	finish_attaching(probes, *p);
	set_state(*p);
}

/*
 * Become a user of what running records have changed of @regions, which are the keys of an
 * object. Everyone depends on the events, and a VM takes those that are set as it starts.
 * Returns whether there was anything to join.
 */
bool changes_join(json_t *regions, bool tasks, bool vm)
{
	bool joined = false;
	json_t *change;
	size_t i;

	json_array_foreach(list_of("changes"), i, change)
		vm |= is_about(change, "events") && has_user(change, journal_is_running);
	json_array_foreach(list_of("changes"), i, change) {
		const char *region = text_of(change, "region");

		if ((region && !json_object_get(regions, region)) ||
		    (!tasks && is_about(change, "tasks")) || (!vm && is_about(change, "vm")) ||
		    is_about(change, "callees") || !has_user(change, journal_is_running))
			continue;
		save_push(json_object_get(change, "users"), json_integer(own_id));
		joined = true;
	}
	uses_changes |= joined;
	return joined;
}

/* @fmt gives the command that changes the setting. */
void changes_plan(const char *setting, const char *region, const char *fmt, ...)
{
	json_t *changes = list_of("changes"), *change;
	size_t place = json_array_size(changes);
	char *key = state_key(setting, region);
	va_list args;

	va_start(args, fmt);
	change = new_change(setting, region, json_vsprintf(fmt, args),
			    json_incref(json_object_get(state, key)), own_id);
	va_end(args);
	free(key);
	save_push(planned, change);

	/* What will be detached needs no undoing, and each filter makes the kernel wait. */
	if (is_about(change, "filter") && json_object_get(attached, region))
		return;
	/* A VM counts the events that were set as it started, so it follows them in an undo too. */
	if (is_about(change, "vm") && is_about(json_array_get(changes, place - 1), "events") &&
	    has_user(json_array_get(changes, place - 1), is_self))
		place--;
	json_array_insert(changes, place, change);
}

/*
 * Brings the snapshot *@p up to date. Dies if the kernel refuses a change, and those
 * before it are then undone.
 */
void changes_make(struct profile **p)
{
	json_t *change;
	size_t i;

	if (!json_array_size(planned))
		return;
	journal_write(journal);
	json_array_foreach(planned, i, change) {
		const char *command = text_of(change, "set");
		char *cause = kernel_command(command);

		if (!cause)
			continue;
		while (i < json_array_size(planned))
			json_array_clear(json_object_get(json_array_get(planned, i++), "users"));
		die("'%s' was refused: %s", command, cause);
	}
	profile_free(*p);
	*p = kernel_snapshot();
}

/* The kernel has its own spelling of events, and its own number for a process. */
static void take_kernels_words(void)
{
	json_t *change;
	size_t i;

	json_array_foreach(planned, i, change)
		if (is_needed(change) && value_of(change, state) &&
		    !has_value(change, state, "undo"))
			json_object_set(change, "set", value_of(change, state));
	json_array_clear(planned);
}

/* @now is the snapshot from changes_make(). Other records may go on from here. */
void changes_commit(const struct profile *now)
{
	set_state(now);
	take_kernels_words();
	if (uses_changes || journal_is_locked())
		journal_write(journal);
	journal_unlock();
	committed = true;
}

/* Start learning what the row @root calls. This comes after changes_commit(). */
void changes_learn(const char *root)
{
	const char *function = root + strlen(PROBE_PREFIX);
	char *command = xasprintf("callees learn %s %d", function, getpid()), *cause;
	struct profile *now;
	json_t *changes;

	journal_lock(false);
	now = kernel_snapshot();
	changes_load(now);
	changes = list_of("changes");
	save_push(changes, new_change("callees", root, json_sprintf("callees learn %s", function),
				      json_string("callees off"), own_id));
	journal_write(journal);
	cause = kernel_command(command);
	if (cause) {
		json_array_remove(changes, json_array_size(changes) - 1);
		journal_write(journal);
		die("'%s' was refused: %s", command, cause);
	}
	journal_unlock();
	profile_free(now);
	free(command);
}

static bool undo_change(json_t *change, json_t *to_detach)
{
	const char *undo = text_of(change, "undo"), *region = text_of(change, "region");
	char *cause;

	if (!undo || !value_of(change, state))
		return true;
	/* "callees off" names no root, so by now it could end someone else's. */
	if (is_about(change, "callees") && !has_value(change, state, "set"))
		return true;
	if (region && !strncmp(undo, DETACH, strlen(DETACH))) {
		save_set(to_detach, region, json_string(undo + strlen(DETACH)));
		return true;
	}
	if (!has_value(change, state, "set") && !has_value(change, state, "undo")) {
		note("someone else has changed a setting to '%s', so it stays as it is",
		     json_string_value(value_of(change, state)));
		return true;
	}
	cause = kernel_command(undo);
	if (cause)
		note("cannot restore a setting: '%s' was refused: %s", undo, cause);
	else
		mark_undone(change, state);
	free(cause);
	return !cause;
}

/* Undo the changes that are @chosen, the newest first. What fails stays in the journal. */
static bool undo_changes(const struct profile *now, bool (*chosen)(json_t *change))
{
	json_t *changes = list_of("changes"), *to_detach = must(json_object());
	bool undone = true;
	size_t i;

	for (i = json_array_size(changes); i--;)
		if (chosen(json_array_get(changes, i)))
			undone &= undo_change(json_array_get(changes, i), to_detach);
	undone &= probes_detach(to_detach, now);
	for (i = json_array_size(changes); undone && i--;)
		if (chosen(json_array_get(changes, i)))
			json_array_remove(changes, i);
	journal_write(journal);
	json_decref(to_detach);
	return undone;
}

static bool is_shared(json_t *change)
{
	return has_user(change, is_self) && has_user(change, journal_is_running);
}

static bool is_own_alone(json_t *change)
{
	return has_user(change, is_self) && !has_user(change, journal_is_running);
}

static bool undo_own(const struct profile *now)
{
	if (committed) {
		changes_load(now);
	} else {
		set_state(now);
		recover_attaching(now);
		take_kernels_words();
	}
	if (has_change(is_shared))
		note("another record needs some of the settings, and will restore them");
	/* The process may linger, so do not let others count on it to undo anything. */
	journal_sign_out(own_id);
	return undo_changes(now, is_own_alone);
}

/* End this record's use of its changes. Returns false if one could not be undone. */
bool changes_undo(void)
{
	struct profile *now = NULL;
	char *error = NULL;
	bool undone = true;

	if (uses_changes) {
		uses_changes = false;
		journal_lock(false);
		now = kernel_try_snapshot(&error);
		undone = now && undo_own(now);
	}
	if (error)
		note("cannot restore the settings: %s", error);
	journal_unlock();
	profile_free(now);
	free(error);
	return undone;
}

/* Make changes_load()'s findings last: what is set by hand from now on is not a record's. */
void changes_tidy(void)
{
	if (journal_is_locked())
		journal_write(journal);
}

/* Each has the commands "set" and "undo". They are in the order in which to undo them. */
json_t *changes_left_behind(void)
{
	json_t *changes = list_of("changes"), *left = must(json_array());

	for (size_t i = json_array_size(changes); i--;)
		if (is_left_behind(json_array_get(changes, i)))
			json_array_append(left, json_array_get(changes, i));
	return left;
}

/* The pids of the COMMANDs that have outlived their records. */
json_t *changes_commands_left(void)
{
	json_t *left = must(json_array()), *command;
	size_t i;

	json_array_foreach(list_of("commands"), i, command)
		if (!journal_is_running(number_of(command, "user")))
			json_array_append(left, json_object_get(command, "pid"));
	return left;
}

bool changes_undo_left_behind(const struct profile *now)
{
	return undo_changes(now, is_left_behind);
}
