// SPDX-License-Identifier: GPL-2.0
/* Run a command, and print on standard error the instructions that it ran in the kernel. */
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.exclude_user = 1,
		.inherit = 1,
	};
	int status, counter = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	unsigned long long count;

	if (counter < 0 || argc < 2)
		return 1;
	if (!fork())
		return execvp(argv[1], argv + 1);
	if (wait(&status) < 0 || status || read(counter, &count, sizeof(count)) != sizeof(count))
		return 1;
	fprintf(stderr, "%llu\n", count);
	return 0;
}
