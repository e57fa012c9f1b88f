// SPDX-License-Identifier: GPL-2.0
/*
 * The "vm" command, file and key of the snapshot.
 */
#include <linux/threads.h>

#include "core/pmu/counters.h"
#include "core/region/region.h"
#include "debugfs/feature.h"
#include "debugfs/writers.h"
#include "guest/guest.h"

/* Serializes the command, and guards the two below. It is taken before kpmc_lock(). */
static DEFINE_MUTEX(vm_mutex);
/* The sessions that have chosen the guest, and the process that was counted before, or 0. */
static unsigned long holders;
static pid_t pid_before;

static int kpmc_vm_command(char **argv, unsigned int owner, struct kpmc_error *error)
{
	const struct kpmc_vm *vm;
	pid_t before;
	u64 pid = 0;
	int ret = 0;

	if (strcasecmp(argv[0], "off") &&
	    kpmc_parse_number(argv[0], "the pid", 1, PID_MAX_LIMIT, &pid, error))
		return -EINVAL;

	mutex_lock(&vm_mutex);
	mutex_lock(&kpmc_mutex);
	vm = kpmc_vm_current();
	before = vm ? vm->pid : 0;
	mutex_unlock(&kpmc_mutex);

	/* Sessions that want the same guest share its counts. */
	if (!pid)
		kpmc_vm_stop();
	else if (owner == KPMC_BY_HAND || !holders || pid != before)
		ret = kpmc_vm_start(pid, error);

	if (!ret && !holders)
		pid_before = before;
	if (!ret)
		holders = owner == KPMC_BY_HAND ? 0 : holders | BIT(owner);
	mutex_unlock(&vm_mutex);
	return ret;
}

static void kpmc_vm_session_closed(unsigned int owner)
{
	struct kpmc_error error;

	mutex_lock(&vm_mutex);
	if (holders == BIT(owner) && (!pid_before || kpmc_vm_start(pid_before, &error)))
		kpmc_vm_stop();
	holders &= ~BIT(owner);
	mutex_unlock(&vm_mutex);
}

/*
 * Whether the event was counted all the time. The two times may come from
 * different perf events, which start and stop a little apart, so allow 0.1%.
 */
static bool kpmc_vm_counted(const struct kpmc_event *event, const struct kpmc_reading *reading)
{
	return event->type != KPMC_TYPE_TIME &&
	       reading->enabled_ns - reading->running_ns <= reading->enabled_ns >> 10;
}

static int kpmc_vm_show(struct kpmc_text *text)
{
	struct kpmc_guest_reading readings[KPMC_MAX_EVENTS];
	const struct kpmc_vm *vm = kpmc_vm_current();
	struct kpmc_table table = { .text = text };
	const struct kpmc_events *events;
	struct kpmc_column *names;
	unsigned int i;

	if (!vm) {
		kpmc_text_puts(text, "no guest is counted; write 'vm PID' to control\n");
		return 0;
	}
	events = kpmc_guest_events(vm->guest);
	kpmc_guest_read(vm->guest, readings, events->nr);

	names = kpmc_table_add_left(&table, "event", 12);
	for (i = 0; i < events->nr; i++)
		kpmc_column_fit(names, events->event[i].name);
	kpmc_table_add(&table, "guest", 17);
	kpmc_table_add(&table, "host", 17);
	kpmc_table_add(&table, "counted%", 9);

	kpmc_text_printf(text, "pid %d\n", vm->pid);
	kpmc_table_headings(&table);
	for (i = 0; i < events->nr; i++) {
		const struct kpmc_reading *guest = &readings[i].guest, *host = &readings[i].host;
		const struct kpmc_event *event = &events->event[i];

		kpmc_table_word(&table, event->name);
		kpmc_table_count(&table, kpmc_vm_counted(event, guest), guest->count);
		kpmc_table_count(&table, kpmc_vm_counted(event, host), host->count);
		kpmc_table_ratio(&table, true, guest->running_ns + host->running_ns,
				 guest->enabled_ns + host->enabled_ns, 100, 1);
		kpmc_table_end_line(&table);
	}
	return 0;
}

static void kpmc_vm_json_events(struct kpmc_json *json, struct kpmc_guest *guest)
{
	const struct kpmc_events *events = kpmc_guest_events(guest);
	struct kpmc_guest_reading readings[KPMC_MAX_EVENTS];
	unsigned int i;

	kpmc_guest_read(guest, readings, events->nr);
	kpmc_json_open(json, "events", '{');
	for (i = 0; i < events->nr; i++) {
		const struct kpmc_event *event = &events->event[i];
		const struct kpmc_guest_reading *r = &readings[i];

		kpmc_json_open(json, event->name, '{');
		kpmc_json_maybe(json, "guest", kpmc_vm_counted(event, &r->guest), r->guest.count);
		kpmc_json_maybe(json, "host", kpmc_vm_counted(event, &r->host), r->host.count);
		kpmc_json_close(json, '}');
	}
	kpmc_json_close(json, '}');
}

static int kpmc_vm_snapshot(struct kpmc_json *json)
{
	const struct kpmc_vm *vm = kpmc_vm_current();

	if (!vm) {
		kpmc_json_null(json, "vm");
		return 0;
	}

	kpmc_json_open(json, "vm", '{');
	kpmc_json_u64(json, "pid", vm->pid);
	kpmc_json_u64(json, "epoch", vm->epoch);
	kpmc_vm_json_events(json, vm->guest);
	kpmc_json_close(json, '}');
	return 0;
}

const struct kpmc_feature kpmc_guest_feature = {
	.name = "guest",
	.exit = kpmc_vm_stop,
	.layout = __KPMC_GUEST_LAYOUT,
	.commands = (const struct kpmc_command[]) {
		{ "vm", "PID|off", 1, 1, .run_as = kpmc_vm_command },
		{}
	},
	.files = (const struct kpmc_file[]) { { "vm", kpmc_vm_show }, {} },
	.session_closed = kpmc_vm_session_closed,
	.snapshot = kpmc_vm_snapshot,
};
