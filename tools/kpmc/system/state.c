// SPDX-License-Identifier: GPL-2.0
/* The settings that a snapshot shows, in the words of the control file. */
#include <stdlib.h>

#include "model/save.h"
#include "system/state.h"

char *state_event_list(const struct profile *p)
{
	return xstrdup(profile_text(p, NULL, "event_list")) ?: profile_event_list(p);
}

bool state_tasks_on(const struct profile *p)
{
	return json_is_true(json_object_get(json_object_get(p->json, "tasks"), "enabled"));
}

/* The pid of the VM that is counted, or 0. */
s64 state_vm(const struct profile *p)
{
	return json_integer_value(json_object_get(json_object_get(p->json, "vm"), "pid"));
}

char *state_filter(const struct filter *f)
{
	return filter_text(f) ?: xstrdup("off");
}

/* @region is NULL for a setting of the whole kpmc. */
char *state_key(const char *setting, const char *region)
{
	return region ? xasprintf("%s %s", setting, region) : xstrdup(setting);
}

/* Frees @command. */
static void put(json_t *state, const char *setting, const char *region, char *command)
{
	char *key = state_key(setting, region);

	save_set(state, key, save_text(command));
	free(command);
	free(key);
}

static void put_region(json_t *state, const struct profile *p, const struct row *r)
{
	char *filter = state_filter(&r->filter);
	const char *name = r->region;

	put(state, "enable", name, xasprintf("%s %s", r->enabled ? "enable" : "disable", name));
	put(state, "sample", name, xasprintf("sample %s %lld", name, r->sample));
	put(state, "follow", name, xasprintf("follow %s %s", name, r->follow ? "on" : "off"));
	put(state, "filter", name, xasprintf("filter %s %s", name, filter));
	free(filter);
	if (!row_function(r))
		return;
	put(state, "attach", name, xasprintf("attach %s", row_function(r)));
	if (same(profile_text(p, "callees", "root"), name))
		put(state, "callees", name, xasprintf("callees learn %s", row_function(r)));
	else
		put(state, "callees", name, xstrdup("callees off"));
}

/* An object that has, under each state_key(), the command that gives the present value. */
json_t *state_of(const struct profile *p)
{
	json_t *state = must(json_object());
	char *events = state_event_list(p);

	put(state, "events", NULL, xasprintf("events %s", events));
	put(state, "tasks", NULL, xstrdup(state_tasks_on(p) ? "tasks on" : "tasks off"));
	put(state, "vm", NULL, state_vm(p) ? xasprintf("vm %lld", state_vm(p)) : xstrdup("vm off"));
	for (struct row *r = p->rows; r != rows_end(p); r++)
		if (r->kind == ROW_REGION && (r == p->rows || !same(r->region, r[-1].region)))
			put_region(state, p, r);
	free(events);
	return state;
}
