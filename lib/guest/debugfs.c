// SPDX-License-Identifier: GPL-2.0
/*
 * The "vm" command, file and key of the snapshot.
 */
#include <linux/threads.h>

#include "core/counters/counters.h"
#include "feature.h"
#include "debugfs/writers.h"
#include "guest/guest.h"

#define COUNT_WIDTH 17

static int run_vm(char **argv, struct kpmc_error *error)
{
	u64 pid;

	if (strcasecmp(argv[0], "off"))
		return kpmc_parse_number(argv[0], "the pid", 1, PID_MAX_LIMIT, &pid, error) ?:
		       kpmc_vm_start(pid, error);
	kpmc_vm_stop();
	return 0;
}

/* The two times may come from different events of perf's, which start and stop a little apart. */
static bool is_whole(const struct kpmc_event *event, const struct kpmc_reading *reading)
{
	return event->type != KPMC_TYPE_TIME &&
	       reading->enabled_ns - reading->running_ns <= reading->enabled_ns >> 10;
}

static void show_vm(struct seq_file *m, const struct kpmc_vm *vm)
{
	const struct kpmc_events *events = kpmc_guest_events(vm->guest);
	struct kpmc_guest_reading readings[KPMC_MAX_EVENTS];
	unsigned int i;
	int width = 12;

	kpmc_guest_read(vm->guest, readings, events->nr);
	for (i = 0; i < events->nr; i++)
		width = kpmc_text_width(events->event[i].name, width);

	seq_printf(m, "pid %d\n%-*s %*s %*s %9s\n", vm->pid, width, "event", COUNT_WIDTH, "guest",
		   COUNT_WIDTH, "host", "counted%");
	for (i = 0; i < events->nr; i++) {
		const struct kpmc_reading *guest = &readings[i].guest, *host = &readings[i].host;
		const struct kpmc_event *event = &events->event[i];

		seq_printf(m, "%-*s", width, event->name);
		kpmc_text_count(m, COUNT_WIDTH, is_whole(event, guest), guest->count);
		kpmc_text_count(m, COUNT_WIDTH, is_whole(event, host), host->count);
		kpmc_text_ratio(m, 9, true, guest->running_ns + host->running_ns,
				guest->enabled_ns + host->enabled_ns, 100, 1);
		seq_putc(m, '\n');
	}
}

static int show(struct seq_file *m)
{
	mutex_lock(&kpmc_mutex);
	if (kpmc_vm_current())
		show_vm(m, kpmc_vm_current());
	else
		seq_puts(m, "no guest is counted; write 'vm PID' to control\n");
	mutex_unlock(&kpmc_mutex);
	return 0;
}

static void add_events(struct kpmc_json *json, struct kpmc_guest *guest)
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
		kpmc_json_maybe(json, "guest", is_whole(event, &r->guest), r->guest.count);
		kpmc_json_maybe(json, "host", is_whole(event, &r->host), r->host.count);
		kpmc_json_close(json, '}');
	}
	kpmc_json_close(json, '}');
}

static int snapshot(struct kpmc_json *json)
{
	const struct kpmc_vm *vm = kpmc_vm_current();

	if (!vm) {
		kpmc_json_null(json, "vm");
		return 0;
	}

	kpmc_json_open(json, "vm", '{');
	kpmc_json_u64(json, "pid", vm->pid);
	kpmc_json_u64(json, "epoch", vm->epoch);
	add_events(json, vm->guest);
	kpmc_json_close(json, '}');
	return 0;
}

const struct kpmc_feature kpmc_guest_feature = {
	.name = "guest",
	.exit = kpmc_vm_stop,
	.layout = __KPMC_GUEST_LAYOUT,
	.commands = (const struct kpmc_command[]) { { "vm", "PID|off", 1, 1, .run = run_vm }, {} },
	.files = (const struct kpmc_file[]) { { "vm", show }, {} },
	.snapshot = snapshot,
};
