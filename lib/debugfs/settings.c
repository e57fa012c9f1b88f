// SPDX-License-Identifier: GPL-2.0
/*
 * The core's commands. Each describes a change, and applies it to every match or to none.
 */
#include <linux/slab.h>

#include "core/arch/arch.h"
#include "core/param.h"
#include "core/region/change.h"
#include "debugfs/feature.h"
#include "debugfs/settings.h"

#define DEFAULT_EVENTS "cycles,instructions"

static char *events;
kpmc_param(events, charp, 0444,
	   "The first event list (default cycles,instructions, or time without a PMU)");

static struct kpmc_error fallback;

/* With @assume, the list is taken without being tried. */
static int kpmc_settings_set_events(const char *text, bool assume, struct kpmc_error *error)
{
	struct kpmc_events *list = kmalloc(sizeof(*list), GFP_KERNEL);
	int ret;

	if (!list)
		return kpmc_fail(error, -ENOMEM, "no memory for the event list (-ENOMEM)");
	ret = kpmc_events_parse(list, text, kpmc_arch_vendor(), error);
	if (ret)
		goto free;

	kpmc_lock();
	if (assume) {
		kpmc_counters_assume(list);
	} else if (strcmp(list->text, kpmc_counters_events()->text)) {
		ret = kpmc_change_list(list, kpmc_counters_method(), error);
		if (!ret)
			fallback.text[0] = '\0';
	}
	kpmc_unlock();
free:
	kfree(list);
	return ret;
}

int kpmc_settings_init(void)
{
	bool chosen = events && *events;
	struct kpmc_error error, cause;
	int ret;

	ret = kpmc_settings_set_events(chosen ? events : DEFAULT_EVENTS, false, &error);
	if (ret == -EBUSY && !chosen) {
		/* Keep the default list on a full PMU: a counter may be free when it is used. */
		ret = kpmc_settings_set_events(DEFAULT_EVENTS, true, &error);
	} else if (ret && ret != -ENOMEM && !chosen) {
		cause = error;
		ret = kpmc_settings_set_events("time", false, &error);
		fallback = cause;
	}

	if (ret)
		pr_err("%s\n", error.text);
	else if (kpmc_settings_fallback())
		pr_notice("measuring time only: %s\n", fallback.text);
	return ret;
}

const char *kpmc_settings_fallback(void)
{
	return fallback.text[0] ? fallback.text : NULL;
}

static int kpmc_run_events(char **argv, struct kpmc_error *error)
{
	return kpmc_settings_set_events(argv[0], false, error);
}

static int kpmc_run_read(char **argv, struct kpmc_error *error)
{
	unsigned int method;
	int ret = 0;

	for (method = 0; method < KPMC_NR_METHODS; method++)
		if (!strcasecmp(argv[0], kpmc_method_names[method]))
			break;
	if (method == KPMC_NR_METHODS)
		return kpmc_fail(error, -EINVAL, "unknown read method '%.32s'; there are %s",
				 argv[0], "serialized, relaxed and perf");

	kpmc_lock();
	if (method != kpmc_counters_method())
		ret = kpmc_change_list(kpmc_counters_events(), method, error);
	kpmc_unlock();
	return ret;
}

enum kpmc_setting { ENABLED, RESET, SAMPLE, CLEAN, FOLLOW, TAIL };

/* Give a @setting of each region that matches @glob this @value. */
static int kpmc_settings_change(const char *glob, enum kpmc_setting setting, u64 value,
				struct kpmc_error *error)
{
	struct kpmc_region *region;
	DEFINE_KPMC_CHANGE(change);
	int ret;

	change.reset = setting == RESET;
	change.populate = setting == ENABLED && value;
	change.what = glob;

	kpmc_change_lock(change.populate);
	ret = kpmc_change_add_matches(&change, glob, error);
	if (ret)
		goto unlock;

	list_for_each_entry(region, &change.regions, batch) {
		struct kpmc_options *options = &region->next.options;
		/* A latency includes interrupts and sleeps by its nature. */
		bool has_spans = !kpmc_region_is_latency(region);

		if (setting == ENABLED)
			region->next.enabled = value;
		else if (setting == SAMPLE)
			options->sample = value;
		else if (setting == TAIL)
			options->tail = value;
		else if (setting == CLEAN && has_spans)
			options->clean = value;
		else if (setting == FOLLOW && has_spans)
			options->follow = value;
	}
	ret = kpmc_change_apply(&change, error);
unlock:
	kpmc_change_unlock();
	return ret;
}

static int kpmc_run_enable(char **argv, struct kpmc_error *error)
{
	return kpmc_settings_change(argv[0], ENABLED, true, error);
}

static int kpmc_run_disable(char **argv, struct kpmc_error *error)
{
	return kpmc_settings_change(argv[0], ENABLED, false, error);
}

static int kpmc_run_reset(char **argv, struct kpmc_error *error)
{
	return kpmc_settings_change(argv[0], RESET, true, error);
}

static int kpmc_run_sample(char **argv, struct kpmc_error *error)
{
	u64 sample;

	if (kpmc_parse_number(argv[1], "the sample period N", 1, KPMC_MAX_SAMPLE, &sample, error))
		return -EINVAL;
	return kpmc_settings_change(argv[0], SAMPLE, sample, error);
}

static int kpmc_run_clean(char **argv, struct kpmc_error *error)
{
	bool on;

	if (kpmc_parse_switch(argv[1], &on, error))
		return -EINVAL;
	return kpmc_settings_change(argv[0], CLEAN, on, error);
}

static int kpmc_run_follow(char **argv, struct kpmc_error *error)
{
	bool on;

	if (kpmc_parse_switch(argv[1], &on, error))
		return -EINVAL;
	if (on && !IS_ENABLED(CONFIG_TRACEPOINTS))
		return kpmc_fail(error, -EOPNOTSUPP, "follow needs a kernel with tracepoints");
	return kpmc_settings_change(argv[0], FOLLOW, on, error);
}

static int kpmc_run_tail(char **argv, struct kpmc_error *error)
{
	u64 threshold = 0;

	if (strcasecmp(argv[1], "off") &&
	    kpmc_parse_number(argv[1], "the threshold", 1, S64_MAX, &threshold, error))
		return -EINVAL;
	return kpmc_settings_change(argv[0], TAIL, threshold, error);
}

const struct kpmc_feature kpmc_settings_feature = {
	.commands = (const struct kpmc_command[]) {
		{ "events", "LIST", 1, 1, .takes_rest = true, .run = kpmc_run_events },
		{ "read", "serialized|relaxed|perf", 1, 1, .run = kpmc_run_read },
		{ "enable", "GLOB", 1, 1, .run = kpmc_run_enable },
		{ "disable", "GLOB", 1, 1, .run = kpmc_run_disable },
		{ "reset", "GLOB", 1, 1, .run = kpmc_run_reset },
		{ "sample", "GLOB N", 2, 2, .run = kpmc_run_sample },
		{ "clean", "GLOB on|off", 2, 2, .run = kpmc_run_clean },
		{ "follow", "GLOB on|off", 2, 2, .run = kpmc_run_follow },
		{ "tail", "GLOB THRESHOLD|off", 2, 2, .run = kpmc_run_tail },
		{}
	},
};
