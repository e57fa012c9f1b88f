// SPDX-License-Identifier: GPL-2.0
/* Ask perf about the PMU, without the module's help. */
#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "system/pmu.h"
#include "util.h"

#define MAX_COUNTERS	64

static int open_event(struct perf_event_attr *attr, int pid, int cpu)
{
	int fd;

	attr->size = sizeof(*attr);
	attr->exclude_guest = 1;
	fd = syscall(SYS_perf_event_open, attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

/* 0 if the event exists on this machine, or a negative errno. It takes no counter. */
int pmu_probe(unsigned int type, unsigned long long config)
{
	struct perf_event_attr attr = { .type = type, .config = config, .disabled = 1 };
	int fd = open_event(&attr, -1, sched_getcpu());

	/*
	 * Users may be allowed to count only their own code. That is the second
	 * choice, since an event on a task makes perf patch the scheduler.
	 */
	if (fd == -EACCES) {
		attr.exclude_kernel = 1;
		fd = open_event(&attr, 0, -1);
	}
	return fd < 0 ? fd : close(fd);
}

/*
 * How many more pinned events @cpu can count, or a negative errno. Older pinned
 * events win, so no one who holds a counter loses it to this.
 */
int pmu_free_counters(int cpu)
{
	struct perf_event_attr attr = { .config = PERF_COUNT_HW_BRANCH_MISSES, .pinned = 1 };
	int fds[MAX_COUNTERS], opened = 0, counting = 0, error = 0;
	__u64 count;

	/* Branch misses need a general counter; instructions may get a fixed one. */
	if (pmu_probe(attr.type, attr.config))
		attr.config = PERF_COUNT_HW_INSTRUCTIONS;
	while (opened == counting && opened < MAX_COUNTERS) {
		int fd = open_event(&attr, -1, cpu);

		if (fd < 0) {
			error = fd;
			break;
		}
		fds[opened++] = fd;
		/* A pinned event that got no counter reads as the end of the file. */
		counting += read(fd, &count, sizeof(count)) == sizeof(count);
	}
	while (opened--)
		close(fds[opened]);
	return counting ?: error;
}
