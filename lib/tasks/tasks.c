// SPDX-License-Identifier: GPL-2.0
/*
 * Counts by task. "tasks on" allocates a row for each task (rows.c), and has each context
 * switch charge the row of the task that leaves (slice.c). debugfs.c shows the rows.
 *
 * This file switches all that on and off, and keeps it in step with the counters as
 * CPUs come and go and the event list changes.
 */
#include <linux/moduleparam.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "core/region/change.h"
#include "core/region/listener.h"
#include "tasks/slice.h"
#include "tasks/tasks.h"

static unsigned int task_rows = 8192;

static int kpmc_tasks_set_rows(const char *text, const struct kernel_param *param)
{
	return param_set_uint_minmax(text, param, 8, SZ_1M);
}

static const struct kernel_param_ops task_rows_ops = {
	.set = kpmc_tasks_set_rows,
	.get = param_get_uint,
};
module_param_cb(task_rows, &task_rows_ops, &task_rows, 0644);
MODULE_PARM_DESC(task_rows, "Rows for live tasks from the next 'tasks on', 8 to 1048576 (default 8192)");

/*
 * Serializes the commands, and is taken before kpmc_lock(). That lock cannot serve,
 * because setting the hook takes the CPU hotplug lock itself.
 */
static DEFINE_MUTEX(tasks_mutex);

/* Guarded by kpmc_mutex. @enabled changes under both mutexes, so either will do to read it. */
static struct kpmc_task_rows *rows;
static bool enabled;
static u64 epoch;

/* A bit for each owner that has switched the counts on. Under tasks_mutex. */
static unsigned long holders;

static unsigned int kpmc_tasks_count_core_types(void)
{
	unsigned int n = 1;

	while (kpmc_cores_type(n))
		n++;
	return n;
}

static int kpmc_tasks_start(struct kpmc_error *error)
{
	unsigned int capacity = READ_ONCE(task_rows);
	struct kpmc_task_rows *fresh;

	/* Start the counters first: that may find a new core type, which needs room in the rows. */
	kpmc_change_hold_counters();
	fresh = kpmc_task_rows_alloc(capacity, kpmc_tasks_count_core_types());
	if (!fresh) {
		kpmc_change_release_counters();
		return kpmc_fail(error, -ENOMEM, "no memory for %u tasks (-ENOMEM)", capacity);
	}

	kpmc_task_rows_free(rows);
	rows = fresh;
	epoch = kpmc_new_epoch();
	enabled = true;
	kpmc_slice_attach(rows);
	kpmc_slice_start(cpu_online_mask);
	return 0;
}

static int kpmc_tasks_hook_and_start(struct kpmc_error *error)
{
	int ret = kpmc_switch_get(&kpmc_slice_client, error);

	if (ret)
		return ret;

	kpmc_lock();
	ret = kpmc_tasks_start(error);
	kpmc_unlock();
	if (ret)
		kpmc_switch_put(&kpmc_slice_client);
	return ret;
}

int kpmc_tasks_on(unsigned int owner, struct kpmc_error *error)
{
	int ret;

	mutex_lock(&tasks_mutex);
	ret = enabled ? 0 : kpmc_tasks_hook_and_start(error);
	if (!ret)
		holders |= BIT(owner);
	mutex_unlock(&tasks_mutex);
	return ret;
}

/* Take the @owners in this mask out of the holders, and switch off with the last. */
static void kpmc_tasks_release(unsigned long owners)
{
	mutex_lock(&tasks_mutex);
	holders &= ~owners;
	if (enabled && !holders) {
		kpmc_lock();
		kpmc_slice_detach();
		enabled = false;
		kpmc_change_release_counters();
		kpmc_unlock();

		kpmc_switch_put(&kpmc_slice_client);
	}
	mutex_unlock(&tasks_mutex);
}

void kpmc_tasks_off(void)
{
	kpmc_tasks_release(ULONG_MAX);
}

void kpmc_tasks_session_closed(unsigned int owner)
{
	kpmc_tasks_release(BIT(owner));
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
	if (!rows)
		return kzalloc(sizeof(struct kpmc_task_view), GFP_KERNEL);
	if (enabled)
		kpmc_slice_flush();
	return kpmc_task_rows_copy(rows);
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
		kpmc_slice_detach();
		kpmc_task_rows_clear(rows);
		kpmc_slice_attach(rows);
	} else {
		kpmc_task_rows_free(rows);
		rows = NULL;
	}
}

static void kpmc_tasks_counters_started(const struct cpumask *cpus)
{
	if (enabled)
		kpmc_slice_start(cpus);
}

static void kpmc_tasks_counters_stopping(const struct cpumask *cpus)
{
	if (enabled)
		kpmc_slice_stop(cpus);
}

static struct kpmc_listener listener = {
	.counters_started = kpmc_tasks_counters_started,
	.counters_stopping = kpmc_tasks_counters_stopping,
	.list_changed = kpmc_tasks_restart,
};

int kpmc_tasks_init(void)
{
	epoch = kpmc_new_epoch();
	kpmc_listener_add(&listener);
	return 0;
}

void kpmc_tasks_exit(void)
{
	kpmc_tasks_off();
	kpmc_listener_remove(&listener);
	kpmc_task_rows_free(rows);
}
