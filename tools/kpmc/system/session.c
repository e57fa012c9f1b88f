// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's file "session". While it is open, the kernel keeps what this process has asked
 * for. Each read gives a snapshot, and the news since the read before.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "model/load.h"
#include "model/reader.h"
#include "system/kernel.h"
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
	enum access access = kernel_access();

	if (access != ACCESS_OK)
		return xasprintf("%s: %s", kernel_problem(access), kernel_remedy(access));
	if (!kernel_is_real())
		session_close();
	if (session.fd >= 0) {
		if (lseek(session.fd, 0, SEEK_SET))
			return xasprintf("%s: %s", session.path, strerror(errno));
		return NULL;
	}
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
 * Returns a snapshot, with the list of news in *@news, which the caller owns. Adds the items that
 * did not fit to *@lost. On failure returns NULL, with the allocated cause in *@error.
 */
struct profile *session_read(json_t **news, s64 *lost, char **error)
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
	*lost = add_counts(*lost, field_count(&rd, json, "lost", 0));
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
	s64 lost = 0;
	char *error;

	session.path = xasprintf("%s/session", kernel_folder() ?: "");
	if (pthread_atfork(NULL, NULL, session_close))
		must(NULL);
	p = session_read(&news, &lost, &error);
	if (!p)
		die("%s", error);
	json_decref(news);
	return p;
}

/* With @later, it is for the regions of modules that load from now on. */
void session_keep_slowest(const char *glob, s64 count, bool later)
{
	char *command = xasprintf("as %lld %sslowest %s %lld", session.id, later ? "later " : "",
				  glob, count);
	char *cause = kernel_command(command);

	if (cause)
		die("'%s' was refused: %s", command, cause);
	free(command);
}
