// SPDX-License-Identifier: GPL-2.0
/*
 * Counts by task as the user sees them: the file "tasks", the command "tasks",
 * and the key "tasks" of the snapshot.
 */
#include <linux/slab.h>

#include "core/events/ratios.h"
#include "core/pmu/counters.h"
#include "debugfs/feature.h"
#include "debugfs/writers.h"
#include "tasks/tasks.h"

#define ESCAPED_SIZE (4 * TASK_COMM_LEN)

/* A task chooses its own name. In printable ASCII it cannot upset a terminal or the columns. */
static int kpmc_tasks_escape(char *escaped, const struct kpmc_task_line *line)
{
	const u8 *c;
	int length = 0;

	for (c = line->name; *c; c++) {
		if (*c < ' ' || *c > '~' || *c == '\\')
			length += scnprintf(escaped + length, ESCAPED_SIZE - length, "\\x%02x", *c);
		else
			escaped[length++] = *c;
	}
	escaped[length] = '\0';
	return length;
}

static void kpmc_tasks_add_columns(struct kpmc_table *table, const struct kpmc_ratios *ratios,
				   const struct kpmc_task_view *view)
{
	const struct kpmc_events *events = kpmc_counters_events();
	const struct kpmc_core_type *type;
	int width = TASK_COMM_LEN - 1;
	char name[ESCAPED_SIZE];
	unsigned int i;

	for (i = 0; i < view->nr; i++)
		width = max(width, kpmc_tasks_escape(name, &view->line[i]));

	kpmc_table_add(table, "pid", 7);
	kpmc_table_add_left(table, "name", width);
	if (kpmc_cores_are_mixed()) {
		struct kpmc_column *types = kpmc_table_add(table, "core-type", 9);

		kpmc_for_each_core_type(type)
			kpmc_column_fit(types, type->name);
	}
	kpmc_table_add(table, "switches", 11);
	for (i = 0; i < events->nr; i++)
		kpmc_table_add_fitted(table, kpmc_event_heading(&events->event[i]), 17);
	for (i = 0; i < ratios->nr; i++)
		kpmc_table_add_fitted(table, ratios->ratio[i].name, 7);
	kpmc_table_add(table, "dropped", 11);
}

static void kpmc_tasks_show_line(struct kpmc_table *table, const struct kpmc_ratios *ratios,
				 const struct kpmc_task_line *line)
{
	const u64 *count = line->tally.count;
	char name[ESCAPED_SIZE];
	unsigned int i;

	if (line->pid)
		kpmc_table_count(table, true, line->pid);
	else
		kpmc_table_word(table, "-");
	kpmc_tasks_escape(name, line);
	kpmc_table_word(table, name);
	if (kpmc_cores_are_mixed())
		kpmc_table_word(table, kpmc_cores_type(line->type)->name);

	kpmc_table_count(table, true, line->tally.switches);
	for (i = 0; i < kpmc_counters_events()->nr; i++)
		kpmc_table_count(table, kpmc_tasks_measured(line, i), count[i]);
	for (i = 0; i < ratios->nr; i++) {
		const struct kpmc_ratio *r = &ratios->ratio[i];
		bool known = kpmc_tasks_measured(line, r->num) && kpmc_tasks_measured(line, r->den);

		kpmc_table_ratio(table, known, count[r->num], count[r->den], r->scale, 2);
	}
	kpmc_table_count(table, true, line->tally.dropped);
	kpmc_table_end_line(table);
}

static int kpmc_tasks_show_table(struct kpmc_text *text, const struct kpmc_task_view *view)
{
	struct kpmc_ratios *ratios = kmalloc(sizeof(*ratios), GFP_KERNEL);
	struct kpmc_table table = { .text = text };
	unsigned int i;

	if (!ratios)
		return -ENOMEM;

	kpmc_ratios_find(ratios, kpmc_counters_events());
	kpmc_tasks_add_columns(&table, ratios, view);
	kpmc_table_headings(&table);
	for (i = 0; i < view->nr; i++)
		kpmc_tasks_show_line(&table, ratios, &view->line[i]);
	kfree(ratios);
	return 0;
}

static int kpmc_tasks_show(struct kpmc_text *text)
{
	struct kpmc_task_view *view = kpmc_tasks_view();
	int ret;

	if (!view)
		return -ENOMEM;

	ret = view->nr ? kpmc_tasks_show_table(text, view) : 0;
	if (!kpmc_tasks_enabled())
		kpmc_text_puts(text,
			       "tasks are off; write 'tasks on' to control to count from zero\n");
	kvfree(view);
	return ret;
}

static int kpmc_run_tasks(char **argv, unsigned int owner, struct kpmc_error *error)
{
	bool on;
	int ret = kpmc_parse_switch(argv[0], &on, error);

	if (ret)
		return ret;
	if (on)
		return kpmc_tasks_on(owner, error);
	kpmc_tasks_off();
	return 0;
}

static void kpmc_tasks_json_line(struct kpmc_json *json, const struct kpmc_task_line *line)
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

static int kpmc_tasks_snapshot(struct kpmc_json *json)
{
	struct kpmc_task_view *view = kpmc_tasks_view();
	unsigned int i;

	if (!view)
		return -ENOMEM;

	kpmc_json_open(json, "tasks", '{');
	kpmc_json_bool(json, "enabled", kpmc_tasks_enabled());
	kpmc_json_u64(json, "epoch", kpmc_tasks_epoch());
	kpmc_json_open(json, "rows", '[');
	for (i = 0; i < view->nr; i++)
		kpmc_tasks_json_line(json, &view->line[i]);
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
		{ "tasks", "on|off", 1, 1, .run_as = kpmc_run_tasks },
		{}
	},
	.files = (const struct kpmc_file[]) { { "tasks", kpmc_tasks_show }, {} },
	.session_closed = kpmc_tasks_session_closed,
	.snapshot = kpmc_tasks_snapshot,
};
