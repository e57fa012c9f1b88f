// SPDX-License-Identifier: GPL-2.0
/*
 * The guest's PID 1: runs the host's commands, one at a time.
 *
 * A request is two 32-bit lengths, then a shell command and its standard
 * input. The reply is a series of frames, each a 32-bit kind, a 32-bit length
 * and data: 'O' and 'E' for standard output and error, 'K' for a record of
 * the kernel's log, and last 'X' with a byte of exit status. One reply, to no
 * request, says that the guest has booted.
 */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

static int port, kmsg, children;

static struct {
	unsigned int kind, size;
	char data[16384];
} frame;

static int must(int result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

static void write_all(int fd, const void *data, size_t size)
{
	while (size) {
		int done = must(write(fd, data, size), "write");

		data += done;
		size -= done;
	}
}

static void receive(void *data, size_t size)
{
	while (size) {
		int done = must(read(port, data, size), "read");

		/* After a resume, the port reads as closed until the host greets it again. */
		if (!done)
			usleep(1000);
		data += done;
		size -= done;
	}
}

static void send_frame(char kind, size_t size)
{
	frame.kind = kind;
	frame.size = size;
	write_all(port, &frame, sizeof(frame) - sizeof(frame.data) + size);
}

static ssize_t forward(int fd, char kind)
{
	ssize_t size = read(fd, frame.data, sizeof(frame.data));

	if (size > 0)
		send_frame(kind, size);
	return size;
}

static void finish_reply(int status)
{
	/* EPIPE says that records were overwritten; the next read resumes. */
	while (forward(kmsg, 'K') > 0 || errno == EPIPE)
		errno = 0;
	frame.data[0] = status;
	send_frame('X', 1);
}

/* Forward what is left in a pipe. Background jobs may go on writing to it, unheard. */
static void finish_pipe(int fd, char kind)
{
	struct pollfd state = { .fd = fd };
	int left;

	must(ioctl(fd, FIONREAD, &left), "FIONREAD");
	while (left > 0)
		left -= must(forward(fd, kind), "read");
	if (!poll(&state, 1, 0) && !fork()) {
		while (read(fd, frame.data, sizeof(frame.data)) > 0)
			;
		_exit(0);
	}
	close(fd);
}

/* Reap every dead process, orphans too. Return the status of @pid, or -1 while it lives. */
static int reap(pid_t pid)
{
	struct signalfd_siginfo info;
	int status, result = -1;
	pid_t dead;

	must(read(children, &info, sizeof(info)), "signalfd");
	while ((dead = waitpid(-1, &status, WNOHANG)) > 0)
		if (dead == pid)
			result = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	return result;
}

static int relay(pid_t pid, int out, int errors)
{
	struct pollfd fds[] = { { out, POLLIN }, { errors, POLLIN }, { children, POLLIN } };
	int status = -1;

	while (status < 0) {
		if (poll(fds, 3, -1) < 0)
			continue;
		for (int i = 0; i < 2; i++)
			if (fds[i].revents && !forward(fds[i].fd, "OE"[i]))
				fds[i].fd = -1;
		if (fds[2].revents)
			status = reap(pid);
	}
	finish_pipe(out, 'O');
	finish_pipe(errors, 'E');
	return status;
}

static int run(const char *command, int input)
{
	int out[2], errors[2];
	sigset_t none;
	pid_t pid;

	must(pipe2(out, O_CLOEXEC), "pipe");
	must(pipe2(errors, O_CLOEXEC), "pipe");
	pid = must(fork(), "fork");
	if (!pid) {
		sigemptyset(&none);
		sigprocmask(SIG_SETMASK, &none, NULL);
		setsid();
		dup2(input, STDIN_FILENO);
		dup2(out[1], STDOUT_FILENO);
		dup2(errors[1], STDERR_FILENO);
		execl("/bin/sh", "sh", "-c", command, NULL);
		err(127, "sh");
	}
	close(out[1]);
	close(errors[1]);
	return relay(pid, out[0], errors[0]);
}

static void serve(void)
{
	struct { unsigned int command, input; } size;
	int input, status;
	char *text;

	receive(&size, sizeof(size));
	text = malloc(size.command + size.input + 1);
	if (!text)
		err(1, "malloc");
	receive(text, size.command + size.input);
	input = must(memfd_create("stdin", MFD_CLOEXEC), "memfd_create");
	write_all(input, text + size.command, size.input);
	lseek(input, 0, SEEK_SET);
	text[size.command] = '\0';

	status = run(text, input);
	close(input);
	free(text);
	finish_reply(status);
}

int main(int argc, char **argv)
{
	sigset_t mask;

	if (argc != 2)
		errx(2, "usage: agent PORT");
	sigemptyset(&mask);
	sigaddset(&mask, SIGCHLD);
	sigprocmask(SIG_BLOCK, &mask, NULL);
	children = must(signalfd(-1, &mask, SFD_CLOEXEC), "signalfd");
	kmsg = must(open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC), "/dev/kmsg");
	port = must(open(argv[1], O_RDWR | O_CLOEXEC), argv[1]);

	finish_reply(0);
	for (;;)
		serve();
}
