// SPDX-License-Identifier: GPL-2.0
/* Output files, replaced atomically: a reader sees the old file or the whole new one. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/save.h"
#include "system/output.h"

/* A copy of the unfinished file's name, which has to outlive its struct output. */
static char *unfinished;

static void remove_unfinished(void)
{
	if (unfinished)
		unlink(unfinished);
}

static void __noreturn fail(const char *name)
{
	die("cannot write %s: %s", name, strerror(errno));
}

static mode_t default_mode(void)
{
	mode_t mask = umask(0);

	umask(mask);
	return 0666 & ~mask;
}

bool output_is_stdout(const char *name)
{
	return !name || same(name, "-") || same(name, "/dev/stdout");
}

/*
 * The file that has to be replaced to write @name, and a *@model for output_imitate().
 * NULL for standard output, which NULL and "-" name too, and for devices and pipes.
 */
char *output_target(const char *name, struct stat *model)
{
	char *target;

	if (output_is_stdout(name))
		return NULL;
	if (!*name)
		die("the output file's name is empty");
	if (stat(name, model)) {
		*model = (struct stat){ .st_mode = default_mode(), .st_uid = -1, .st_gid = -1 };
		return xstrdup(name);
	}
	if (!S_ISREG(model->st_mode))
		return NULL;
	target = realpath(name, NULL);
	if (!target)
		fail(name);
	return target;
}

/*
 * Give a new file the owner, the group and the mode of the one that it replaces. Only root may
 * give a file away, and some file systems have no modes. Neither is a reason to lose the data.
 */
void output_imitate(int fd, const struct stat *model)
{
	mode_t mode = model->st_mode & 0777;

	/* The rights of one group must not pass to another. */
	if (fchown(fd, model->st_uid, model->st_gid) && fchown(fd, -1, model->st_gid))
		mode &= ~0070 | (mode & 0007) << 3;
	fchmod(fd, mode);
}

/* What has no output_target() is written in place. */
FILE *output_open(struct output *out, const char *name)
{
	struct stat model;
	int fd;

	*out = (struct output){ .file = stdout, .name = "standard output" };
	if (output_is_stdout(name))
		return stdout;

	out->name = name;
	out->target = output_target(name, &model);
	if (!out->target) {
		out->file = fopen(name, "we");
		if (!out->file)
			fail(name);
		return out->file;
	}

	/* A suffix, so that a collector that reads *.prom does not see it. */
	out->temporary = xasprintf("%s.XXXXXX", out->target);
	fd = mkostemp(out->temporary, O_CLOEXEC);
	if (fd < 0)
		fail(name);
	unfinished = xstrdup(out->temporary);
	atexit(remove_unfinished);
	output_imitate(fd, &model);
	out->file = must(fdopen(fd, "w"));
	return out->file;
}

static void release(struct output *out)
{
	free(unfinished);
	unfinished = NULL;
	free(out->temporary);
	free(out->target);
}

void output_commit(struct output *out)
{
	if (fflush(out->file) || ferror(out->file))
		fail(out->name);
	if (out->temporary && fsync(fileno(out->file)))
		fail(out->name);
	if (out->file != stdout && fclose(out->file))
		fail(out->name);
	if (out->temporary && rename(out->temporary, out->target))
		fail(out->name);
	release(out);
}

void output_save(const char *name, const struct profile *p)
{
	struct output out;

	save(output_open(&out, name), p, JSON_COMPACT);
	output_commit(&out);
}

/* Die now if @name cannot be written, rather than after a long measurement. */
void output_check(const char *name)
{
	struct output out;
	struct stat st;

	/* Opening and closing a pipe would send its reader an end of file. */
	if (!output_is_stdout(name) && !stat(name, &st) && S_ISFIFO(st.st_mode))
		return;
	/* One byte finds a full disk. Writing none finds a closed output, and /dev/full. */
	output_open(&out, name);
	if (write(fileno(out.file), "", out.temporary ? 1 : 0) < 0)
		fail(out.name);
	if (out.file != stdout)
		fclose(out.file);
	remove_unfinished();
	release(&out);
}

/* Die if writing @name would replace @input. */
void output_spare(const char *name, const char *input)
{
	if (!output_is_stdout(name) && same_file(name, input))
		die("%s: the output would replace its own input", name);
}
