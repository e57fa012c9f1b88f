// SPDX-License-Identifier: GPL-2.0
/* The running kernel's side: debugfs, and the module parameter that stands in under lockdown. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "model/load.h"
#include "system/kernel.h"

#define DEBUGFS		"/sys/kernel/debug"

static const struct {
	const char *problem, *remedy;
} obstacles[] = {
	[ACCESS_NO_MODULE] = {
		"the kpmc module is not loaded", "run 'modprobe kpmc' as root",
	},
	[ACCESS_NO_DEBUGFS] = {
		"debugfs is not mounted", "run 'mount -t debugfs none " DEBUGFS "' as root",
	},
	[ACCESS_DENIED] = {
		"permission to read kpmc's files is denied", "run kpmc as root",
	},
	[ACCESS_NO_FILES] = {
		"kpmc's snapshot.json is missing",
		"check KPMC_DIR, and that the kernel was not booted with debugfs=off",
	},
};

const char *kernel_problem(enum access access)
{
	return obstacles[access].problem;
}

const char *kernel_remedy(enum access access)
{
	return obstacles[access].remedy;
}

static const char *chosen_folder(void)
{
	const char *folder = getenv("KPMC_DIR");

	return folder && *folder ? folder : NULL;
}

/* NULL if debugfs is not mounted. */
const char *kernel_folder(void)
{
	static char *folder;
	struct mntent *mount;
	FILE *mounts;

	if (chosen_folder() || folder)
		return chosen_folder() ?: folder;
	mounts = setmntent("/proc/self/mounts", "re");
	if (!mounts)
		return DEBUGFS "/kpmc";
	while ((mount = getmntent(mounts))) {
		if (!same(mount->mnt_type, "debugfs") || (folder && !same(mount->mnt_dir, DEBUGFS)))
			continue;
		free(folder);
		folder = xasprintf("%s/kpmc", mount->mnt_dir);
	}
	endmntent(mounts);
	return folder;
}

/* Valid for the life of the program. */
static const char *path_of(char **cache, const char *name)
{
	if (!*cache)
		*cache = xasprintf("%s/%s", kernel_folder() ?: DEBUGFS "/kpmc", name);
	return *cache;
}

static const char *snapshot_path(void)
{
	static char *path;

	return path_of(&path, "snapshot.json");
}

enum access kernel_access(void)
{
	if (!chosen_folder() && access(MODULE_FOLDER, F_OK))
		return ACCESS_NO_MODULE;
	if (!kernel_folder())
		return ACCESS_NO_DEBUGFS;
	if (!access(snapshot_path(), R_OK))
		return ACCESS_OK;
	return errno == EACCES || errno == EPERM ? ACCESS_DENIED : ACCESS_NO_FILES;
}

struct profile *kernel_try_snapshot(char **error)
{
	enum access access = kernel_access();

	if (access == ACCESS_OK)
		return load_try(snapshot_path(), error);
	*error = xasprintf("%s: %s", kernel_problem(access), kernel_remedy(access));
	return NULL;
}

struct profile *kernel_snapshot(void)
{
	char *error;
	struct profile *p = kernel_try_snapshot(&error);

	if (!p)
		die("%s", error);
	return p;
}

/* Lockdown answers EPERM for any debugfs file that can be written. Returns -1 with errno. */
int kernel_open_control(bool *by_parameter)
{
	static char *path;
	int fd = open(path_of(&path, "control"), O_WRONLY | O_CLOEXEC);

	*by_parameter = fd < 0 && errno == EPERM && !chosen_folder();
	return *by_parameter ? open(MODULE_FOLDER "/parameters/control", O_WRONLY | O_CLOEXEC) : fd;
}

/* The control file splits at blanks and lines, so these would let @word become a command. */
void kernel_check_word(const char *what, const char *word)
{
	if (!*word)
		die("the %s is empty", what);
	for (const unsigned char *c = (const void *)word; *c; c++)
		if (*c <= ' ' || *c == '#' || *c == 0x7f)
			die("the %s '%s' holds a blank, a control character or '#'", what, word);
}

/* The allocated cause of a failed write: error_log's newest entry for @command, or @error's. */
char *kernel_refusal(const char *command, int error)
{
	char *line = NULL, *cause = NULL, *found = NULL;
	static char *path;
	FILE *log = fopen(path_of(&path, "error_log"), "re");
	size_t size;

	while (log && getline(&line, &size, log) > 0) {
		const char *text = line + strspn(line, " ");

		line[strcspn(line, "\n")] = '\0';
		if (*line == '[' && strstr(line, "] error: ")) {
			free(cause);
			cause = xstrdup(strstr(line, "] error: ") + strlen("] error: "));
		} else if (!strncmp(text, "command: ", strlen("command: "))) {
			text += strlen("command: ");
			/* The log shortens long commands. */
			if (strncmp(text, command, 64))
				continue;
			free(found);
			found = xstrdup(cause);
		}
	}
	if (log)
		fclose(log);
	free(line);
	free(cause);
	return found ?: xstrdup(strerror(error));
}

/* Returns NULL, or the allocated cause of the refusal. */
char *kernel_command(const char *command)
{
	bool by_parameter;
	int fd = kernel_open_control(&by_parameter);
	char *line, *cause = NULL;

	if (fd < 0)
		return xasprintf("cannot open the control file: %s; see 'kpmc doctor'",
				 strerror(errno));
	line = xasprintf("%s\n", command);
	if (write(fd, line, strlen(line)) < 0)
		cause = kernel_refusal(command, errno);
	close(fd);
	free(line);
	return cause;
}
