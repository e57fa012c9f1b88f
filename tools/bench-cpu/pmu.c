// SPDX-License-Identifier: GPL-2.0
/*
 * A process may execute RDPMC for events that it has opened and mapped.
 */
#include <errno.h>
#include <linux/perf_event.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "host.h"

static struct perf_event_mmap_page *pages[2];

const char *pmu_open(void)
{
	static const int ids[] = { PERF_COUNT_HW_CPU_CYCLES, PERF_COUNT_HW_INSTRUCTIONS };
	unsigned int index[2];

	for (int i = 0; i < 2; i++) {
		struct perf_event_attr attr = {
			.size = sizeof(attr),
			.type = PERF_TYPE_HARDWARE,
			.config = ids[i],
			.pinned = 1,
			.exclude_kernel = 1,
			.exclude_hv = 1,
		};
		int fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);

		if (fd < 0 && (errno == EACCES || errno == EPERM))
			return "perf events are forbidden (kernel.perf_event_paranoid)";
		if (fd < 0)
			return "this host has no PMU";
		pages[i] = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
		if (pages[i] == MAP_FAILED || !pages[i]->cap_user_rdpmc)
			return "this kernel does not let processes use RDPMC";
	}
	return pmu_find(index) ? NULL : "this host has no free counters";
}

bool pmu_find(unsigned int *index)
{
	for (int i = 0; i < 2; i++) {
		index[i] = __atomic_load_n(&pages[i]->index, __ATOMIC_RELAXED);
		if (!index[i]--)
			return false;
	}
	return true;
}
