// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's file "session". While it is open, the kernel keeps what this process has asked
 * for, and it undoes all that as the file is closed. Each read gives a snapshot, and the news
 * since the read before.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "model/load.h"
#include "model/reader.h"
#include "system/session.h"

static struct {
	char *path;
	int fd;
	s64 id;
} session = { .fd = -1 };

void session_close(void)
{
	if (session.fd >= 0)
		close(session.fd);
	session.fd = -1;
}

/* A folder that stands in for debugfs has ordinary files or pipes, which are opened anew. */
static char *rewind_file(void)
{
	enum access access;

	if (!kernel_is_real(kernel_folder()))
		session_close();
	if (session.fd >= 0) {
		if (lseek(session.fd, 0, SEEK_SET))
			return xasprintf("%s: %s", session.path, strerror(errno));
		return NULL;
	}
	access = kernel_access();
	if (access != ACCESS_OK)
		return xasprintf("%s: %s", kernel_problem(access), kernel_remedy(access));
	session.fd = open(session.path, O_RDONLY | O_CLOEXEC);
	if (session.fd >= 0)
		return NULL;
	if (errno == EBUSY)
		return xstrdup("too many records are running; wait for one to end");
	if (errno == ENOENT)
		return xasprintf("%s is missing: the kpmc in the kernel is older than this command",
				 session.path);
	return xasprintf("%s: %s", session.path, strerror(errno));
}

/*
 * Returns a snapshot, with the list of news in *@news, which the caller owns. *@lost says whether
 * items did not fit. On failure returns NULL, with the allocated cause in *@error.
 */
struct profile *session_read(json_t **news, bool *lost, char **error)
{
	struct reader rd = { .context = session.path };
	struct profile *p;
	json_t *json;

	*news = NULL;
	*error = rewind_file();
	if (*error)
		return NULL;
	p = load_open_file(session.fd, session.path, error);
	if (!p)
		return NULL;

	json = field_required(&rd, p->json, "session", JSON_OBJECT);
	session.id = value_count(&rd, json_object_get(json, "id"), "id");
	*lost = field_count(&rd, json, "lost", 0);
	*news = json_incref(field_optional(&rd, json, "news", JSON_ARRAY));
	json_object_del(p->json, "session");
	if (!rd.error)
		return p;
	*error = rd.error;
	profile_free(p);
	return NULL;
}

/* Returns the first snapshot. No child inherits the session, so it ends with this process. */
struct profile *session_open(void)
{
	struct profile *p;
	json_t *news;
	char *error;
	bool lost;

	session.path = xasprintf("%s/session", kernel_folder() ?: "");
	if (pthread_atfork(NULL, NULL, session_close))
		must(NULL);
	p = session_read(&news, &lost, &error);
	if (!p)
		die("%s", error);
	json_decref(news);
	return p;
}

/* Run @command for the session. Returns NULL, or the allocated cause of the refusal. */
char *session_try(const char *command)
{
	char *line = xasprintf("as %lld %s", session.id, command);
	char *cause = kernel_command(line);

	free(line);
	return cause;
}

/* Run a command for the session, and die if the kernel refuses it. */
void session_command(const char *fmt, ...)
{
	char *command, *cause;
	va_list args;

	va_start(args, fmt);
	command = xvasprintf(fmt, args);
	va_end(args);
	cause = session_try(command);
	if (cause)
		die("'%s' was refused: %s", command, cause);
	free(command);
}
