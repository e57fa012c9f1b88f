// SPDX-License-Identifier: GPL-2.0
/*
 * syncs FILE N: append to FILE and sync it N times. Print the nanoseconds spent in fsync().
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static long long now(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000000000LL + t.tv_nsec;
}

int main(int argc, char **argv)
{
	static const char block[4096];
	long long spent = 0;
	int fd, n;

	if (argc != 3)
		errx(2, "usage: syncs FILE N");
	fd = open(argv[1], O_WRONLY | O_CREAT | O_APPEND, 0600);
	for (n = atoi(argv[2]); n > 0; n--) {
		if (write(fd, block, sizeof(block)) < 0)
			err(1, "%s", argv[1]);
		spent -= now();
		if (fsync(fd))
			err(1, "fsync");
		spent += now();
	}
	printf("%lld\n", spent);
	return 0;
}
