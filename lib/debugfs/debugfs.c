// SPDX-License-Identifier: GPL-2.0
/*
 * The folder. Results are in files of mode 0444 and commands go to another,
 * because under lockdown a file with any write bit cannot even be read.
 */
#include <linux/debugfs.h>
#include <linux/fs.h>
#include <linux/ktime.h>
#include <linux/module.h>
#include <linux/utsname.h>
#include <linux/uuid.h>

#include "core/arch/arch.h"
#include "core/counters/cores.h"
#include "core/counters/counters.h"
#include "core/regions/registry.h"
#include "debugfs/debugfs.h"
#include "feature.h"

#define FORMAT 1

static void read_boot_id(char *id)
{
	struct file *file = filp_open("/proc/sys/kernel/random/boot_id", O_RDONLY, 0);
	ssize_t length = 0;
	loff_t position = 0;
	uuid_t random;

	/* The kernel's own is not exported. Where it cannot be read, one for each load serves. */
	if (!IS_ERR(file)) {
		length = kernel_read(file, id, UUID_STRING_LEN, &position);
		filp_close(file, NULL);
	}
	if (length != UUID_STRING_LEN || !uuid_is_valid(id)) {
		uuid_gen(&random);
		snprintf(id, UUID_STRING_LEN + 1, "%pU", &random);
	}
}

static const char *boot_id(void)
{
	static char id[UUID_STRING_LEN + 1];
	static DEFINE_MUTEX(id_mutex);

	mutex_lock(&id_mutex);
	if (!id[0])
		read_boot_id(id);
	mutex_unlock(&id_mutex);
	return id;
}

static void add_machine(struct kpmc_json *json)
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

static int show(struct seq_file *m)
{
	const struct kpmc_feature * const *feature;
	struct kpmc_json json = { .m = m };
	int ret = 0;

	kpmc_json_open(&json, NULL, '{');
	kpmc_json_u64(&json, "format", FORMAT);
	kpmc_json_string(&json, "boot_id", boot_id());

	mutex_lock(&kpmc_mutex);
	kpmc_json_u64(&json, "time_ns", ktime_get_ns());
	add_machine(&json);
	kpmc_for_each_feature(feature)
		if (!ret && (*feature)->snapshot)
			ret = (*feature)->snapshot(&json);
	mutex_unlock(&kpmc_mutex);

	kpmc_json_close(&json, '}');
	return ret;
}

const struct kpmc_feature kpmc_snapshot_feature = {
	.files = (const struct kpmc_file[]) { { "snapshot.json", show }, {} },
};

static struct dentry *root, *histograms;

static int kpmc_file_show(struct seq_file *m, void *unused)
{
	const struct kpmc_file *file = m->private;

	return file->show(m);
}
DEFINE_SHOW_ATTRIBUTE(kpmc_file);

/* Removing the file waits for its readers, so the row outlives them. */
static int kpmc_row_show(struct seq_file *m, void *unused)
{
	return kpmc_show_histograms(m, m->private);
}
DEFINE_SHOW_ATTRIBUTE(kpmc_row);

static void remove_if_empty(struct dentry *folder)
{
	if (simple_empty(folder))
		debugfs_remove(folder);
}

/* A row that gets no file is still in the table and the snapshot. */
static void add_row_file(struct kpmc_row *row)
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

	row->file = debugfs_create_file(slash + 1, 0444, folder, row, &kpmc_row_fops);
	remove_if_empty(folder);
	dput(folder);
}

static void remove_row_file(struct kpmc_row *row)
{
	struct dentry *folder;

	if (IS_ERR_OR_NULL(row->file))
		return;

	folder = dget_parent(row->file);
	debugfs_remove(row->file);
	remove_if_empty(folder);
	dput(folder);
}

static const struct kpmc_row_observer row_observer = {
	.added = add_row_file,
	.removed = remove_row_file,
};

int kpmc_debugfs_init(void)
{
	root = debugfs_create_dir(__is_defined(KPMC_EMBEDDED) ? "kpmc." KBUILD_MODNAME : "kpmc",
				  NULL);
	histograms = debugfs_create_dir("histograms", root);
	kpmc_registry_observe(&row_observer);
	return 0;
}

int kpmc_debugfs_add_files(void)
{
	const struct kpmc_feature * const *feature;
	const struct kpmc_file *file;

	debugfs_create_file("control", 0200, root, NULL, &kpmc_control_fops);
	kpmc_for_each_feature(feature)
		for (file = (*feature)->files; file && file->name; file++)
			debugfs_create_file(file->name, 0444, root, (void *)file, &kpmc_file_fops);
	return 0;
}

void kpmc_debugfs_exit(void)
{
	debugfs_remove(root);
}
