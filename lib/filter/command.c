// SPDX-License-Identifier: GPL-2.0
/*
 * Filters as the user sees them: the command, a row's key in the snapshot, its note in
 * the table, and the warnings.
 */
#include <linux/slab.h>

#include "debugfs/feature.h"
#include "filter/filter.h"

#define USAGE "GLOB [pid LIST] [cpus LIST] [inside REGION], or GLOB off"

enum { PID, CPUS, INSIDE, NR_CONDITIONS };

/* Set each of @values to the word after its condition's, if that is there. */
static int kpmc_filter_split(char **argv, const char **values, struct kpmc_error *error)
{
	static const char * const words[NR_CONDITIONS] = { "pid", "cpus", "inside" };
	unsigned int i;

	if (!strcasecmp(argv[0], "off"))
		return argv[1] ? kpmc_fail(error, -EINVAL, "nothing can follow off") : 0;

	for (; *argv; argv += 2) {
		for (i = 0; i < NR_CONDITIONS && strcasecmp(*argv, words[i]); i++)
			;
		if (i == NR_CONDITIONS)
			return kpmc_fail(error, -EINVAL,
					 "unknown condition '%.32s'; usage: filter %s", *argv,
					 USAGE);
		if (!argv[1])
			return kpmc_fail(error, -EINVAL, "%s needs a value; usage: filter %s",
					 words[i], USAGE);
		if (values[i])
			return kpmc_fail(error, -EINVAL, "%s is given twice", words[i]);
		values[i] = argv[1];
	}
	return 0;
}

static int kpmc_filter_parse_cpus(struct kpmc_conditions *filter, const char *text,
				  struct kpmc_error *error)
{
	int ret;

	filter->cpus = kzalloc(cpumask_size(), GFP_KERNEL);
	if (!filter->cpus)
		return kpmc_fail(error, -ENOMEM, "no memory for a list of CPUs (-ENOMEM)");

	ret = bitmap_parselist(text, cpumask_bits(filter->cpus), nr_cpu_ids);
	if (ret == -ERANGE || (!ret && !cpumask_subset(filter->cpus, cpu_possible_mask)))
		return kpmc_fail(error, -EINVAL, "'%.64s' has a CPU that is not among %*pbl", text,
				 cpumask_pr_args(cpu_possible_mask));
	if (ret || cpumask_empty(filter->cpus))
		return kpmc_fail(error, -EINVAL, "'%.64s' is no list of CPUs, such as 0-3,8", text);
	return 0;
}

static int kpmc_filter_command(char **argv, unsigned int owner, struct kpmc_error *error)
{
	const char *values[NR_CONDITIONS] = {};
	struct kpmc_conditions filter = {};
	int ret;

	ret = kpmc_filter_split(argv + 1, values, error);
	if (!ret && values[CPUS])
		ret = kpmc_filter_parse_cpus(&filter, values[CPUS], error);
	if (!ret && values[PID]) {
		filter.processes = kpmc_processes_parse(values[PID], owner, error);
		ret = PTR_ERR_OR_ZERO(filter.processes);
	}
	if (!ret) {
		ret = kpmc_filter_set(argv[0], &filter, values[INSIDE], owner, error);
		kpmc_processes_put(filter.processes);
	}
	kpmc_processes_tidy();
	kfree(filter.cpus);
	return ret;
}

static void kpmc_filter_json(struct kpmc_json *json, const struct kpmc_row *row)
{
	const struct kpmc_conditions *filter = kpmc_filter_conditions(row->region);

	if (kpmc_conditions_are_empty(filter))
		return;

	kpmc_json_open(json, "filter", '{');
	kpmc_json_maybe(json, "pid", filter->processes,
			filter->processes ? filter->processes->first : 0);
	if (filter->processes && strpbrk(filter->processes->text, ",+"))
		kpmc_json_string(json, "pids", filter->processes->text);
	if (filter->cpus)
		kpmc_json_raw(json, "cpus", "\"%*pbl\"", cpumask_pr_args(filter->cpus));
	else
		kpmc_json_null(json, "cpus");
	kpmc_json_string(json, "inside", filter->inside ? filter->inside->name : NULL);
	kpmc_json_close(json, '}');
}

static void kpmc_filter_show(struct kpmc_text *text, const struct kpmc_row *row)
{
	const struct kpmc_conditions *filter = kpmc_filter_conditions(row->region);

	if (filter->processes)
		kpmc_text_printf(text, "  pid %s", filter->processes->text);
	if (filter->cpus)
		kpmc_text_printf(text, "  cpus %*pbl", cpumask_pr_args(filter->cpus));
	if (filter->inside)
		kpmc_text_printf(text, "  inside %s", filter->inside->name);
}

/* What is amiss with the region that a filter is inside, or NULL. */
static const char *kpmc_filter_outer_trouble(const struct kpmc_watch *watch)
{
	const struct kpmc_region *outer = kpmc_filter_watched(watch);
	bool abandoned = false, overflowed = false;
	unsigned int cpu;

	if (!outer)
		return "is gone";
	if (!outer->enabled)
		return "is disabled";
	if (kpmc_filter_watch(outer) != watch)
		return "came back, but could not be watched; set the filter again";

	for_each_possible_cpu(cpu) {
		abandoned |= READ_ONCE(per_cpu_ptr(watch->cpus, cpu)->abandoned);
		overflowed |= READ_ONCE(per_cpu_ptr(watch->cpus, cpu)->overflowed);
	}
	if (abandoned)
		return "has left a span without an end: later calls may have counted as inside it";
	return overflowed ? "had too many tasks asleep in it: some of their calls were left out" :
			    NULL;
}

static bool kpmc_filter_warning(const struct kpmc_region *region, struct kpmc_error *warning)
{
	const struct kpmc_conditions *filter = kpmc_filter_conditions(region);
	const char *trouble = filter->inside ? kpmc_filter_outer_trouble(filter->inside) : NULL;

	if (!region->enabled)
		return false;

	if (filter->processes && kpmc_processes_have_exited(filter->processes))
		kpmc_fail(warning, 0, "its filter's process %.64s has exited",
			  filter->processes->text);
	else if (filter->cpus && !cpumask_intersects(filter->cpus, cpu_online_mask))
		kpmc_fail(warning, 0, "its filter's CPUs are all offline: %*pbl",
			  cpumask_pr_args(filter->cpus));
	else if (trouble)
		kpmc_fail(warning, 0, "its filter's outer region %.128s %s", filter->inside->name,
			  trouble);
	else
		return false;
	return true;
}

const struct kpmc_feature kpmc_filter_feature = {
	.name = "filter",
	.init = kpmc_filter_init,
	.exit = kpmc_filter_exit,
	.commands = (const struct kpmc_command[]) {
		{ "filter", USAGE, 2, 1 + 2 * NR_CONDITIONS, .run_as = kpmc_filter_command },
		{}
	},
	.session_closed = kpmc_filter_session_closed,
	.region_warning = kpmc_filter_warning,
	.row_note = kpmc_filter_show,
	.row_settings = kpmc_filter_json,
};
