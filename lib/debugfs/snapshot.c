// SPDX-License-Identifier: GPL-2.0
/*
 * snapshot.json: its head, and then what each feature adds. Keys may be added
 * within a format; none may go or change its meaning.
 */
#include <linux/fs.h>
#include <linux/ktime.h>
#include <linux/utsname.h>
#include <linux/uuid.h>

#include "core/arch/arch.h"
#include "core/counters/cores.h"
#include "core/counters/counters.h"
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
