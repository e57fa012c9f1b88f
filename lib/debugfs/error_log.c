// SPDX-License-Identifier: GPL-2.0
/*
 * write() can only return a number, so the words are kept here.
 */
#include <linux/ktime.h>
#include <linux/mutex.h>

#include "debugfs/error_log.h"
#include "feature.h"

#define ENTRIES 16

static struct entry {
	struct timespec64 time;
	struct kpmc_error cause;
	struct kpmc_error line;
} entries[ENTRIES];

static unsigned long nr_added;
static DEFINE_MUTEX(log_mutex);

void kpmc_error_log_add(const struct kpmc_error *cause, const struct kpmc_error *line)
{
	struct entry *entry;

	mutex_lock(&log_mutex);
	entry = &entries[nr_added++ % ENTRIES];
	ktime_get_ts64(&entry->time);
	entry->cause = *cause;
	entry->line = *line;
	mutex_unlock(&log_mutex);
}

static int show(struct seq_file *m)
{
	unsigned long n;

	mutex_lock(&log_mutex);
	for (n = nr_added > ENTRIES ? nr_added - ENTRIES : 0; n < nr_added; n++) {
		const struct entry *entry = &entries[n % ENTRIES];

		seq_printf(m, "[%5lld.%06ld] error: %s\n  command: %s\n", entry->time.tv_sec,
			   entry->time.tv_nsec / NSEC_PER_USEC, entry->cause.text,
			   entry->line.text);
	}
	mutex_unlock(&log_mutex);
	return 0;
}

const struct kpmc_feature kpmc_control_feature = {
	.files = (const struct kpmc_file[]) { { "error_log", show }, {} },
};
