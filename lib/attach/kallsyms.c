// SPDX-License-Identifier: GPL-2.0
/*
 * Reading /proc/kallsyms. No exported function lists the kernel's symbols, or
 * tells whether a name has several.
 */
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/kallsyms.h>
#include <linux/magic.h>
#include <linux/sched/signal.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/uio.h>

#include "attach/kallsyms.h"
#include "core/compat.h"

/* Lines are "ADDRESS TYPE NAME", and for a module "\t[MODULE]" after that. */
#define TYPE_COLUMN	(2 * sizeof(void *) + 1)
#define NAME_COLUMN	(TYPE_COLUMN + 2)

struct walk {
	int (*visit)(struct kpmc_line *line, void *data);
	void *data;
	unsigned int nr_lines;
	size_t length;			/* of what @text holds */
	char text[7 * KSYM_NAME_LEN];
};

static int kpmc_kallsyms_visit(struct walk *walk, char *text, char *end)
{
	char *tab = memchr(text, '\t', end - text);
	struct kpmc_line line = {
		.number = walk->nr_lines++,
		.address = text,
		.is_code = strchr("tTwW", text[TYPE_COLUMN]),
		.name = text + NAME_COLUMN,
		.module = tab ? tab + 2 : KPMC_VMLINUX,
	};

	text[TYPE_COLUMN - 1] = '\0';
	*end = '\0';
	if (tab) {
		*tab = '\0';
		end[-1] = '\0';
	}
	return walk->visit(&line, walk->data);
}

/* Visit the whole lines, and keep the unfinished last one. */
static int kpmc_kallsyms_visit_lines(struct walk *walk)
{
	char *line = walk->text, *end = line + walk->length, *newline;
	int ret = 0;

	for (; !ret && (newline = memchr(line, '\n', end - line)); line = newline + 1)
		if (newline - line > NAME_COLUMN)
			ret = kpmc_kallsyms_visit(walk, line, newline);
	walk->length = end - line;
	memmove(walk->text, line, walk->length);
	return ret;
}

/* kernel_read() refuses a file that has no ->read_iter(), but this one is a seq_file. */
static int kpmc_kallsyms_read(struct walk *walk, struct file *file)
{
	struct seq_file *seq __maybe_unused = file->private_data;
	static struct lock_class_key key;
	struct iov_iter iter;
	struct kiocb kiocb;
	ssize_t length;
	int ret = 0;

	/* Nobody else has this open file. Keep lockdep from taking it for one of sysfs. */
	lockdep_set_class(&seq->lock, &key);
	init_sync_kiocb(&kiocb, file);
	while (!ret) {
		struct kvec room = { walk->text + walk->length, sizeof(walk->text) - walk->length };

		iov_iter_kvec(&iter, ITER_DEST, &room, 1, room.iov_len);
		length = seq_read_iter(&kiocb, &iter);
		if (length <= 0)
			return length;

		walk->length += length;
		ret = fatal_signal_pending(current) ? -EINTR : kpmc_kallsyms_visit_lines(walk);
		cond_resched();
	}
	return ret;
}

int kpmc_kallsyms_walk(int (*visit)(struct kpmc_line *line, void *data), void *data)
{
	struct file *file = filp_open("/proc/kallsyms", O_RDONLY | O_NONBLOCK, 0);
	struct walk *walk;
	int ret = -ENOENT;

	if (IS_ERR(file))
		return PTR_ERR(file);

	walk = kzalloc(sizeof(*walk), GFP_KERNEL);
	if (!walk) {
		ret = -ENOMEM;
	} else if (file_inode(file)->i_sb->s_magic == PROC_SUPER_MAGIC &&
		   !strcmp(file_dentry(file)->d_name.name, "kallsyms")) {
		/* It is not another file that a container has mounted over it. */
		walk->visit = visit;
		walk->data = data;
		ret = kpmc_kallsyms_read(walk, file);
	}
	kfree(walk);
	filp_close(file, NULL);
	return ret;
}
