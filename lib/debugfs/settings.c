// SPDX-License-Identifier: GPL-2.0
/*
 * The core's commands. Each describes a change, and applies it to every match or to none.
 */
#include <linux/slab.h>

#include "core/arch/arch.h"
#include "core/param.h"
#include "core/region/change.h"
#include "debugfs/feature.h"
#include "debugfs/session.h"
#include "debugfs/settings.h"

#define DEFAULT_EVENTS "cycles,instructions"

static char *events;
kpmc_param(events, charp, 0444,
	   "The first event list (default cycles,instructions, or time without a PMU)");

static struct kpmc_error fallback;

/* The list before a session changed it, or NULL. The mutex is taken before kpmc_lock(). */
static char *events_before;
static DEFINE_MUTEX(events_mutex);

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

static int kpmc_run_events(char **argv, unsigned int owner, struct kpmc_error *error)
{
	char *before;
	int ret;

	mutex_lock(&events_mutex);
	mutex_lock(&kpmc_mutex);
	before = kstrdup(kpmc_counters_events()->text, GFP_KERNEL);
	mutex_unlock(&kpmc_mutex);

	if (before)
		ret = kpmc_settings_set_events(argv[0], false, error);
	else
		ret = kpmc_fail(error, -ENOMEM, "no memory for the event list (-ENOMEM)");
	if (!ret && owner == KPMC_BY_HAND) {
		kfree(events_before);
		events_before = NULL;
	} else if (!ret && !events_before) {
		swap(events_before, before);
	}
	mutex_unlock(&events_mutex);
	kfree(before);
	return ret;
}

