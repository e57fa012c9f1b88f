// SPDX-License-Identifier: GPL-2.0
/*
 * The file of a recording, which is replaced again and again while it runs. Each
 * version is synced before it gets the file's name, so that even after a crash the
 * name stands for a whole one. The version in place is locked, to keep other records off.
 *
 * An earlier recording is only moved aside. It is deleted once the new one has
 * succeeded, and moved back if the new one fails before it has saved anything.
 *
 * Standard output, pipes and devices cannot be replaced: they get the last version alone.
 */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/save.h"
#include "system/checkpoint.h"
#include "system/output.h"

/* A file that has been moved out of the way. */
struct moved {
	char *from, *to;
};

static struct {
	const char *name;	/* as the user gave it */
	char *target;		/* see output_target() */
	char *next;		/* where a version is written */
	struct stat model;	/* see output_imitate() */
	int lock;		/* the file at @target, or -1 */
	bool keep_previous;
	struct moved previous;	/* from @target */
	struct moved older;	/* with @keep_previous, from the name that @previous gets */
	bool placed;		/* @target is ours */
	double seconds;		/* that it holds, or -1 if it is the empty first version */
	bool failing;
} file = { .lock = -1, .seconds = -1 };

static void __noreturn fail(int error)
{
	die("cannot write %s: %s", file.name, strerror(error));
}

/* Die if another record is writing the file. It locks each version before putting it in place. */
static void lock_target(void)
{
	struct stat locked, named;

	if (file.lock < 0)
		file.lock = open(file.target, O_RDONLY | O_CLOEXEC);
	if (file.lock < 0)
		return;
	if ((flock(file.lock, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) ||
	    (!fstat(file.lock, &locked) && !stat(file.target, &named) &&
	     locked.st_ino != named.st_ino))
		die("another record is writing %s; choose a different file with -o", file.name);
}

/* Move @path to the first of @target's names FILE.old, FILE.old.1 and so on that is free. */
static void move_aside(struct moved *m, const char *path)
{
	char *to = xasprintf("%s.old", file.target);
	struct stat st;

	for (int n = 1; !lstat(to, &st); n++) {
		free(to);
		to = xasprintf("%s.old.%d", file.target, n);
	}
	if (lstat(path, &st) || S_ISDIR(st.st_mode)) {
		free(to);
		return;
	}
	if (rename(path, to)) {
		int error = errno;

		unlink(file.next);
		die("cannot move %s to %s: %s", path, to, strerror(error));
	}
	*m = (struct moved){ xstrdup(path), to };
}

static void forget(struct moved *m)
{
	free(m->from);
	free(m->to);
	*m = (struct moved){};
}

static void move_back(struct moved *m)
{
	if (m->to && rename(m->to, m->from))
		note("the earlier %s is now %s", m->from, m->to);
	forget(m);
}

/* An empty file, such as mktemp makes, is no recording. */
static void keep(struct moved *m)
{
	struct stat st;

	if (m->to && !lstat(m->to, &st) && !st.st_size)
		unlink(m->to);
	else if (m->to)
		note("the earlier %s is kept as %s", m->from, m->to);
	forget(m);
}

static void discard(struct moved *m)
{
	if (m->to)
		unlink(m->to);
	forget(m);
}

static void give_up(void)
{
	if (!file.target)
		return;
	if (file.seconds >= 0) {
		note("%s has the first %.2f s, and is marked as cut short", file.name,
		     file.seconds);
		checkpoint_close(false);
		return;
	}
	if (file.placed && !file.previous.to)
		unlink(file.target);
	move_back(&file.previous);
	move_back(&file.older);
}

/* With @keep_previous, the file that is replaced stays as FILE.old, as with perf. */
void checkpoint_open(const char *name, bool keep_previous)
{
	file.name = name;
	file.keep_previous = keep_previous;
	file.target = output_target(name, &file.model);
	if (!file.target) {
		output_check(name);
		return;
	}
	/* Always the same name, so that what a killed record leaves there does not pile up. */
	file.next = xasprintf("%s.kpmc~", file.target);
	lock_target();
	atexit(give_up);
}

/* Write a version to file.next, and return it locked. Returns a negative errno on failure. */
static int write_version(const struct profile *p, bool whole)
{
	int fd, result;
	FILE *out;

	unlink(file.next);
	fd = open(file.next, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return -errno;
	output_imitate(fd, &file.model);
	/* Some file systems have no locks; that is no reason to lose the data. */
	flock(fd, LOCK_EX | LOCK_NB);
	out = must(fdopen(fd, "w"));
	if (whole)
		save(out, p, JSON_COMPACT);
	else
		save_briefly(out, p);
	result = fflush(out) || ferror(out) || fsync(fd) ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (result < 0) {
		result = -errno;
		unlink(file.next);
	}
	fclose(out);
	return result;
}

/* A new name survives a crash only once its folder is synced. Not every file system can. */
static void sync_folder(void)
{
	char *path = xstrdup(file.target);
	int fd = open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0) {
		fsync(fd);
		close(fd);
	}
	free(path);
}

/* @version is from write_version(). Returns 0 or an errno. */
static int put_in_place(int version)
{
	int error;

	if (version < 0)
		return -version;
	if (rename(file.next, file.target)) {
		error = errno;
		unlink(file.next);
		close(version);
		return error;
	}
	if (file.lock >= 0)
		close(file.lock);
	file.lock = version;
	file.placed = true;
	sync_folder();
	return 0;
}

/* Replacing a version needs room for two. An open file keeps its room when it has no name. */
void checkpoint_check_room(const struct profile *empty)
{
	int versions[2];

	if (!file.target)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		versions[i] = write_version(empty, false);
		if (versions[i] < 0)
			fail(-versions[i]);
		unlink(file.next);
	}
	close(versions[0]);
	close(versions[1]);
}

void checkpoint_first(const struct profile *empty)
{
	char *old;
	int version, error;

	if (!file.target)
		return;
	lock_target();
	version = write_version(empty, false);
	if (version < 0)
		fail(-version);
	old = xasprintf("%s.old", file.target);
	if (file.keep_previous && !access(file.target, F_OK))
		move_aside(&file.older, old);
	free(old);
	move_aside(&file.previous, file.target);
	error = put_in_place(version);
	if (error)
		fail(error);
}

/* The recording goes on after a failure, since there may be room again by its end. */
void checkpoint_save(const struct profile *p)
{
	int error;

	if (!file.target)
		return;
	error = put_in_place(write_version(p, false));
	if (!error)
		file.seconds = profile_seconds(p);
	else if (!file.failing)
		note("warning: cannot write %s: %s; the recording goes on, and tries again",
		     file.name, strerror(error));
	file.failing = error;
}

void checkpoint_last(const struct profile *p)
{
	int error;

	if (!file.target) {
		output_save(file.name, p);
		return;
	}
	error = put_in_place(write_version(p, true));
	if (error)
		fail(error);
	file.seconds = profile_seconds(p);
}

void checkpoint_close(bool succeeded)
{
	if (succeeded) {
		discard(file.keep_previous ? &file.older : &file.previous);
		forget(&file.previous);
	}
	keep(&file.previous);
	keep(&file.older);
	free(file.target);
	free(file.next);
	file.target = NULL;
}
