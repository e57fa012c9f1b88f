/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How a feature joins kpmc. The core's own commands and files come in the same
 * way. feature_list.c has the list.
 */
#ifndef _KPMC_DEBUGFS_FEATURE_H
#define _KPMC_DEBUGFS_FEATURE_H

#include "core/module.h"
#include "debugfs/command.h"
#include "debugfs/writers.h"

struct kpmc_region;
struct kpmc_row;
struct kpmc_tally;

/*
 * A read-only file in debugfs. @show writes all of it, under kpmc_mutex, once
 * for each time that the file is read from its start.
 */
struct kpmc_file {
	const char *name;
	int (*show)(struct kpmc_text *text);
};

/* Any member may be NULL. The arrays end with an empty entry. */
struct kpmc_feature {
	const char *name;		/* as in KPMC_FEATURES; NULL for a part of the core */
	/* Runs after the core has started, and before any command or file can be used. */
	int (*init)(void);
	void (*exit)(void);

	const struct kpmc_command *commands;
	const struct kpmc_file *files;
	/* Adds its keys to the snapshot. All features do so in one hold of kpmc_mutex. */
	int (*snapshot)(struct kpmc_json *json);
	/* Returns whether it has something to say of @region in the status. Under kpmc_mutex. */
	bool (*region_warning)(const struct kpmc_region *region, struct kpmc_error *warning);

	/*
	 * Under kpmc_mutex, these add to any row: a note at the end of its line in the table,
	 * and in the snapshot keys beside its settings, its figures and those of one event.
	 */
	void (*row_note)(struct kpmc_text *text, const struct kpmc_row *row);
	void (*row_settings)(struct kpmc_json *json, const struct kpmc_row *row);
	void (*row_figures)(struct kpmc_json *json, const struct kpmc_row *row,
			    const struct kpmc_tally *tally);
	void (*row_event)(struct kpmc_json *json, const struct kpmc_row *row,
			  const struct kpmc_tally *tally, unsigned int event);

	/* The session @owner is about to be given its news. Under kpmc_mutex. */
	void (*session_reading)(unsigned int owner);
	/* Undo what it has set. No lock is held that a command would take. */
	void (*session_closed)(unsigned int owner);

	/* What its public header passes to __KPMC_LAYOUT_MARK(). */
	unsigned int layout;
	/* Before a module's init, and after its exit or a failed init. No lock is held. */
	void (*module_coming)(const struct kpmc_module *module);
	void (*module_going)(const struct kpmc_module *module);
};

/* The features of this build, ending with NULL. main.c sets this first of all. */
extern const struct kpmc_feature * const *kpmc_features;

#define kpmc_for_each_feature(feature) for ((feature) = kpmc_features; *(feature); (feature)++)

/* Call @function of each feature that has it. */
#define kpmc_features_call(function, ...) do {			\
	const struct kpmc_feature * const *__feature;		\
								\
	kpmc_for_each_feature(__feature)			\
		if ((**__feature).function)			\
			(**__feature).function(__VA_ARGS__);	\
} while (0)

/* The name of the feature that has the command @word, if this build leaves it out. */
const char *kpmc_feature_left_out(const char *word);

extern const struct kpmc_feature kpmc_settings_feature;
extern const struct kpmc_feature kpmc_status_feature;
extern const struct kpmc_feature kpmc_regions_feature;
extern const struct kpmc_feature kpmc_slowest_feature;
extern const struct kpmc_feature kpmc_session_feature;
extern const struct kpmc_feature kpmc_control_feature;
extern const struct kpmc_feature kpmc_snapshot_feature;

extern const struct kpmc_feature kpmc_counter_feature;
extern const struct kpmc_feature kpmc_tasks_feature;
extern const struct kpmc_feature kpmc_guest_feature;
extern const struct kpmc_feature kpmc_filter_feature;
extern const struct kpmc_feature kpmc_attach_feature;
extern const struct kpmc_feature kpmc_bench_feature;
extern const struct kpmc_feature kpmc_selftest_feature;

#endif
