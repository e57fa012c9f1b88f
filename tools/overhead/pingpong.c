// SPDX-License-Identifier: GPL-2.0
/*
 * Print the instructions that one CPU runs for each context switch between two
 * processes that do nothing but wake each other.
 */
#define _GNU_SOURCE
#include <err.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define ROUNDS	15
#define TRIPS	100

static int open_counter(unsigned int type, unsigned int config)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr), .type = type, .config = config, .pinned = 1,
	};
	int fd = syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0);

	if (fd < 0)
		err(1, "perf_event_open");
	return fd;
}

static unsigned long long read_counter(int fd)
{
	unsigned long long value;

	if (read(fd, &value, sizeof(value)) != sizeof(value))
		errx(1, "the counter was lost");
	return value;
}

static int compare(const void *a, const void *b)
{
	const double *x = a, *y = b;

	return (*x > *y) - (*x < *y);
}

int main(void)
{
	int instructions = open_counter(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);
	int switches = open_counter(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);
	/* Under this policy each trip is exactly two switches, on the same path. */
	struct sched_param fifo = { .sched_priority = 1 };
	int there[2], back[2], round, trip;
	double cost[ROUNDS];
	cpu_set_t cpus;
	char byte = 0;

	CPU_ZERO(&cpus);
	CPU_SET(0, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus) || sched_setscheduler(0, SCHED_FIFO, &fifo) ||
	    pipe(there) || pipe(back))
		err(1, "setting up");

	if (!fork()) {
		close(there[1]);
		while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
			;
		return 0;
	}

	for (round = 0; round < ROUNDS; round++) {
		unsigned long long n = read_counter(switches), start = read_counter(instructions);

		for (trip = 0; trip < TRIPS; trip++)
			if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
				err(1, "pipe");
		cost[round] = read_counter(instructions) - start;
		cost[round] /= read_counter(switches) - n;
	}
	close(there[1]);
	wait(NULL);

	/* The median round has no timer tick in it. */
	qsort(cost, ROUNDS, sizeof(*cost), compare);
	printf("%.0f\n", cost[ROUNDS / 2]);
	return 0;
}