/* Every session relies on the event list, so it is restored after the last. */
static void kpmc_settings_restore_events(void)
{
	struct kpmc_error error;
	bool is_last;

	mutex_lock(&events_mutex);
	mutex_lock(&kpmc_mutex);
	is_last = !kpmc_session_owners();
	mutex_unlock(&kpmc_mutex);

	if (is_last && events_before) {
		if (kpmc_settings_set_events(events_before, false, &error))
			pr_notice("cannot restore the event list: %s\n", error.text);
		kfree(events_before);
		events_before = NULL;
	}
	mutex_unlock(&events_mutex);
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

/* Copy one @setting. @enabled is kept beside the options. */
static void kpmc_setting_copy(enum kpmc_setting setting, struct kpmc_options *to, bool *to_enabled,
			      const struct kpmc_options *from, bool enabled)
{
	if (setting == KPMC_SETTING_ENABLED)
		*to_enabled = enabled;
	else if (setting == KPMC_SETTING_SAMPLE)
		to->sample = from->sample;
	else if (setting == KPMC_SETTING_CLEAN)
		to->clean = from->clean;
	else if (setting == KPMC_SETTING_FOLLOW)
		to->follow = from->follow;
	else
		to->tail = from->tail;
}

/* Give a @setting of each region that matches @glob this @value. */
static int kpmc_settings_change(const char *glob, enum kpmc_setting setting, u64 value,
				unsigned int owner, struct kpmc_error *error)
{
	const struct kpmc_options wanted = {
		.sample = value, .clean = value, .follow = value, .tail = value,
	};
	bool needs_spans = setting == KPMC_SETTING_CLEAN || setting == KPMC_SETTING_FOLLOW;
	struct kpmc_region *region;
	DEFINE_KPMC_CHANGE(change);
	int ret;

	change.populate = setting == KPMC_SETTING_ENABLED && value;
	change.what = glob;

	kpmc_change_lock(change.populate);
	ret = kpmc_change_add_matches(&change, glob, error);
	if (ret) {
		kpmc_change_unlock();
		return owner == KPMC_BY_HAND ? ret : 0;
	}

	list_for_each_entry(region, &change.regions, batch) {
		if (kpmc_region_own(region, owner, setting))
			kpmc_setting_copy(setting, &region->before, &region->was_enabled,
					  &region->options, region->enabled);
		/* A latency includes interrupts and sleeps by its nature. */
		if (!needs_spans || !kpmc_region_is_latency(region))
			kpmc_setting_copy(setting, &region->next.options, &region->next.enabled,
					  &wanted, value);
	}
	ret = kpmc_change_apply(&change, error);
	if (!ret && owner == KPMC_BY_HAND)
		list_for_each_entry(region, &change.regions, batch)
			kpmc_region_disown(region, setting);
	kpmc_change_unlock();
	return ret;
}

static void kpmc_settings_session_closed(unsigned int owner)
{
	enum kpmc_setting setting;
	struct kpmc_region *region;
	DEFINE_KPMC_CHANGE(change);

	/* A session only ever enables, so this enables nothing and cannot fail. */
	kpmc_change_lock(false);
	kpmc_for_each_region(region) {
		if (region->holders || !region->owned)
			continue;
		kpmc_change_add(&change, region);
		for (setting = 0; setting <= KPMC_SETTING_TAIL; setting++) {
			if (kpmc_region_must_restore(region, setting))
				kpmc_setting_copy(setting, &region->next.options,
						  &region->next.enabled, &region->before,
						  region->was_enabled);
			kpmc_region_disown(region, setting);
		}
	}
	if (!list_empty(&change.regions))
		kpmc_change_apply(&change, NULL);
	kpmc_change_unlock();
	kpmc_settings_restore_events();
}

static int kpmc_run_enable(char **argv, unsigned int owner, struct kpmc_error *error)
{
	return kpmc_settings_change(argv[0], KPMC_SETTING_ENABLED, true, owner, error);
}

static int kpmc_run_disable(char **argv, struct kpmc_error *error)
{
	return kpmc_settings_change(argv[0], KPMC_SETTING_ENABLED, false, KPMC_BY_HAND, error);
}

static int kpmc_run_reset(char **argv, struct kpmc_error *error)
{
	DEFINE_KPMC_CHANGE(change);
	int ret;

	change.reset = true;
	kpmc_change_lock(false);
	ret = kpmc_change_add_matches(&change, argv[0], error);
	if (!ret)
		ret = kpmc_change_apply(&change, error);
	kpmc_change_unlock();
	return ret;
}

static int kpmc_run_sample(char **argv, unsigned int owner, struct kpmc_error *error)
{
	u64 sample;

	if (kpmc_parse_number(argv[1], "the sample period N", 1, KPMC_MAX_SAMPLE, &sample, error))
		return -EINVAL;
	return kpmc_settings_change(argv[0], KPMC_SETTING_SAMPLE, sample, owner, error);
}

static int kpmc_run_clean(char **argv, unsigned int owner, struct kpmc_error *error)
{
	bool on;

	if (kpmc_parse_switch(argv[1], &on, error))
		return -EINVAL;
	return kpmc_settings_change(argv[0], KPMC_SETTING_CLEAN, on, owner, error);
}

static int kpmc_run_follow(char **argv, unsigned int owner, struct kpmc_error *error)
{
	bool on;

	if (kpmc_parse_switch(argv[1], &on, error))
		return -EINVAL;
	if (on && !IS_ENABLED(CONFIG_TRACEPOINTS))
		return kpmc_fail(error, -EOPNOTSUPP, "follow needs a kernel with tracepoints");
	return kpmc_settings_change(argv[0], KPMC_SETTING_FOLLOW, on, owner, error);
}

static int kpmc_run_tail(char **argv, unsigned int owner, struct kpmc_error *error)
{
	u64 threshold = 0;

	if (strcasecmp(argv[1], "off") &&
	    kpmc_parse_number(argv[1], "the threshold", 1, S64_MAX, &threshold, error))
		return -EINVAL;
	return kpmc_settings_change(argv[0], KPMC_SETTING_TAIL, threshold, owner, error);
}

const struct kpmc_feature kpmc_settings_feature = {
	.commands = (const struct kpmc_command[]) {
		{ "events", "LIST", 1, 1, .takes_rest = true, .run_as = kpmc_run_events },
		{ "read", "serialized|relaxed|perf", 1, 1, .run = kpmc_run_read },
		{ "enable", "GLOB", 1, 1, .run_as = kpmc_run_enable },
		{ "disable", "GLOB", 1, 1, .run = kpmc_run_disable },
		{ "reset", "GLOB", 1, 1, .run = kpmc_run_reset },
		{ "sample", "GLOB N", 2, 2, .run_as = kpmc_run_sample },
		{ "clean", "GLOB on|off", 2, 2, .run_as = kpmc_run_clean },
		{ "follow", "GLOB on|off", 2, 2, .run_as = kpmc_run_follow },
		{ "tail", "GLOB THRESHOLD|off", 2, 2, .run_as = kpmc_run_tail },
		{}
	},
	.session_closed = kpmc_settings_session_closed,
};
