// SPDX-License-Identifier: GPL-2.0
/*
 * usage: fail_nth N load MODULE.ko	(needs tests/modules/saboteur)
 *        fail_nth N write FILE TEXT
 *        fail_nth N read FILE
 *
 * Make one system call, and fail the Nth allocation in it. Later ones fail as
 * the task-filtered fault injectors are set to. Prints the call's errno, and 1
 * if it got as far as that allocation or else 0.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static char buffer[256];

static void set(int file, const char *value)
{
	if (write(file, value, strlen(value)) < 0)
		exit(2);
}

int main(int argc, char **argv)
{
	int load = argc > 2 && !strcmp(argv[2], "load"), file, error;
	int nth = open(load ? "/sys/module/saboteur/parameters/fail_nth" :
			      "/proc/thread-self/fail-nth", O_RDWR);
	int later = open("/proc/thread-self/make-it-fail", O_WRONLY);
	char left[16] = "";
	long ret;

	/* A page fault's allocations are not the ones of interest. */
	mlockall(MCL_CURRENT);
	file = argc < 4 ? -1 : open(argv[3], strcmp(argv[2], "write") ? O_RDONLY : O_WRONLY);
	if (file < 0)
		return 2;

	set(nth, argv[1]);
	set(later, load ? "0" : "1");
	if (load)
		ret = syscall(SYS_finit_module, file, "", 0);
	else if (!strcmp(argv[2], "write"))
		ret = write(file, argv[4], strlen(argv[4]));
	else
		ret = read(file, buffer, sizeof(buffer));
	error = ret < 0 ? errno : 0;
	set(later, "0");

	if (pread(nth, left, sizeof(left) - 1, 0) < 0)
		return 2;
	set(nth, "0");
	printf("%d %d\n", error, !atoi(left));
	return 0;
}
