// SPDX-License-Identifier: GPL-2.0
/*
 * The command and the file "slowest". What is kept by hand is in that file and in the snapshot.
 * A session gets each of its kept calls once, as news.
 */
#include <linux/slab.h>
#include <linux/sort.h>

#include "core/lock.h"
#include "core/region/keepers.h"
#include "core/region/listener.h"
#include "debugfs/feature.h"
#include "debugfs/session.h"
#include "debugfs/slow_call.h"

static int kpmc_slowest_command(char **argv, unsigned int owner, struct kpmc_error *error)
{
	u64 nr = 0;

	if (strcasecmp(argv[1], "off") &&
	    kpmc_parse_number(argv[1], "the number of calls", 1, KPMC_MAX_SLOWEST, &nr, error))
		return -EINVAL;
	return kpmc_keepers_set(argv[0], owner, nr, error);
}

/* The costliest first. The same call from both rankings comes twice in a row. */
static int kpmc_slowest_compare(const void *first, const void *second)
{
	const struct kpmc_slow_call *a = first, *b = second;

	if (a->net[0] != b->net[0])
		return a->net[0] < b->net[0] ? 1 : -1;
	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	return a->cpu - b->cpu;
}

/*
 * Copy the calls of @keeper, each once; for a session, only those that it has not had. Returns
 * them to be given to kvfree(), or NULL without memory.
 */
static struct kpmc_slow_call *kpmc_slowest_read(struct kpmc_keeper *keeper, unsigned int *nr)
{
	struct kpmc_slow_call *calls = kvmalloc_array(2 * keeper->capacity + 1, sizeof(*calls),
						      KPMC_GFP);
	unsigned int ranking, i, nr_read = 0;

	*nr = 0;
	if (!calls)
		return NULL;
	for (ranking = 0; ranking < KPMC_NR_RANKINGS; ranking++)
		for (i = 0; kpmc_keeper_read(keeper, ranking, i, &calls[nr_read]); i++)
			nr_read += keeper->owner == KPMC_BY_HAND || !calls[nr_read].is_reported;

	sort(calls, nr_read, sizeof(*calls), kpmc_slowest_compare, NULL);
	for (i = 0; i < nr_read; i++)
		if (!*nr || kpmc_slowest_compare(&calls[*nr - 1], &calls[i]))
			memmove(&calls[(*nr)++], &calls[i], sizeof(*calls));
	return calls;
}

static int kpmc_slowest_show(struct kpmc_text *text)
{
	const struct kpmc_region *region;
	struct kpmc_slow_call *calls;
	struct kpmc_keeper *keeper;
	const struct kpmc_row *row;
	unsigned int i, nr;

	kpmc_for_each_region(region) {
		kpmc_for_each_row(row, region) {
			keeper = kpmc_keepers_find(row, KPMC_BY_HAND);
			if (!keeper)
				continue;
			calls = kpmc_slowest_read(keeper, &nr);
			if (!calls)
				text->error = -ENOMEM;
			for (i = 0; i < nr; i++)
				kpmc_slow_call_show(text, row, &calls[i]);
			kvfree(calls);
		}
	}
	kpmc_slow_call_forget_names();
	return 0;
}

static void kpmc_slowest_json(struct kpmc_json *json, const struct kpmc_row *row)
{
	struct kpmc_keeper *keeper = kpmc_keepers_find(row, KPMC_BY_HAND);
	struct kpmc_slow_call *calls;
	unsigned int i, nr;

	if (!keeper)
		return;
	calls = kpmc_slowest_read(keeper, &nr);
	if (!calls)
		json->text->error = -ENOMEM;

	kpmc_json_open(json, "slowest", '[');
	for (i = 0; i < nr; i++) {
		kpmc_json_open(json, NULL, '{');
		kpmc_slow_call_json(json, row, &calls[i], false);
		kpmc_json_close(json, '}');
	}
	kpmc_json_close(json, ']');
	kvfree(calls);
}

/* This comes after the rows in a snapshot. */
static int kpmc_slowest_snapshot(struct kpmc_json *json)
{
	kpmc_slow_call_forget_names();
	return 0;
}

