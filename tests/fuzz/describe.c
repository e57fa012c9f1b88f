// SPDX-License-Identifier: GPL-2.0
/*
 * describe intel|amd|arm LIST: print what the kernel would ask perf for, one
 * event a line, or why it refuses the list.
 */
#include "core/events/events.h"

static void describe(const struct kpmc_event *event)
{
	struct perf_event_attr a;

	kpmc_event_attr(event, &a);
	printf("%s %s %d %llu %llu %llu %s%s%s%s%s\n", event->name,
	       event->pmu[0] ? event->pmu : "all", (int)a.type, a.config, a.config1, a.config2,
	       a.exclude_user ? "" : "u", a.exclude_kernel ? "" : "k", a.exclude_hv ? "" : "h",
	       a.exclude_guest ? "" : "G", a.exclude_host ? "" : "H");
}

int main(int argc, char **argv)
{
	enum kpmc_vendor vendor = KPMC_VENDOR_ARM;
	struct kpmc_events events;
	struct kpmc_error error;
	unsigned int i;

	if (argc != 3)
		return 2;
	if (!strcmp(argv[1], "intel"))
		vendor = KPMC_VENDOR_INTEL;
	if (!strcmp(argv[1], "amd"))
		vendor = KPMC_VENDOR_AMD;

	if (kpmc_events_parse(&events, argv[2], vendor, &error)) {
		printf("refused: %s\n", error.text);
		return 0;
	}
	for (i = 0; i < events.nr; i++)
		describe(&events.event[i]);
	return 0;
}
