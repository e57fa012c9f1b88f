// SPDX-License-Identifier: GPL-2.0
/*
 * Talks to the kpmc in the running kernel. That is kpmc.ko, or the private copy
 * that a driver carries; each has its own folder in debugfs. Commands go to the
 * control file there or, under lockdown, to a module parameter.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "dict.h"
#include "model/load.h"
#include "system/kernel.h"

#define DEBUGFS		"/sys/kernel/debug"
#define MODULES		"/sys/module"

/* error_log shortens long commands, but never below this many bytes. */
#define LOGGED_COMMAND	64

/* The kpmc that this run works on. It is chosen at first use, and then stays the same. */
static struct {
	bool chosen;
	const char *override;	/* KPMC_DIR, or NULL */
	char *parent;		/* holds kpmc's folders; NULL if debugfs is not mounted */
	char *copy;		/* the module whose private copy it is, or NULL */
	char **copies;		/* all modules that have one, sorted; ends with NULL */
	size_t nr_copies;
	char *folder, *snapshot, *control, *error_log, *module, *parameter;
} target;

/* Prefers the usual place. Returns NULL if debugfs is not mounted. */
static char *find_debugfs(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	struct mntent *mount;
	char *found = NULL;

	if (!mounts)
		return xstrdup(DEBUGFS);
	while ((mount = getmntent(mounts))) {
		if (!same(mount->mnt_type, "debugfs") || (found && !same(mount->mnt_dir, DEBUGFS)))
			continue;
		free(found);
		found = xstrdup(mount->mnt_dir);
	}
	endmntent(mounts);
	return found;
}

/* Note each NAME for which @folder/@prefixNAME/@file exists. False if @folder is unreadable. */
static bool find_copies(const char *folder, const char *prefix, const char *file)
{
	struct dirent **entries;
	int nr = folder ? scandir(folder, &entries, NULL, alphasort) : -1;

	if (nr < 0)
		return false;
	target.copies = xcalloc(nr + 1, sizeof(*target.copies));
	for (int i = 0; i < nr; i++) {
		const char *name = entries[i]->d_name;
		char *path = xasprintf("%s/%s/%s", folder, name, file);

		if (after(name, prefix) && !access(path, F_OK))
			target.copies[target.nr_copies++] = xstrdup(after(name, prefix));
		free(path);
		free(entries[i]);
	}
	free(entries);
	return true;
}

static char *parent_of(const char *path)
{
	char *scratch = xstrdup(path), *parent = xstrdup(dirname(scratch));

	free(scratch);
	return parent;
}

static void choose_target(void)
{
	const char *override = getenv("KPMC_DIR"), *parent;

	if (target.chosen)
		return;
	target.chosen = true;
	target.override = override && *override ? override : NULL;
	target.parent = target.override ? parent_of(override) : find_debugfs();

	/* Without debugfs, sysfs still shows the copies, so that an error can name its cause. */
	if (!find_copies(target.parent, "kpmc.", "snapshot.json") && !target.override)
		find_copies(MODULES, "", "parameters/kpmc_control");
	if (!target.copy && !target.override && target.nr_copies == 1 &&
	    access(MODULES "/kpmc", F_OK))
		target.copy = xstrdup(target.copies[0]);

	parent = target.parent ?: DEBUGFS;
	if (target.copy)
		target.folder = xasprintf("%s/kpmc.%s", parent, target.copy);
	else
		target.folder = xstrdup(target.override) ?: xasprintf("%s/kpmc", parent);
	target.snapshot = xasprintf("%s/snapshot.json", target.folder);
	target.control = xasprintf("%s/control", target.folder);
	target.error_log = xasprintf("%s/error_log", target.folder);
	target.module = xasprintf(MODULES "/%s", target.copy ?: "kpmc");
	target.parameter = xasprintf("%s/parameters/%scontrol", target.module,
				     target.copy ? "kpmc_" : "");
}

/* Work on @module's private copy. Call this before anything else here. */
void kernel_use_copy(const char *module)
{
	if (!*module || strchr(module, '/'))
		die("--copy takes the name of a module, not '%s'; see 'kpmc list copies'", module);
	free(target.copy);
	target.copy = xstrdup(module);
	for (char *c = target.copy; *c; c++)
		if (*c == '-')
			*c = '_';
}

/* The module whose private copy is in use, or NULL. */
const char *kernel_copy(void)
{
	choose_target();
	return target.copy;
}

/* The @i-th module that has a private copy, or NULL past the last. */
const char *kernel_copy_at(size_t i)
{
	choose_target();
	return i < target.nr_copies ? target.copies[i] : NULL;
}

/* NULL if debugfs is not mounted. */
const char *kernel_folder(void)
{
	choose_target();
	return target.parent ? target.folder : NULL;
}

/* Whether @path is in debugfs, and not in a folder that stands in for it. */
bool kernel_is_real(const char *path)
{
	struct statfs fs;

	return !statfs(path, &fs) && fs.f_type == DEBUGFS_MAGIC;
}

/* Whether @module is loaded, and not on its way in or out. "vmlinux" always is. */
bool kernel_has_module(const char *module)
{
	char *state = read_line(MODULES "/%s/initstate", module);
	bool live = same(state, "live");

	free(state);
	return live || same(module, "vmlinux");
}

