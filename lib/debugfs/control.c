// SPDX-License-Identifier: GPL-2.0
/*
 * Running commands. They come in through the file "control", or through a
 * module parameter when lockdown forbids writing to debugfs. Each line goes to
 * the feature that has its first word. write() can only return a number, so the
 * cause of a refusal is kept for the file "error_log".
 *
 * A command runs only inside the write() that completes it, so its writer is alive
 * and receives the result. Closing the file runs nothing: the kernel also closes
 * files for a task that is exiting, and most callers of close() ignore its result.
 */
#include <linux/debugfs.h>
#include <linux/fs.h>
#include <linux/ktime.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "core/compat.h"
#include "core/lock.h"
#include "core/param.h"
#include "core/region/region.h"
#include "debugfs/control.h"
#include "debugfs/feature.h"

#define LOG_SIZE 16

/* A ring of the latest refusals, under kpmc_mutex. */
static struct kpmc_refusal {
	struct timespec64 time;
	struct kpmc_error cause;
	struct kpmc_error line;
} refusals[LOG_SIZE];
static unsigned long nr_refusals;

static void kpmc_error_log_add(const struct kpmc_error *cause, const struct kpmc_error *line)
{
	struct kpmc_refusal *refusal;

	mutex_lock(&kpmc_mutex);
	refusal = &refusals[nr_refusals++ % LOG_SIZE];
	ktime_get_ts64(&refusal->time);
	refusal->cause = *cause;
	refusal->line = *line;
	mutex_unlock(&kpmc_mutex);
}

static int kpmc_error_log_show(struct kpmc_text *text)
{
	unsigned long n;

	for (n = nr_refusals > LOG_SIZE ? nr_refusals - LOG_SIZE : 0; n < nr_refusals; n++) {
		const struct kpmc_refusal *r = &refusals[n % LOG_SIZE];

		kpmc_text_printf(text, "[%5lld.%06ld] error: %s\n  command: %s\n", r->time.tv_sec,
				 r->time.tv_nsec / NSEC_PER_USEC, r->cause.text, r->line.text);
	}
	return 0;
}

const struct kpmc_feature kpmc_control_feature = {
	.files = (const struct kpmc_file[]) { { "error_log", kpmc_error_log_show }, {} },
};

struct line {
	struct mutex mutex;		/* against writers that share the open file */
	size_t length;			/* at most one over the limit */
	char text[KPMC_MAX_LINE + 2];
};

/* Whether the parameter takes commands. The mutex is held while one of those runs. */
static bool ready;
static DEFINE_MUTEX(parameter_mutex);

static int kpmc_control_refuse(const char *word, struct kpmc_error *error)
{
	const struct kpmc_feature * const *feature;
	const struct kpmc_command *command;
	const char *missing = kpmc_feature_left_out(word);
	char known[160];
	int n = 0;

	if (missing && !strcmp(missing, "attach") && !__is_defined(KPMC_CAN_ATTACH))
		return kpmc_fail(error, -EOPNOTSUPP,
				 "%s needs the kretprobes of Linux 5.11, so the feature '%s' is left out on this kernel",
				 word, missing);
	if (missing)
		return kpmc_fail(error, -EOPNOTSUPP, "%s needs the feature '%s', which %s", word,
				 missing, __is_defined(KPMC_EMBEDDED) ?
				 "is left out of a private copy; kpmc.ko can have it" :
				 "is left out of this build (KPMC_FEATURES, or CONFIG_KPMC_*)");

	kpmc_for_each_feature(feature)
		for (command = (*feature)->commands; command && command->word; command++)
			n += scnprintf(known + n, sizeof(known) - n, " %s", command->word);
	return kpmc_fail(error, -EINVAL, "unknown command '%.32s'; there are:%s", word, known);
}

static const struct kpmc_command *kpmc_control_find(const char *word)
{
	const struct kpmc_feature * const *feature;
	const struct kpmc_command *command;

	kpmc_for_each_feature(feature)
		for (command = (*feature)->commands; command && command->word; command++)
			if (!strcasecmp(word, command->word))
				return command;
	return NULL;
}

bool kpmc_control_takes_glob(const char *word)
{
	const struct kpmc_command *command = kpmc_control_find(word);

	return command && str_has_prefix(command->usage, "GLOB");
}

static int kpmc_control_dispatch(char *text, size_t length, unsigned int owner, bool may_be_slow,
				 struct kpmc_error *error)
{
	char *word, *rest, *argv[KPMC_MAX_ARGUMENTS + 1];
	const struct kpmc_command *command;
	int ret;

	ret = kpmc_command_split(text, length, &word, &rest, error);
	if (ret || !word)
		return ret;

	command = kpmc_control_find(word);
	if (!command)
		return kpmc_control_refuse(word, error);
	if (owner != KPMC_BY_HAND && !command->run_as)
		return kpmc_fail(error, -EINVAL, "a session cannot own the command %s",
				 command->word);
	if (command->slow && !may_be_slow)
		return kpmc_fail(error, -EINVAL, "%s takes too long for the parameter; %s",
				 command->word, "write it to the control file");
	ret = kpmc_command_arguments(command, rest, argv, error);
	if (ret)
		return ret;
	return command->run_as ? command->run_as(argv, owner, error) : command->run(argv, error);
}

int kpmc_control_run_as(char *text, unsigned int owner, struct kpmc_error *error)
{
	return kpmc_control_dispatch(text, strlen(text), owner, false, error);
}

