// SPDX-License-Identifier: GPL-2.0
/*
 * Tasks to count. Those that stop themselves stay in the table until they are killed.
 *
 *	load work LOOPS		stop; once continued, run two instructions a loop, and stop
 *	load name NAME		take a name, and stop
 *	load brief N		start N threads that end at once, one after another
 *	load crowd N		start N threads that stay, and stop
 */
#define _GNU_SOURCE
#include <err.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static void work(unsigned long loops)
{
#ifdef __aarch64__
	asm volatile("1: subs %0, %0, #1\n\tb.ne 1b" : "+r" (loops) : : "cc");
#else
	asm volatile("1: dec %0\n\tjnz 1b" : "+r" (loops) : : "cc");
#endif
}

static void *thread_main(void *stay)
{
	while (stay)
		pause();
	return NULL;
}

static void start_threads(long n, void *stay)
{
	pthread_t thread;

	while (n--) {
		if (pthread_create(&thread, NULL, thread_main, stay))
			errx(1, "cannot start a thread");
		if (!stay)
			pthread_join(thread, NULL);
	}
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: load work|name|brief|crowd ARGUMENT");

	if (!strcmp(argv[1], "brief")) {
		start_threads(atol(argv[2]), NULL);
		return 0;
	}

	if (!strcmp(argv[1], "work")) {
		raise(SIGSTOP);
		work(atol(argv[2]));
	} else if (!strcmp(argv[1], "name")) {
		prctl(PR_SET_NAME, argv[2]);
	} else {
		start_threads(atol(argv[2]), argv);
		usleep(100000);
	}
	return raise(SIGSTOP);
}
