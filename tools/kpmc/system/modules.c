// SPDX-License-Identifier: GPL-2.0
/*
 * A module that is loaded and unloaded between two snapshots is in neither. Only the
 * kernel's uevents, such as "remove@/module/veth", tell that it was there.
 */
#include <errno.h>
#include <linux/netlink.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "model/save.h"
#include "system/modules.h"

#define KERNEL_UEVENTS	1

void modules_watch(struct modules *m, bool wanted)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = KERNEL_UEVENTS };

	*m = (struct modules){ -1, must(json_object()) };
	if (!wanted)
		return;
	m->socket = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
			   NETLINK_KOBJECT_UEVENT);
	if (m->socket < 0 || bind(m->socket, (struct sockaddr *)&address, sizeof(address)))
		note("warning: cannot watch for modules that come and go: %s", strerror(errno));
}

/* The module's name if @event starts with @prefix and is about the module itself. */
static const char *module_of(const char *event, const char *prefix)
{
	size_t n = strlen(prefix);

	return strncmp(event, prefix, n) || strchr(event + n, '/') ? NULL : event + n;
}

/*
 * Call this before each snapshot. The keys of the result are the modules that have been
 * unloaded since the last call, and had been loaded no earlier than the call before that.
 */
json_t *modules_short_lived(struct modules *m)
{
	json_t *loaded = must(json_object()), *gone = must(json_object());
	const char *name;
	char event[256];

	while (m->socket >= 0) {
		ssize_t length = recv(m->socket, event, sizeof(event) - 1, 0);

		/* After an overflow, the events that did fit are still there. */
		if (length < 0 && errno == ENOBUFS)
			continue;
		if (length < 0)
			break;
		event[length] = '\0';
		name = module_of(event, "add@/module/");
		if (name)
			save_set(loaded, name, json_true());
		name = module_of(event, "remove@/module/");
		if (name && (json_object_get(loaded, name) || json_object_get(m->loaded, name)))
			save_set(gone, name, json_true());
	}
	json_decref(m->loaded);
	m->loaded = loaded;
	return gone;
}

void modules_free(struct modules *m)
{
	if (m->socket >= 0)
		close(m->socket);
	json_decref(m->loaded);
}