/* Tell the session that owns @keeper of the calls that it has not had yet. */
static void kpmc_slowest_tell(const struct kpmc_row *row, struct kpmc_keeper *keeper)
{
	struct kpmc_slow_call *calls;
	struct kpmc_text item;
	unsigned int i, nr;

	if (!keeper || keeper->owner == KPMC_BY_HAND || !READ_ONCE(keeper->has_news))
		return;
	calls = kpmc_slowest_read(keeper, &nr);

	kpmc_text_init(&item);
	for (i = 0; i < nr; i++) {
		struct kpmc_json json = { .text = &item };

		kpmc_json_open(&json, NULL, '{');
		kpmc_json_open(&json, "slow_call", '{');
		kpmc_json_string(&json, "row", row->name);
		kpmc_slow_call_json(&json, row, &calls[i], true);
		kpmc_json_close(&json, '}');
		kpmc_json_close(&json, '}');
		kpmc_session_tell(BIT(keeper->owner), &item);
		kpmc_text_clear(&item);
	}
	kvfree(calls);
}

/* Tell the sessions in the mask @owners of all their new calls. Needs kpmc_mutex. */
static void kpmc_slowest_tell_all(unsigned long owners)
{
	const struct kpmc_region *region;
	struct kpmc_keeper *keeper;
	const struct kpmc_row *row;

	if (!owners)
		return;
	kpmc_for_each_region(region)
		kpmc_for_each_row(row, region)
			for (keeper = row->keepers; keeper; keeper = keeper->next)
				if (owners & BIT(keeper->owner))
					kpmc_slowest_tell(row, keeper);
	kpmc_slow_call_forget_names();
}

static void kpmc_slowest_session_reading(unsigned int owner)
{
	kpmc_slowest_tell_all(BIT(owner));
}

static void kpmc_slowest_session_closed(unsigned int owner)
{
	kpmc_keepers_set(NULL, owner, 0, NULL);
}

/* Any kept call may name these rows as its parts, so all are told while the names exist. */
static void kpmc_slowest_rows_leaving(void)
{
	kpmc_slowest_tell_all(kpmc_session_owners());
}

static void kpmc_slowest_module_going(const struct kpmc_module *module)
{
	mutex_lock(&kpmc_mutex);
	kpmc_slowest_tell_all(kpmc_session_owners());
	kpmc_slow_call_forget_names();
	mutex_unlock(&kpmc_mutex);
	if (module->module)
		kpmc_keepers_forget_module(module->module);
}

static bool kpmc_slowest_warning(const struct kpmc_region *region, struct kpmc_error *warning)
{
	if (!kpmc_keepers_are_missing(region))
		return false;
	kpmc_fail(warning, 0, "keeps no slow calls, for want of memory");
	return true;
}

static void kpmc_slowest_row_freed(struct kpmc_row *row)
{
	kpmc_slow_call_forget_names();
}

static struct kpmc_listener listener = {
	.rows_leaving = kpmc_slowest_rows_leaving,
	.row_freed = kpmc_slowest_row_freed,
};

static int kpmc_slowest_init(void)
{
	kpmc_listener_add(&listener);
	return 0;
}

static void kpmc_slowest_exit(void)
{
	kpmc_listener_remove(&listener);
}

const struct kpmc_feature kpmc_slowest_feature = {
	.init = kpmc_slowest_init,
	.exit = kpmc_slowest_exit,
	.commands = (const struct kpmc_command[]) {
		{ "slowest", "GLOB N|off", 2, 2, .run_as = kpmc_slowest_command },
		{}
	},
	.files = (const struct kpmc_file[]) { { "slowest", kpmc_slowest_show }, {} },
	.snapshot = kpmc_slowest_snapshot,
	.region_warning = kpmc_slowest_warning,
	.row_settings = kpmc_slowest_json,
	.session_reading = kpmc_slowest_session_reading,
	.session_closed = kpmc_slowest_session_closed,
	.module_going = kpmc_slowest_module_going,
};
