// SPDX-License-Identifier: GPL-2.0
/*
 * The commands "attach", "detach" and "callees", which measure functions without a rebuild.
 *
 *	pattern.c, symbol.c	find the functions that a command means
 *	learn.c, callees.c	find those that a function calls
 *	unsafe.c, dry_run.c	refuse those that a probe would do harm on
 *	attach.c		takes the others through the steps below
 *	register.c, probe.c	put a kprobe on each, which measures its calls
 *	call.c			hooks the returns of those calls
 *	ftrace.c		keeps ftrace switched on while a probe uses it
 *	reference.c		has probes on empty functions, to calibrate with
 *	rows.c, paths.c		give each the region probe/FUNCTION, and its place in the tree
 *
 * Without CONFIG_KRETPROBES only this file is built, and it refuses the commands.
 */
#include <linux/security.h>
#include <linux/slab.h>
#include <linux/util_macros.h>

#include "attach/attach.h"
#include "attach/callees.h"
#include "attach/paths_json.h"
#include "attach/rows.h"
#include "core/lock.h"
#include "core/param.h"
#include "debugfs/feature.h"

/* The symbols that the last attach with a glob has refused. Under kpmc_mutex. */
static LIST_HEAD(skipped);

static int kpmc_attach_show_skipped(struct kpmc_text *text)
{
	const struct kpmc_symbol *symbol;

	list_for_each_entry(symbol, &skipped, node)
		if (symbol->refusal)
			kpmc_text_printf(text, "%s:%s\t%s\n", symbol->module,
					 kpmc_symbol_name(symbol), symbol->cause.text);
	return 0;
}

static bool kpmc_attach_has_glob(const struct kpmc_patterns *patterns)
{
	const struct kpmc_pattern *pattern;

	kpmc_for_each_pattern(pattern, patterns)
		if (pattern->is_glob)
			return true;
	return false;
}

static int kpmc_attach_patterns(struct kpmc_patterns *patterns, unsigned int owner,
				struct kpmc_error *error)
{
	const char *first = patterns->pattern->function;
	LIST_HEAD(symbols);
	int ret;

	if (security_locked_down(LOCKDOWN_KPROBES))
		return kpmc_fail(error, -EPERM, "%.128s: the kernel is locked down against kprobes",
				 first);

	ret = kpmc_symbols_find(patterns, &symbols, kpmc_attach_limit(), error);
	if (ret == -E2BIG)
		ret = kpmc_fail(error, -ENOSPC,
				"more functions match than memory has room for; use a narrower glob, or raise %s",
				KPMC_PARAM_PREFIX "memory_limit_mb");
	if (!ret)
		ret = kpmc_attach(&symbols, NULL, owner, error);
	if (!ret)
		ret = kpmc_fail(error, -EINVAL, "no match can be attached: %.200s",
				list_first_entry(&symbols, struct kpmc_symbol, node)->cause.text);

	if (kpmc_attach_has_glob(patterns)) {
		mutex_lock(&kpmc_mutex);
		kpmc_symbols_free(&skipped);
		list_splice_init(&symbols, &skipped);
		mutex_unlock(&kpmc_mutex);
	}
	kpmc_symbols_free(&symbols);
	return min(ret, 0);
}

/* Mark the patterns that match the function of @leader, by its own name or by its row's. */
static bool kpmc_attach_matches(struct kpmc_patterns *patterns,
				const struct kpmc_attachment *leader)
{
	const struct kpmc_symbol *symbol = leader->symbol;
	struct kpmc_pattern *pattern;
	bool any = false;

	kpmc_for_each_pattern(pattern, patterns) {
		if (!kpmc_pattern_matches(pattern, symbol->module, symbol->function) &&
		    !kpmc_pattern_matches(pattern, symbol->module, kpmc_attachment_name(leader)))
			continue;
		pattern->matched = true;
		any = true;
	}
	return any;
}

/* Fails, and detaches nothing, if one of @patterns matches nothing. */
static int kpmc_attach_detach_patterns(struct kpmc_patterns *patterns, struct kpmc_error *error)
{
	struct kpmc_pattern *pattern;
	struct kpmc_attachment *a;

	kpmc_for_each_attachment(a)
		WRITE_ONCE(a->leaving, a->leader == a && kpmc_attach_matches(patterns, a));

	kpmc_for_each_pattern(pattern, patterns) {
		if (pattern->matched)
			continue;
		kpmc_for_each_attachment(a)
			WRITE_ONCE(a->leaving, false);
		return kpmc_pattern_fail(pattern, pattern->is_glob ?
					 "matches nothing that is attached" : "is not attached",
					 error);
	}
	kpmc_callees_follow_root();
	kpmc_detach();
	return 0;
}

/* Detach from the functions of @module, or from all if that is NULL. */
static void kpmc_attach_detach_module(const char *module)
{
	struct kpmc_attachment *a;

	mutex_lock(&kpmc_attach_mutex);
	kpmc_for_each_attachment(a)
		WRITE_ONCE(a->leaving, !module || !strcmp(a->symbol->module, module));
	kpmc_callees_follow_root();
	kpmc_detach();
	mutex_unlock(&kpmc_attach_mutex);
}

static int kpmc_attach_unsupported(const char *words, struct kpmc_error *error)
{
	return kpmc_fail(error, -EOPNOTSUPP, "%.128s: this kernel has no CONFIG_KRETPROBES", words);
}

