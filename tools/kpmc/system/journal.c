// SPDX-License-Identifier: GPL-2.0
/*
 * The file through which records know of each other, and doctor of those that
 * were killed. changes.c says what is in it. Each kpmc in the kernel has its own.
 *
 * Beside it is a file that is only there to be locked. Its first byte guards the
 * journal. Each record also locks the byte at its ID, and the kernel unlocks that
 * however the record ends. Unlike a pid, this is right in every PID namespace.
 *
 * A record goes on without the journal if it has to, with a warning.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/save.h"
#include "system/journal.h"
#include "system/kernel.h"

#define RUN_FOLDER	"/run/kpmc"
#define JOURNAL_BYTE	0
#define RETRY_US	10000
/* A record that was stopped while it had the lock must not hang all others. */
#define PATIENCE_NS	(30 * NSEC_PER_SEC)

static char *path;		/* of the journal */
static char *owner;		/* tells this boot, and this load of kpmc, from all others */
static int lock_file = -1;
static bool locked;
static int lock_error;		/* why not */

static int lock_byte(int type, s64 byte)
{
	struct flock lock = { .l_type = type, .l_start = byte, .l_len = 1 };

	return fcntl(lock_file, F_SETLK, &lock);
}

/* A folder that stands in for debugfs has nothing to do with this machine's /run. */
static void open_lock_file(bool create)
{
	char *folder, *lock;

	folder = kernel_is_real() ? xstrdup(RUN_FOLDER) : xasprintf("%s/.records", kernel_folder());
	path = xasprintf("%s/%s.json", folder, kernel_name());
	lock = xasprintf("%s/%s.lock", folder, kernel_name());
	if (!create || !mkdir(folder, 0700) || errno == EEXIST)
		lock_file = open(lock, O_RDWR | O_CLOEXEC | (create ? O_CREAT : 0), 0600);
	lock_error = errno;
	free(lock);
	free(folder);
}

/* Until journal_unlock(), no other record changes a setting. Only records @create the files. */
void journal_lock(bool create)
{
	s64 deadline = now_ns() + PATIENCE_NS;

	if (!path && kernel_access() == ACCESS_OK)
		open_lock_file(create);
	while (lock_file >= 0 && !locked) {
		locked = !lock_byte(F_WRLCK, JOURNAL_BYTE);
		lock_error = errno;
		if (locked || errno != EAGAIN || now_ns() > deadline)
			return;
		usleep(RETRY_US);
	}
}

bool journal_is_locked(void)
{
	return locked;
}

void journal_unlock(void)
{
	if (locked)
		lock_byte(F_UNLCK, JOURNAL_BYTE);
	locked = false;
}

/*
 * What was written before a reboot or a reload of kpmc is void, and gives an empty
 * journal. Returns NULL if there is none that this process can read.
 */
json_t *journal_read(const struct profile *now)
{
	json_t *journal = locked ? json_load_file(path, 0, NULL) : NULL;

	free(owner);
	owner = xasprintf("%s %lld", now->boot_id ?: "", kernel_inode(NULL));
	if (!journal || same(json_string_value(json_object_get(journal, "owner")), owner))
		return journal;
	json_decref(journal);
	return must(json_object());
}

/* Returns 0 or an errno. There is no need to sync: a crash resets the settings too. */
static int replace_journal(json_t *journal)
{
	char *next = xasprintf("%s.next", path);
	int error;

	save_set(journal, "owner", save_text(owner));
	error = json_dump_file(journal, next, JSON_COMPACT) || rename(next, path) ? errno : 0;
	if (error)
		unlink(next);
	free(next);
	return error;
}

/* After a failure the file is out of date, so this process does not use it again. */
void journal_write(json_t *journal)
{
	static bool warned;
	int error = locked ? replace_journal(journal) : lock_error;

	if (!error || warned)
		return;
	warned = true;
	note("warning: cannot write %s: %s; other records and doctor do not know of this one", path,
	     strerror(error));
	journal_unlock();
	if (lock_file >= 0)
		close(lock_file);
	lock_file = -1;
}

/* Returns this record's ID. It counts as running until it signs out or the process ends. */
s64 journal_sign_in(void)
{
	s64 id = now_ns();

	lock_byte(F_WRLCK, id);
	return id;
}

void journal_sign_out(s64 id)
{
	lock_byte(F_UNLCK, id);
}

/* Whether another record with that ID is running. */
bool journal_is_running(s64 id)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = id, .l_len = 1 };

	return !fcntl(lock_file, F_GETLK, &lock) && lock.l_type != F_UNLCK;
}