/* Run @line and empty it. */
static int kpmc_control_run(struct line *line, bool may_be_slow)
{
	struct kpmc_error error, quote;
	int ret;

	/* Parsing cuts the text up, so copy it for the log first. */
	kpmc_fail(&quote, 0, "%.*s", (int)line->length, line->text);
	ret = kpmc_control_dispatch(line->text, line->length, KPMC_BY_HAND, may_be_slow, &error);
	if (ret)
		kpmc_error_log_add(&error, &quote);
	line->length = 0;
	return ret;
}

static int kpmc_control_run_string(const char *text, bool may_be_slow)
{
	struct line *line = kmalloc(sizeof(*line), GFP_KERNEL);
	size_t length = strlen(text);
	int ret;

	if (!line)
		return -ENOMEM;
	while (length && kpmc_ends_line(text[length - 1]))
		length--;
	line->length = min_t(size_t, length, KPMC_MAX_LINE + 1);
	memcpy(line->text, text, line->length);

	ret = kpmc_control_run(line, may_be_slow);
	kfree(line);
	return ret;
}

int kpmc_control(const char *line)
{
	return kpmc_control_run_string(line, true);
}
EXPORT_SYMBOL_FOR_KUNIT(kpmc_control);

static int kpmc_control_feed(struct line *line, const char __user *buffer, size_t count)
{
	size_t i;
	int ret;
	char c;

	for (i = 0; i < count; i++) {
		if (get_user(c, buffer + i)) {
			line->length = 0;
			return -EFAULT;
		}
		if (!kpmc_ends_line(c)) {
			line->text[line->length++] = c;
			if (line->length <= KPMC_MAX_LINE)
				continue;
		}

		ret = kpmc_control_run(line, true);
		if (ret)
			return ret;
		if (fatal_signal_pending(current))
			return -EINTR;
		cond_resched();
	}

	/*
	 * A last line needs no newline. But a write of whole kilobytes is likely a
	 * full buffer of stdio or cat, which may end in the middle of a command.
	 * In that case the line waits for the next write.
	 */
	return count % SZ_1K ? kpmc_control_run(line, true) : 0;
}

static ssize_t kpmc_control_write(struct file *file, const char __user *buffer, size_t count,
				  loff_t *position)
{
	struct line *line = file->private_data;
	int ret;

	/* This makes the removal of the file wait for the commands. */
	ret = debugfs_file_get(file->f_path.dentry);
	if (ret)
		return ret;

	ret = mutex_lock_interruptible(&line->mutex);
	if (ret)
		goto put;
	ret = kpmc_control_feed(line, buffer, count);
	mutex_unlock(&line->mutex);
put:
	debugfs_file_put(file->f_path.dentry);
	return ret ? ret : count;
}

static int kpmc_control_open(struct inode *inode, struct file *file)
{
	struct line *line = kzalloc(sizeof(*line), GFP_KERNEL);

	if (!line)
		return -ENOMEM;
	mutex_init(&line->mutex);
	file->private_data = line;
	return nonseekable_open(inode, file);
}

/*
 * Empty a @line that no write can finish any more. If it holds a command, refuse
 * that: it may have been cut short, as "reset mydrv/rx*_slow" is to "reset mydrv/rx*".
 * The writer may never see the error, so it also goes to the kernel's log.
 */
static int kpmc_control_discard(struct line *line)
{
	struct kpmc_error error, quote;
	char *word, *rest;
	int ret;

	kpmc_fail(&quote, 0, "%.*s", (int)line->length, line->text);
	ret = kpmc_command_split(line->text, line->length, &word, &rest, &error);
	line->length = 0;
	if (!ret && !word)
		return 0;

	ret = kpmc_fail(&error, -EINVAL,
			"the last line may be cut short, and was not run; end it with a newline");
	kpmc_error_log_add(&error, &quote);
	pr_warn_ratelimited("%s: %s\n", error.text, quote.text);
	return ret;
}

/* Each close() calls this, and returns its result. Another descriptor may yet finish the line. */
static int kpmc_control_flush(struct file *file, fl_owner_t owner)
{
	return file_count(file) > 1 ? 0 : kpmc_control_discard(file->private_data);
}

/* A line is still here if two descriptors were closed at the same time. */
static int kpmc_control_release(struct inode *inode, struct file *file)
{
	kpmc_control_discard(file->private_data);
	kfree(file->private_data);
	return 0;
}

/* For debugfs_create_file_unsafe(), since debugfs's usual wrapper never calls ->flush(). */
const struct file_operations kpmc_control_fops = {
	.owner = THIS_MODULE,
	.open = kpmc_control_open,
	.write = kpmc_control_write,
	.flush = kpmc_control_flush,
	.release = kpmc_control_release,
};

/*
 * The kernel calls this with the lock of the module's parameters held, and all built-in
 * code shares one such lock. A command may read another parameter, so let go of it.
 */
static int kpmc_control_set(const char *text, const struct kernel_param *param)
{
	int ret;

	kernel_param_unlock(param->mod);
	mutex_lock(&parameter_mutex);
	ret = ready ? kpmc_control_run_string(text, false) : -EAGAIN;
	mutex_unlock(&parameter_mutex);
	kernel_param_lock(param->mod);
	return ret;
}

static const struct kernel_param_ops control_ops = { .set = kpmc_control_set };
kpmc_param_cb(control, &control_ops, 0200,
	      "Write one command here once loaded; it works under lockdown");

static void kpmc_control_set_ready(bool value)
{
	mutex_lock(&parameter_mutex);
	ready = value;
	mutex_unlock(&parameter_mutex);
}

int kpmc_control_init(void)
{
	kpmc_control_set_ready(true);
	return 0;
}

void kpmc_control_exit(void)
{
	kpmc_control_set_ready(false);
}
