// SPDX-License-Identifier: GPL-2.0
/*
 * The commands "attach" and "detach", which measure functions without a rebuild.
 *
 *	pattern.c, symbol.c	find the functions that a command means
 *	unsafe.c, dry_run.c	refuse those that a probe would do harm on
 *	attach.c		takes the others through the steps below
 *	register.c, probe.c	put a kretprobe on each, which measures its calls
 *	ftrace.c		keeps ftrace switched on while a probe uses it
 *	reference.c		has probes on empty functions, to calibrate with
 *	rows.c, tree.c		give each the region probe/FUNCTION, and its callers
 *
 * Without CONFIG_KRETPROBES only this file is built, and it refuses both commands.
 */
#include <linux/security.h>
#include <linux/slab.h>
#include <linux/util_macros.h>

#include "attach/attach.h"
#include "attach/rows.h"
#include "core/lock.h"
#include "debugfs/feature.h"

/*
 * Guards the attachments and the reference probes. It is taken before the locks of
 * kprobes and of the registry. kpmc_mutex cannot serve: both take locks that come
 * before that one.
 */
static DEFINE_MUTEX(attach_mutex);

/* The symbols that the last attach with a glob has refused. Under kpmc_mutex. */
static LIST_HEAD(skipped);

static int kpmc_attach_show_skipped(struct kpmc_text *text)
{
	const struct kpmc_symbol *symbol;

	list_for_each_entry(symbol, &skipped, node)
		if (symbol->refusal)
			kpmc_text_printf(text, "%s:%s\t%s\n", symbol->module, symbol->function,
					 symbol->cause.text);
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

static int kpmc_attach_patterns(struct kpmc_patterns *patterns, struct kpmc_error *error)
{
	const char *first = patterns->pattern->function;
	LIST_HEAD(symbols);
	int ret;

	if (security_locked_down(LOCKDOWN_KPROBES))
		return kpmc_fail(error, -EPERM, "%.128s: the kernel is locked down against kprobes",
				 first);

	ret = kpmc_symbols_find(patterns, &symbols, error);
	if (!ret)
		ret = kpmc_attach(&symbols, error);
	if (kpmc_attach_has_glob(patterns)) {
		mutex_lock(&kpmc_mutex);
		kpmc_symbols_free(&skipped);
		list_splice_init(&symbols, &skipped);
		mutex_unlock(&kpmc_mutex);
	}
	kpmc_symbols_free(&symbols);
	return ret;
}

static int kpmc_attach_run(char *words, bool attach, struct kpmc_error *error)
{
	struct kpmc_patterns *patterns;
	int ret;

	if (!IS_ENABLED(CONFIG_KRETPROBES))
		return kpmc_fail(error, -EOPNOTSUPP, "%.128s: this kernel has no CONFIG_KRETPROBES",
				 words);

	patterns = kpmc_patterns_parse(words, error);
	if (IS_ERR(patterns))
		return PTR_ERR(patterns);

	mutex_lock(&attach_mutex);
	ret = attach ? kpmc_attach_patterns(patterns, error) : kpmc_detach(patterns, error);
	mutex_unlock(&attach_mutex);
	kvfree(patterns);
	return ret;
}

static int kpmc_attach_command(char **argv, struct kpmc_error *error)
{
	return kpmc_attach_run(argv[0], true, error);
}

static int kpmc_attach_detach_command(char **argv, struct kpmc_error *error)
{
	return kpmc_attach_run(argv[0], false, error);
}

/*
 * kpmc's module notifier runs before that of kprobes, while the module's code is
 * still in place. So this is an ordinary detach, and leaves kprobes nothing to kill.
 */
static void kpmc_attach_module_going(const struct kpmc_module *module)
{
	mutex_lock(&attach_mutex);
	kpmc_detach_module(module->name ?: KPMC_VMLINUX);
	mutex_unlock(&attach_mutex);
}

static void kpmc_attach_exit(void)
{
	mutex_lock(&attach_mutex);
	kpmc_detach_module(NULL);
	mutex_unlock(&attach_mutex);
	kpmc_symbols_free(&skipped);
	kpmc_attach_rows_exit();
}

#define KPMC_ATTACH_USAGE "[MODULE:]GLOB..."

static const struct kpmc_command kpmc_attach_commands[] = {
	{ "attach", KPMC_ATTACH_USAGE, 1, 1, .takes_rest = true, .run = kpmc_attach_command },
	{ "detach", KPMC_ATTACH_USAGE, 1, 1, .takes_rest = true,
	  .run = kpmc_attach_detach_command },
	{}
};

static const struct kpmc_file kpmc_attach_files[] = {
	{ "skipped", kpmc_attach_show_skipped },
	{}
};

#define IF_KRETPROBES(function) PTR_IF(IS_ENABLED(CONFIG_KRETPROBES), function)

const struct kpmc_feature kpmc_attach_feature = {
	.name = "attach",
	.init = IF_KRETPROBES(kpmc_attach_rows_init),
	.exit = IF_KRETPROBES(kpmc_attach_exit),
	.commands = kpmc_attach_commands,
	.files = kpmc_attach_files,
	.region_warning = IF_KRETPROBES(kpmc_attach_warning),
	.row_figures = IF_KRETPROBES(kpmc_attach_row_figures),
	.row_event = IF_KRETPROBES(kpmc_attach_row_event),
	.module_going = IF_KRETPROBES(kpmc_attach_module_going),
};