static int kpmc_attach_run(char *words, bool attach, unsigned int owner, struct kpmc_error *error)
{
	struct kpmc_patterns *patterns;
	int ret;

	if (!IS_ENABLED(CONFIG_KRETPROBES))
		return kpmc_attach_unsupported(words, error);

	patterns = kpmc_patterns_parse(words, error);
	if (IS_ERR(patterns))
		return PTR_ERR(patterns);

	mutex_lock(&kpmc_attach_mutex);
	if (attach)
		ret = kpmc_attach_patterns(patterns, owner, error);
	else
		ret = kpmc_attach_detach_patterns(patterns, error);
	mutex_unlock(&kpmc_attach_mutex);
	kvfree(patterns);
	return ret;
}

static int kpmc_attach_command(char **argv, unsigned int owner, struct kpmc_error *error)
{
	return kpmc_attach_run(argv[0], true, owner, error);
}

static int kpmc_attach_detach_command(char **argv, struct kpmc_error *error)
{
	return kpmc_attach_run(argv[0], false, KPMC_BY_HAND, error);
}

static int kpmc_attach_callees_command(char **argv, unsigned int owner, struct kpmc_error *error)
{
	int ret;

	if (!IS_ENABLED(CONFIG_KRETPROBES))
		return kpmc_attach_unsupported("callees", error);

	mutex_lock(&kpmc_attach_mutex);
	ret = kpmc_callees_command(argv, owner, error);
	mutex_unlock(&kpmc_attach_mutex);
	return ret;
}

static int kpmc_attach_ignore_command(char **argv, unsigned int owner, struct kpmc_error *error)
{
	if (owner == KPMC_BY_HAND)
		return kpmc_fail(error, -EINVAL, "only a session can ignore its process");
	if (!IS_ENABLED(CONFIG_KRETPROBES))
		return 0;

	mutex_lock(&kpmc_attach_mutex);
	kpmc_pool_ignore(owner, current->tgid);
	mutex_unlock(&kpmc_attach_mutex);
	return 0;
}

static void kpmc_attach_session_closed(unsigned int owner)
{
	struct kpmc_attachment *a;

	mutex_lock(&kpmc_attach_mutex);
	mutex_lock(&kpmc_mutex);
	kpmc_for_each_attachment(a)
		if (a->leader == a)
			a->leaving = kpmc_region_must_restore(a->function.descriptor.region,
							      KPMC_SETTING_ATTACHED);
	mutex_unlock(&kpmc_mutex);
	kpmc_callees_session_closed(owner);
	kpmc_callees_follow_root();
	kpmc_detach();
	kpmc_pool_ignore(owner, 0);
	mutex_unlock(&kpmc_attach_mutex);
}

static int kpmc_attach_snapshot(struct kpmc_json *json)
{
	kpmc_paths_json_tree(json);
	kpmc_callees_json(json, "callees");
	return 0;
}

/*
 * kpmc's module notifier runs before that of kprobes, while the module's code is
 * still in place. So this is an ordinary detach, and leaves kprobes nothing to kill.
 */
static void kpmc_attach_module_going(const struct kpmc_module *module)
{
	kpmc_attach_detach_module(module->name ?: KPMC_VMLINUX);
}

static void kpmc_attach_exit(void)
{
	kpmc_attach_detach_module(NULL);
	kpmc_callees_exit();
	kpmc_symbols_free(&skipped);
	kpmc_attach_rows_exit();
}

#define KPMC_ATTACH_USAGE "[MODULE:]GLOB..."

static const struct kpmc_command kpmc_attach_commands[] = {
	{ "attach", KPMC_ATTACH_USAGE, 1, 1, .takes_rest = true, .run_as = kpmc_attach_command },
	{ "detach", KPMC_ATTACH_USAGE, 1, 1, .takes_rest = true,
	  .run = kpmc_attach_detach_command },
	{ "callees", KPMC_CALLEES_USAGE, 1, 2, .run_as = kpmc_attach_callees_command },
	{ "ignore", "", 0, 0, .run_as = kpmc_attach_ignore_command },
	{}
};

static const struct kpmc_file kpmc_attach_files[] = {
	{ "skipped", kpmc_attach_show_skipped },
#ifdef CONFIG_KRETPROBES
	{ "callees.json", kpmc_callees_show },
#endif
	{}
};

#define IF_KRETPROBES(function) PTR_IF(IS_ENABLED(CONFIG_KRETPROBES), function)

const struct kpmc_feature kpmc_attach_feature = {
	.name = "attach",
	.init = IF_KRETPROBES(kpmc_attach_rows_init),
	.exit = IF_KRETPROBES(kpmc_attach_exit),
	.commands = kpmc_attach_commands,
	.files = kpmc_attach_files,
	.snapshot = IF_KRETPROBES(kpmc_attach_snapshot),
	.region_warning = IF_KRETPROBES(kpmc_attach_warning),
	.row_note = IF_KRETPROBES(kpmc_attach_row_note),
	.row_settings = IF_KRETPROBES(kpmc_attach_row_settings),
	.row_figures = IF_KRETPROBES(kpmc_attach_row_figures),
	.row_event = IF_KRETPROBES(kpmc_attach_row_event),
	.session_closed = IF_KRETPROBES(kpmc_attach_session_closed),
	.module_going = IF_KRETPROBES(kpmc_attach_module_going),
};
