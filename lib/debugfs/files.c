// SPDX-License-Identifier: GPL-2.0
/*
 * kpmc's folder in debugfs, how its files are read, and snapshot.json.
 *
 * A read from the start of a file writes the whole text, in one hold of
 * kpmc_mutex, into pages that belong to the open file. A seq_file iterator then
 * hands those out with no lock. So a reader sees one state of kpmc however
 * slowly it reads, and holds up nobody.
 *
 * Results are in files of mode 0444 and commands go to another, because under
 * lockdown a file with any write bit cannot even be read.
 */
#include <linux/debugfs.h>
#include <linux/fs.h>
#include <linux/ktime.h>
#include <linux/module.h>
#include <linux/seq_file.h>
#include <linux/utsname.h>
#include <linux/uuid.h>

#include "core/arch/arch.h"
#include "core/lock.h"
#include "core/pmu/cores.h"
#include "core/read_file.h"
#include "core/region/listener.h"
#include "debugfs/control.h"
#include "debugfs/feature.h"
#include "debugfs/files.h"
#include "debugfs/regions.h"
#include "debugfs/session.h"

/* Within a format keys may be added, but none may go or change its meaning. */
#define SNAPSHOT_FORMAT 1

static char boot_id[UUID_STRING_LEN + 1];	/* set once, under kpmc_mutex */

/* The kernel does not export its boot ID. If /proc does not have it, a random one serves. */
static void kpmc_find_boot_id(void)
{
	char id[sizeof(boot_id)] = "";
	uuid_t random;

	kpmc_read_file("/proc/sys/kernel/random/boot_id", id, UUID_STRING_LEN);
	if (!uuid_is_valid(id)) {
		uuid_gen(&random);
		snprintf(id, sizeof(id), "%pU", &random);
	}

	mutex_lock(&kpmc_mutex);
	if (!boot_id[0])
		strscpy(boot_id, id, sizeof(boot_id));
	mutex_unlock(&kpmc_mutex);
}

static void kpmc_snapshot_machine(struct kpmc_json *json)
{
	const struct kpmc_core_type *first = kpmc_cores_type(0);
	char model[64];

	kpmc_arch_model(first ? first->id : 0, model, sizeof(model));
	kpmc_json_open(json, "machine", '{');
	kpmc_json_string(json, "kernel", init_utsname()->release);
	kpmc_json_string(json, "arch", init_utsname()->machine);
	kpmc_json_string(json, "cpu", model);
	kpmc_json_u64(json, "cpus", num_online_cpus());
	kpmc_json_close(json, '}');
}

/* The snapshot, with the key of the session @owner unless that is KPMC_BY_HAND. */
static int kpmc_snapshot_write(struct kpmc_text *text, unsigned int owner)
{
	const struct kpmc_feature * const *feature;
	struct kpmc_json json = { .text = text };
	int ret = 0;

	kpmc_json_open(&json, NULL, '{');
	kpmc_json_u64(&json, "format", SNAPSHOT_FORMAT);
	kpmc_json_string(&json, "boot_id", boot_id);
	kpmc_json_u64(&json, "time_ns", ktime_get_ns());
	kpmc_snapshot_machine(&json);

	kpmc_json_open(&json, "features", '[');
	kpmc_for_each_feature(feature)
		if ((*feature)->name)
			kpmc_json_string(&json, NULL, (*feature)->name);
	kpmc_json_close(&json, ']');

	kpmc_for_each_feature(feature)
		if (!ret && (*feature)->snapshot)
			ret = (*feature)->snapshot(&json);
	if (!ret && owner != KPMC_BY_HAND)
		kpmc_session_json(&json, owner);
	kpmc_json_close(&json, '}');
	return ret;
}

static int kpmc_snapshot_show(struct kpmc_text *text)
{
	return kpmc_snapshot_write(text, KPMC_BY_HAND);
}

const struct kpmc_feature kpmc_snapshot_feature = {
	.files = (const struct kpmc_file[]) { { "snapshot.json", kpmc_snapshot_show }, {} },
};

/* An open file: one of a feature's, the histograms of a row, or a session. */
struct kpmc_reader {
	const struct kpmc_file *file;
	const struct kpmc_row *row;	/* debugfs lets no read in once the row's file is removed */
	unsigned int owner;
	struct kpmc_text text;
};

static int kpmc_reader_refresh(struct kpmc_reader *reader)
{
	struct kpmc_text *text = &reader->text;
	int ret;

	kpmc_text_clear(text);
	mutex_lock(&kpmc_mutex);
	if (reader->file)
		ret = reader->file->show(text);
	else if (reader->row)
		ret = kpmc_histograms_show(text, reader->row);
	else
		ret = kpmc_snapshot_write(text, reader->owner);
	mutex_unlock(&kpmc_mutex);

	if (!ret)
		ret = text->error;
	if (ret)
		kpmc_text_clear(text);
	return ret;
}

