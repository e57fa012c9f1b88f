// SPDX-License-Identifier: GPL-2.0
/*
 * The commands for tasks, and the "tasks" of the snapshot.
 */
#include <linux/slab.h>
#include <linux/string_helpers.h>

#include "core/counters/counters.h"
#include "core/events/ratios.h"
#include "debugfs/writers.h"
#include "feature.h"
#include "tasks/tasks.h"

#define PID_WIDTH	7
#define SWITCHES_WIDTH	11
#define COUNT_WIDTH	17
#define RATIO_WIDTH	7
#define ESCAPED_SIZE	(4 * TASK_COMM_LEN)

struct layout {
	struct kpmc_ratios ratios;
	int name_width;
	int type_width;			/* 0 with one core type */
};

/* A task chooses its own name. As printable ASCII it is harmless, and one column a byte. */
static int escape_name(char *escaped, const struct kpmc_task_line *line)
{
	int length = string_escape_str(line->name, escaped, ESCAPED_SIZE,
				       ESCAPE_HEX | ESCAPE_NAP | ESCAPE_APPEND, "\\");

	escaped[length] = '\0';
	return length;
}

static void lay_out(struct layout *layout, const struct kpmc_task_view *view)
{
	const struct kpmc_core_type *type;
	char name[ESCAPED_SIZE];
	unsigned int i;

	kpmc_ratios_find(&layout->ratios, kpmc_counters_events());
	layout->name_width = TASK_COMM_LEN - 1;
	for (i = 0; i < view->nr; i++)
		layout->name_width = max(layout->name_width, escape_name(name, &view->line[i]));

	layout->type_width = kpmc_cores_are_mixed() ? strlen("core-type") : 0;
	kpmc_for_each_core_type(type)
		if (layout->type_width)
			layout->type_width = kpmc_text_width(type->name, layout->type_width);
}

static int count_width(unsigned int event)
{
	return kpmc_text_width(kpmc_text_label(&kpmc_counters_events()->event[event]), COUNT_WIDTH);
}

static void show_headings(struct seq_file *m, const struct layout *layout)
{
	const struct kpmc_events *events = kpmc_counters_events();
	unsigned int i;

	seq_printf(m, "%*s %-*s", PID_WIDTH, "pid", layout->name_width, "name");
	if (layout->type_width)
		kpmc_text_word(m, layout->type_width, "core-type");
	kpmc_text_word(m, SWITCHES_WIDTH, "switches");
	for (i = 0; i < events->nr; i++)
		kpmc_text_word(m, count_width(i), kpmc_text_label(&events->event[i]));
	for (i = 0; i < layout->ratios.nr; i++) {
		const char *name = layout->ratios.ratio[i].name;

		kpmc_text_word(m, kpmc_text_width(name, RATIO_WIDTH), name);
	}
	kpmc_text_word(m, SWITCHES_WIDTH, "dropped");
	seq_putc(m, '\n');
}

static void show_line(struct seq_file *m, const struct layout *layout,
		      const struct kpmc_task_line *line)
{
	const u64 *count = line->tally.count;
	char name[ESCAPED_SIZE];
	unsigned int i;

	if (line->pid)
		seq_printf(m, "%*d", PID_WIDTH, line->pid);
	else
		seq_printf(m, "%*s", PID_WIDTH, "-");
	escape_name(name, line);
	seq_printf(m, " %-*s", layout->name_width, name);
	if (layout->type_width)
		kpmc_text_word(m, layout->type_width, kpmc_cores_type(line->type)->name);

	kpmc_text_count(m, SWITCHES_WIDTH, true, line->tally.switches);
	for (i = 0; i < kpmc_counters_events()->nr; i++)
		kpmc_text_count(m, count_width(i), kpmc_tasks_measured(line, i), count[i]);
	for (i = 0; i < layout->ratios.nr; i++) {
		const struct kpmc_ratio *r = &layout->ratios.ratio[i];
		bool known = kpmc_tasks_measured(line, r->num) && kpmc_tasks_measured(line, r->den);

		kpmc_text_ratio(m, kpmc_text_width(r->name, RATIO_WIDTH), known, count[r->num],
				count[r->den], r->scale, 2);
	}
	kpmc_text_count(m, SWITCHES_WIDTH, true, line->tally.dropped);
	seq_putc(m, '\n');
}

static void show_view(struct seq_file *m, struct layout *layout, const struct kpmc_task_view *view)
{
	unsigned int i;

	if (view->nr) {
		lay_out(layout, view);
		show_headings(m, layout);
	}
	for (i = 0; i < view->nr && !seq_has_overflowed(m); i++) {
		show_line(m, layout, &view->line[i]);
		cond_resched();
	}
	if (!kpmc_tasks_enabled())
		seq_puts(m, "tasks are off; write 'tasks on' to control to count from zero\n");
}

static int kpmc_show_tasks(struct seq_file *m)
{
	struct layout *layout = kmalloc(sizeof(*layout), GFP_KERNEL);
	struct kpmc_task_view *view;
	int ret = -ENOMEM;

	mutex_lock(&kpmc_mutex);
	view = kpmc_tasks_view();
	if (layout && view) {
		show_view(m, layout, view);
		ret = 0;
	}
	mutex_unlock(&kpmc_mutex);

	kvfree(view);
	kfree(layout);
	return ret;
}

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
