// SPDX-License-Identifier: GPL-2.0
/*
 * Counts by task. "tasks on" allocates a table with a row for each task (table.c),
 * and registers a handler that charges a task's row when it leaves a CPU (switch.c).
 * "follow" makes a region read the current task's totals instead of the CPU's, so
 * that its spans may sleep. debugfs.c shows the table.
 *
 * This file switches all that on and off, and keeps it in step with the counters as
 * CPUs come and go and the event list changes.
 */
#include <linux/moduleparam.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "core/counters/counters.h"
#include "core/regions/state.h"
#include "tasks/tasks.h"

static unsigned int task_rows = 8192;

static int kpmc_tasks_set_rows(const char *text, const struct kernel_param *param)
{
	return param_set_uint_minmax(text, param, KPMC_TASK_WINDOW, SZ_1M);
}

static const struct kernel_param_ops task_rows_ops = {
	.set = kpmc_tasks_set_rows,
	.get = param_get_uint,
};
module_param_cb(task_rows, &task_rows_ops, &task_rows, 0644);
MODULE_PARM_DESC(task_rows, "Rows for live tasks from the next 'tasks on', 8 to 1048576 (default 8192)");

/*
 * Serializes the commands, and is taken before kpmc_lock(). That lock cannot serve,
 * because registering the handler takes the CPU hotplug lock itself.
 */
static DEFINE_MUTEX(tasks_mutex);

/* Guarded by kpmc_mutex. @enabled changes under both mutexes, so either will do to read it. */
static struct kpmc_task_table *table;
static bool enabled;
static u64 epoch;

static unsigned int kpmc_tasks_count_core_types(void)
{
	unsigned int n = 1;

	while (kpmc_cores_type(n))
		n++;
	return n;
}

static int kpmc_tasks_start(struct kpmc_error *error)
{
	unsigned int rows = READ_ONCE(task_rows);
	struct kpmc_task_table *fresh;

	/* Start the counters first: that may find a new core type, which needs room in the rows. */
	kpmc_counters_get();
	fresh = kpmc_task_table_alloc(rows, kpmc_tasks_count_core_types());
	if (!fresh) {
		kpmc_counters_put();
		return kpmc_fail(error, -ENOMEM, "no memory for %u tasks (-ENOMEM)", rows);
	}

	kpmc_task_table_free(table);
	table = fresh;
	epoch = kpmc_new_epoch();
	enabled = true;
	kpmc_switch_attach(table);
	kpmc_switch_up(cpu_online_mask);
	return 0;
}

static int kpmc_tasks_hook_and_start(struct kpmc_error *error)
{
	int ret = kpmc_switch_hook(error);

	if (ret)
		return ret;

	kpmc_lock();
	ret = kpmc_tasks_start(error);
	kpmc_unlock();
	if (ret)
		kpmc_switch_unhook();
	return ret;
}

int kpmc_tasks_on(struct kpmc_error *error)
{
	int ret;

	mutex_lock(&tasks_mutex);
	ret = enabled ? 0 : kpmc_tasks_hook_and_start(error);
	mutex_unlock(&tasks_mutex);
	return ret;
}

static void kpmc_tasks_set_source(struct kpmc_options *options, const void *source)
{
	options->source = source;
}

void kpmc_tasks_off(void)
{
	struct kpmc_error no_regions;

	mutex_lock(&tasks_mutex);
	if (enabled) {
		kpmc_regions_configure("*", kpmc_tasks_set_source, NULL, &no_regions);

		kpmc_lock();
		kpmc_switch_detach();
		enabled = false;
		kpmc_counters_put();
		kpmc_unlock();

		kpmc_switch_unhook();
	}
	mutex_unlock(&tasks_mutex);
}

int kpmc_tasks_follow(const char *glob, bool on, struct kpmc_error *error)
{
	const struct kpmc_source *source = on ? &kpmc_task_source : NULL;
	int ret;

	mutex_lock(&tasks_mutex);
	if (on && !enabled)
		ret = kpmc_fail(error, -EINVAL, "tasks are off; follow needs 'tasks on' first");
	else
		ret = kpmc_regions_configure(glob, kpmc_tasks_set_source, source, error);
	mutex_unlock(&tasks_mutex);
	return ret;
}

bool kpmc_tasks_enabled(void)
{
	return enabled;
}

u64 kpmc_tasks_epoch(void)
{
	return epoch;
}

struct kpmc_task_view *kpmc_tasks_view(void)
{
	lockdep_assert_held(&kpmc_mutex);
	if (!table)
		return kzalloc(sizeof(struct kpmc_task_view), GFP_KERNEL);
	if (enabled)
		kpmc_switch_flush();
	return kpmc_task_table_copy(table);
}

bool kpmc_tasks_measured(const struct kpmc_task_line *line, unsigned int event)
{
	const struct kpmc_core_type *type = kpmc_cores_type(line->type);
	const struct kpmc_task_tally *tally = &line->tally;

	if (!type || !kpmc_cores_have_event(type, &kpmc_counters_events()->event[event]))
		return false;
	return tally->count[event] || !tally->dropped || tally->dropped < tally->switches;
}

/* The event list or the read method has changed, so the counts so far must go. */
static void kpmc_tasks_restart(void)
{
	epoch = kpmc_new_epoch();
	if (enabled) {
		kpmc_switch_detach();
		kpmc_task_table_clear(table);
		kpmc_switch_attach(table);
	} else {
		kpmc_task_table_free(table);
		table = NULL;
	}
}

static int kpmc_tasks_notify(struct notifier_block *notifier, unsigned long action, void *cpus)
{
	if (action == KPMC_COUNTERS_CHANGED)
		kpmc_tasks_restart();
	else if (action == KPMC_COUNTERS_UP && enabled)
		kpmc_switch_up(cpus);
	else if (action == KPMC_COUNTERS_DOWN && enabled)
		kpmc_switch_down(cpus);
	return NOTIFY_OK;
}

/* This must run before the regions' notifier, whose calibration reads a task's totals. */
static struct notifier_block counters_notifier = {
	.notifier_call = kpmc_tasks_notify,
	.priority = 1,
};

int kpmc_tasks_init(void)
{
	epoch = kpmc_new_epoch();
	kpmc_counters_register(&counters_notifier);
	return 0;
}

void kpmc_tasks_exit(void)
{
	kpmc_tasks_off();
	kpmc_counters_unregister(&counters_notifier);
	kpmc_task_table_free(table);
}