/* The path of the module parameter that takes commands under lockdown. */
const char *kernel_parameter(void)
{
	choose_target();
	return target.parameter;
}

/* The copies that are not in use, as "a, b", or NULL if there are none. */
const char *kernel_other_copies(void)
{
	static char *names;

	choose_target();
	if (names)
		return names;
	for (size_t i = 0; i < target.nr_copies; i++)
		if (!same(target.copies[i], target.copy))
			append(&names, "%s%s", names ? ", " : "", target.copies[i]);
	return names;
}

/* The end of a message that something was not found: where else to look. It may be empty. */
const char *kernel_copies_hint(void)
{
	static char *hint;

	if (!hint && kernel_other_copies())
		hint = xasprintf("; or use --copy MODULE for the private copy in: %s",
				 kernel_other_copies());
	return hint ?: "";
}

/* The text is valid until the next call. */
const char *kernel_problem(enum access access)
{
	static char *text;

	free(text);
	text = NULL;
	switch (access) {
	case ACCESS_NO_MODULE:
		return "the kpmc module is not loaded";
	case ACCESS_NO_COPY:
		append(&text, "no module '%s' with a private copy of kpmc is loaded", target.copy);
		return text;
	case ACCESS_SEVERAL_COPIES:
		append(&text, "kpmc.ko is not loaded, and several modules have a private copy (%s)",
		       kernel_other_copies());
		return text;
	case ACCESS_NO_DEBUGFS:
		return "debugfs is not mounted";
	case ACCESS_DENIED:
		return "permission to read kpmc's files is denied";
	default:
		return "kpmc's snapshot.json is missing";
	}
}

/* The text is valid until the next call. */
const char *kernel_remedy(enum access access)
{
	static char *text;

	free(text);
	text = NULL;
	switch (access) {
	case ACCESS_NO_MODULE:
		return "run 'modprobe kpmc' as root";
	case ACCESS_NO_COPY:
		append(&text, "load it%s", kernel_copies_hint());
		return text;
	case ACCESS_SEVERAL_COPIES:
		return "choose one with --copy MODULE";
	case ACCESS_NO_DEBUGFS:
		return "run 'mount -t debugfs none " DEBUGFS "' as root";
	case ACCESS_DENIED:
		if (geteuid())
			return "run kpmc as root";
		return "root is restricted here: check the container or the security module";
	default:
		return "check KPMC_DIR, and that the kernel was not booted with debugfs=off";
	}
}

static bool copy_is_loaded(void)
{
	return !access(target.override ? target.folder : target.parameter, F_OK);
}

enum access kernel_access(void)
{
	choose_target();
	if (target.copy && !copy_is_loaded())
		return ACCESS_NO_COPY;
	if (!target.override && access(target.module, F_OK))
		return target.nr_copies > 1 ? ACCESS_SEVERAL_COPIES : ACCESS_NO_MODULE;
	if (!target.parent)
		return ACCESS_NO_DEBUGFS;
	if (!access(target.snapshot, R_OK))
		return ACCESS_OK;
	return errno == EACCES || errno == EPERM ? ACCESS_DENIED : ACCESS_NO_FILES;
}

struct profile *kernel_try_snapshot(char **error)
{
	enum access access = kernel_access();

	if (access == ACCESS_OK)
		return load_try(target.snapshot, error);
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

/* Replace the snapshot *@p by a new one. */
void kernel_refresh(struct profile **p)
{
	profile_free(*p);
	*p = kernel_snapshot();
}

/* A kpmc that does not list its features in the snapshot @p has them all. */
bool kernel_has_feature(const struct profile *p, const char *feature)
{
	json_t *features = json_object_get(p->json, "features");

	return !json_is_array(features) || list_has(features, feature);
}

/* Die if the kpmc that gave the snapshot @p was built without @feature, which @what needs. */
void kernel_need_feature(const struct profile *p, const char *feature, const char *what)
{
	if (kernel_has_feature(p, feature))
		return;
	die("%s needs the feature '%s', which is left out of %s", what, feature,
	    target.copy ? "a private copy; kpmc.ko can have it" :
	    same(feature, "attach") ?
			  "this build (KPMC_FEATURES, CONFIG_KPMC_*, or a kernel before 5.11)" :
			  "this build (KPMC_FEATURES, or CONFIG_KPMC_*)");
}

/* Lockdown answers EPERM for any debugfs file that can be written. Returns -1 with errno. */
int kernel_open_control(bool *by_parameter)
{
	int fd;

	choose_target();
	fd = open(target.control, O_WRONLY | O_CLOEXEC);
	*by_parameter = fd < 0 && errno == EPERM && !target.override;
	return *by_parameter ? open(target.parameter, O_WRONLY | O_CLOEXEC) : fd;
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
	FILE *log = fopen(target.error_log, "re");
	size_t size;

	while (log && getline(&line, &size, log) > 0) {
		const char *logged = after(line + strspn(line, " "), "command: ");

		line[strcspn(line, "\n")] = '\0';
		if (*line == '[' && strstr(line, "] error: ")) {
			free(cause);
			cause = xstrdup(strstr(line, "] error: ") + strlen("] error: "));
		} else if (logged && !strncmp(logged, command, LOGGED_COMMAND)) {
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
