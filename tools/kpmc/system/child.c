// SPDX-License-Identifier: GPL-2.0
/* Wait for a deadline, a child process or Ctrl-C. Signals stay blocked, so none can race. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "system/child.h"

#define GRACE_NS	(3 * NSEC_PER_SEC)

static sigset_t awaited, original;

void child_block_signals(void)
{
	struct sigaction hangup;
	sigset_t blocked;

	sigemptyset(&awaited);
	sigaddset(&awaited, SIGINT);
	sigaddset(&awaited, SIGTERM);
	sigaddset(&awaited, SIGQUIT);
	sigaddset(&awaited, SIGCHLD);
	/* Leave ignored signals alone, so that nohup keeps working. */
	sigaction(SIGHUP, NULL, &hangup);
	if (hangup.sa_handler != SIG_IGN)
		sigaddset(&awaited, SIGHUP);
	/* With SIGCHLD ignored, the child's exit status would be lost. */
	signal(SIGCHLD, SIG_DFL);

	/* These must fail a write, not end us before the file is whole. */
	blocked = awaited;
	sigaddset(&blocked, SIGPIPE);
	sigaddset(&blocked, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &blocked, &original);
}

/* If the parent ends first, the gate closes and the command never runs. */
static void __noreturn run_when_released(int gate, char **argv)
{
	int error;
	char go;

	/* If kpmc is killed, nothing else would end the command. */
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (recv(gate, &go, 1, 0) == 1) {
		sigprocmask(SIG_SETMASK, &original, NULL);
		execvp(argv[0], argv);
		error = errno;
		send(gate, &error, sizeof(error), MSG_NOSIGNAL);
	}
	_exit(127);
}

/*
 * Make the process for a command, so that its pid is known before the command runs.
 * With @spare_stdout, the command's standard output goes to standard error.
 */
void child_prepare(struct child *c, char **argv, bool spare_stdout)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		die("cannot make a socket: %s", strerror(errno));
	c->pid = fork();
	if (c->pid < 0)
		die("cannot fork: %s", strerror(errno));
	close(ends[c->pid ? 1 : 0]);
	if (!c->pid && spare_stdout)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	if (!c->pid)
		run_when_released(ends[1], argv);
	c->gate = ends[0];
}

/* Let the command run. A successful exec closes the gate; a failed one sends its error. */
void child_release(struct child *c, char **argv)
{
	int error;

	send(c->gate, "", 1, MSG_NOSIGNAL);
	if (recv(c->gate, &error, sizeof(error), MSG_WAITALL) == sizeof(error)) {
		failure_status = error == ENOENT ? 127 : 126;
		die("cannot run %s: %s", argv[0], strerror(error));
	}
	close(c->gate);
}

/* Returns true in the child, which does not outlive its parent. */
bool child_fork(struct child *c)
{
	c->pid = fork();
	if (c->pid < 0)
		die("cannot fork: %s", strerror(errno));
	if (c->pid)
		return false;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	signal(SIGTERM, SIG_DFL);
	sigdelset(&original, SIGTERM);
	sigprocmask(SIG_SETMASK, &original, NULL);
	return true;
}

static bool reap(struct child *c, int flags)
{
	int status;

	if (!c->pid || waitpid(c->pid, &status, flags) != c->pid)
		return false;
	c->pid = 0;
	c->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	return true;
}

/* Signals are looked at even if the deadline has passed. */
enum wake child_wait(struct child *c, s64 deadline_ns)
{
	for (;;) {
		s64 left = deadline_ns - now_ns();
		struct timespec timeout = {};
		int received;

		if (left > 0)
			timeout = (struct timespec){ left / NSEC_PER_SEC, left % NSEC_PER_SEC };
		received = sigtimedwait(&awaited, NULL, &timeout);
		if (received < 0 && errno == EAGAIN)
			return WAKE_DEADLINE;
		if (received > 0 && received != SIGCHLD)
			return WAKE_SIGNAL;
		if (reap(c, WNOHANG))
			return WAKE_EXIT;
	}
}

void child_stop(struct child *c)
{
	if (!c->pid || reap(c, WNOHANG))
		return;
	kill(c->pid, SIGTERM);
	if (child_wait(c, now_ns() + GRACE_NS) == WAKE_EXIT)
		return;
	kill(c->pid, SIGKILL);
	reap(c, 0);
}
