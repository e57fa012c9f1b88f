// SPDX-License-Identifier: GPL-2.0
/*
 * The commands for tasks, and the "tasks" of the snapshot.
 */
#include <linux/slab.h>

#include "core/counters/counters.h"
#include "feature.h"
#include "tasks/debugfs.h"
#include "tasks/tasks.h"

static int run_tasks(char **argv, struct kpmc_error *error)
{
	bool on;
	int ret = kpmc_parse_switch(argv[0], &on, error);

	if (ret)
		return ret;
	if (on)
		return kpmc_tasks_on(error);
	kpmc_tasks_off();
	return 0;
}

static int run_follow(char **argv, struct kpmc_error *error)
{
	bool on;

	return kpmc_parse_switch(argv[1], &on, error) ?: kpmc_tasks_follow(argv[0], on, error);
}

static void add_line(struct kpmc_json *json, const struct kpmc_task_line *line)
{
	const struct kpmc_events *events = kpmc_counters_events();
	unsigned int i;

	kpmc_json_open(json, NULL, '{');
	kpmc_json_maybe(json, "pid", line->pid, line->pid);
	kpmc_json_string(json, "name", line->name);
	if (kpmc_cores_are_mixed())
		kpmc_json_string(json, "core_type", kpmc_cores_type(line->type)->name);
	kpmc_json_u64(json, "switches", line->tally.switches);
	kpmc_json_u64(json, "dropped", line->tally.dropped);

	kpmc_json_open(json, "events", '{');
	for (i = 0; i < events->nr; i++)
		kpmc_json_maybe(json, events->event[i].name, kpmc_tasks_measured(line, i),
				line->tally.count[i]);
	kpmc_json_close(json, '}');
	kpmc_json_close(json, '}');
}

static int snapshot(struct kpmc_json *json)
{
	struct kpmc_task_view *view = kpmc_tasks_view();
	unsigned int i;

	if (!view)
		return -ENOMEM;

	kpmc_json_open(json, "tasks", '{');
	kpmc_json_bool(json, "enabled", kpmc_tasks_enabled());
	kpmc_json_u64(json, "epoch", kpmc_tasks_epoch());
	kpmc_json_open(json, "rows", '[');
	for (i = 0; i < view->nr && !seq_has_overflowed(json->m); i++) {
		add_line(json, &view->line[i]);
		cond_resched();
	}
	kpmc_json_close(json, ']');
	kpmc_json_close(json, '}');
	kvfree(view);
	return 0;
}

const struct kpmc_feature kpmc_tasks_feature = {
	.name = "tasks",
	.init = kpmc_tasks_init,
	.exit = kpmc_tasks_exit,
	.commands = (const struct kpmc_command[]) {
		{ "tasks", "on|off", 1, 1, .run = run_tasks },
		{ "follow", "GLOB on|off", 2, 2, .run = run_follow },
		{}
	},
	.files = (const struct kpmc_file[]) { { "tasks", kpmc_show_tasks }, {} },
	.snapshot = snapshot,
};
