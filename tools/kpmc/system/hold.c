// SPDX-License-Identifier: GPL-2.0
/*
 * Stop a process and its descendants for a while.
 *
 * They must go on however kpmc ends, also by SIGKILL. So a guard process shares the
 * list of those that are stopped, and continues them once its pipe from kpmc closes.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "system/hold.h"
#include "util.h"

/* Processes beyond this many keep running. */
#define MAX_HELD	65536

static struct {
	size_t nr;
	pid_t pids[MAX_HELD];
} *held;
static pid_t guard;
static int guard_pipe;

/* Children go first, so that no parent finds its child stopped. */
void hold_release(void)
{
	for (; held && held->nr; held->nr--)
		kill(held->pids[held->nr - 1], SIGCONT);
}

static void __noreturn run_guard(int from_kpmc)
{
	char byte;

	/* A signal to kpmc's process group must not end the guard too. */
	setsid();
	while (read(from_kpmc, &byte, 1) < 0 && errno == EINTR)
		;
	hold_release();
	_exit(EXIT_SUCCESS);
}

static void end_guard(void)
{
	hold_release();
	close(guard_pipe);
	waitpid(guard, NULL, 0);
}

/* Do all that is slow, or can fail, before there is a hurry. The guard stays until exit(). */
void hold_prepare(void)
{
	int ends[2];

	held = mmap(NULL, sizeof(*held), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (held == MAP_FAILED || pipe2(ends, O_CLOEXEC))
		die("cannot prepare to pause the command: %s", strerror(errno));
	guard = fork();
	if (guard < 0)
		die("cannot fork: %s", strerror(errno));
	close(ends[guard ? 0 : 1]);
	if (!guard)
		run_guard(ends[0]);
	guard_pipe = ends[1];
	atexit(end_guard);
}

static bool is_held(pid_t pid)
{
	for (size_t i = 0; i < held->nr; i++)
		if (held->pids[i] == pid)
			return true;
	return false;
}

/* The guard learns of a process before it stops. */
static void stop(pid_t pid)
{
	if (pid <= 0 || held->nr == MAX_HELD || is_held(pid))
		return;
	held->pids[held->nr] = pid;
	held->nr++;
	kill(pid, SIGSTOP);
}

/* Call @use with the file @name of each process or thread in @folder. */
static void read_each(const char *folder, const char *name, void (*use)(FILE *file))
{
	DIR *dir = opendir(folder);
	struct dirent *entry;

	while (dir && (entry = readdir(dir))) {
		char *path = xasprintf("%s/%s/%s", folder, entry->d_name, name);
		FILE *file = atoi(entry->d_name) ? fopen(path, "re") : NULL;

		if (file) {
			use(file);
			fclose(file);
		}
		free(path);
	}
	if (dir)
		closedir(dir);
}

static void stop_listed(FILE *children)
{
	pid_t pid;

	while (fscanf(children, "%d", &pid) == 1)
		stop(pid);
}

/* The file reads "PID (NAME) STATE PARENT ...", and the name may hold anything. */
static void stop_if_child(FILE *stat)
{
	char text[256] = "", *rest;

	if (!fread(text, 1, sizeof(text) - 1, stat))
		return;
	rest = strrchr(text, ')');
	if (rest && strlen(rest) > strlen(") S ") && is_held(atoi(rest + strlen(") S "))))
		stop(atoi(text));
}

static void stop_children(void)
{
	/* Without CONFIG_PROC_CHILDREN, all processes have to be asked for their parents. */
	if (access("/proc/thread-self/children", F_OK)) {
		read_each("/proc", "stat", stop_if_child);
		return;
	}
	for (size_t i = 0; i < held->nr; i++) {
		char *folder = xasprintf("/proc/%d/task", held->pids[i]);

		read_each(folder, "children", stop_listed);
		free(folder);
	}
}

/* A /proc of another PID namespace has other processes under the same numbers. */
static bool proc_is_ours(void)
{
	char self[16] = "";

	return readlink("/proc/self", self, sizeof(self) - 1) > 0 && atoi(self) == getpid();
}

/* A process may fork just before it stops, so look until there is no new one. */
void hold_family(pid_t pid)
{
	size_t known;

	stop(pid);
	if (!proc_is_ours())
		return;
	do {
		known = held->nr;
		stop_children();
	} while (held->nr > known);
}