static void *kpmc_reader_start(struct seq_file *m, loff_t *index)
{
	struct kpmc_reader *reader = m->private;
	int ret = 0;

	/*
	 * seq_file also goes back to index 0 to seek within the text, which must
	 * stay as it is then. Only a reader that is at offset 0 gets a new one.
	 */
	if (!*index && !m->read_pos)
		ret = kpmc_reader_refresh(reader);
	return ret ? ERR_PTR(ret) : xa_load(&reader->text.chunks, *index);
}

static void *kpmc_reader_next(struct seq_file *m, void *chunk, loff_t *index)
{
	++*index;
	return kpmc_reader_start(m, index);
}

static void kpmc_reader_stop(struct seq_file *m, void *chunk)
{
}

static int kpmc_reader_show(struct seq_file *m, void *chunk)
{
	seq_puts(m, chunk);
	return 0;
}

static const struct seq_operations kpmc_reader_ops = {
	.start = kpmc_reader_start,
	.next = kpmc_reader_next,
	.stop = kpmc_reader_stop,
	.show = kpmc_reader_show,
};

static struct dentry *root, *histograms;

static int kpmc_reader_open(struct inode *inode, struct file *file)
{
	struct kpmc_reader *reader = __seq_open_private(file, &kpmc_reader_ops, sizeof(*reader));
	int owner;

	if (!reader)
		return -ENOMEM;
	if (file->f_path.dentry->d_parent != root) {
		reader->row = inode->i_private;
	} else if (inode->i_private) {
		reader->file = inode->i_private;
	} else {
		owner = kpmc_session_open();
		if (owner < 0) {
			seq_release_private(inode, file);
			return owner;
		}
		reader->owner = owner;
	}
	kpmc_text_init(&reader->text);
	if (!READ_ONCE(boot_id[0]))
		kpmc_find_boot_id();
	return 0;
}

/* seq_read() gives a page at most. Programs may count on one large read() for the whole file. */
static ssize_t kpmc_reader_read(struct file *file, char __user *buffer, size_t size,
				loff_t *position)
{
	ssize_t got, done = 0;

	do {
		got = seq_read(file, buffer + done, size - done, position);
		done += max_t(ssize_t, got, 0);
	} while (got > 0 && done < size);
	return done ? done : got;
}

static int kpmc_reader_release(struct inode *inode, struct file *file)
{
	struct seq_file *m = file->private_data;
	struct kpmc_reader *reader = m->private;

	if (reader->owner != KPMC_BY_HAND)
		kpmc_session_close(reader->owner);
	kpmc_text_clear(&reader->text);
	return seq_release_private(inode, file);
}

static const struct file_operations kpmc_reader_fops = {
	.owner = THIS_MODULE,
	.open = kpmc_reader_open,
	.read = kpmc_reader_read,
	.llseek = seq_lseek,
	.release = kpmc_reader_release,
};

static void kpmc_debugfs_remove_if_empty(struct dentry *folder)
{
	if (simple_empty(folder))
		debugfs_remove(folder);
}

/* A failure here is harmless: the row is still in the table and the snapshot. */
static void kpmc_debugfs_add_row(struct kpmc_row *row)
{
	const char *slash = strchr(row->name, '/');
	char module[MODULE_NAME_LEN];
	struct dentry *folder;

	snprintf(module, sizeof(module), "%.*s", (int)(slash - row->name), row->name);
	folder = debugfs_lookup(module, histograms);
	if (!folder) {
		debugfs_create_dir(module, histograms);
		folder = debugfs_lookup(module, histograms);
	}
	if (IS_ERR_OR_NULL(folder))
		return;

	row->file = debugfs_create_file(slash + 1, 0444, folder, row, &kpmc_reader_fops);
	kpmc_debugfs_remove_if_empty(folder);
	dput(folder);
}

static void kpmc_debugfs_remove_row(struct kpmc_row *row)
{
	struct dentry *folder;

	if (IS_ERR_OR_NULL(row->file))
		return;

	folder = dget_parent(row->file);
	debugfs_remove(row->file);
	kpmc_debugfs_remove_if_empty(folder);
	dput(folder);
}

static struct kpmc_listener listener = {
	.row_added = kpmc_debugfs_add_row,
	.row_removed = kpmc_debugfs_remove_row,
};

int kpmc_debugfs_init(void)
{
	root = debugfs_create_dir(__is_defined(KPMC_EMBEDDED) ? "kpmc." KBUILD_MODNAME : "kpmc",
				  NULL);
	histograms = debugfs_create_dir("histograms", root);
	kpmc_listener_add(&listener);
	return 0;
}

int kpmc_debugfs_add_files(void)
{
	const struct kpmc_feature * const *feature;
	const struct kpmc_file *file;

	debugfs_create_file_unsafe("control", 0200, root, NULL, &kpmc_control_fops);
	debugfs_create_file("session", 0400, root, NULL, &kpmc_reader_fops);
	kpmc_for_each_feature(feature)
		for (file = (*feature)->files; file && file->name; file++)
			debugfs_create_file(file->name, 0444, root, (void *)file,
					    &kpmc_reader_fops);
	return 0;
}

void kpmc_debugfs_exit(void)
{
	kpmc_listener_remove(&listener);
	debugfs_remove(root);
}
