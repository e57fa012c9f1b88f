// SPDX-License-Identifier: GPL-2.0
/*
 * Telling each feature when a module that may have descriptors comes or goes.
 *
 * kpmc reads and writes structures that the module has laid out. So a module
 * also carries a mark of each layout that it was built with, and is refused if
 * one differs from kpmc's.
 */
#include <kpmc/kpmc.h>
#include <linux/module.h>
#include <linux/string.h>

#include "debugfs/feature.h"
#include "modules.h"

static void kpmc_module_going(const struct kpmc_module *module)
{
	const struct kpmc_feature * const *feature = kpmc_features;

	while (*feature)
		feature++;
	while (feature-- != kpmc_features)
		if ((*feature)->module_going)
			(*feature)->module_going(module);
}

#ifdef CONFIG_MODULES
static struct kpmc_module kpmc_module_of(struct module *module)
{
	return (struct kpmc_module) { module, module->name, module->kp, module->num_kp };
}
#endif

/* The module that kpmc's own code is in, or the kernel. */
static struct kpmc_module kpmc_module_host(void)
{
#ifdef MODULE
	return kpmc_module_of(THIS_MODULE);
#else
	return (struct kpmc_module) {
		.params = __start___param,
		.nr_params = __stop___param - __start___param,
	};
#endif
}

#if defined(CONFIG_MODULES) && !defined(KPMC_EMBEDDED)

static bool kpmc_layout_matches(const char *part, unsigned int layout)
{
	const struct kpmc_feature * const *feature;

	if (!strcmp(part, "core"))
		return layout == __KPMC_CORE_LAYOUT;
	kpmc_for_each_feature(feature)
		if ((*feature)->name && !strcmp(part, (*feature)->name))
			return layout == (*feature)->layout;
	/* The module cannot link to a feature that is left out. */
	return true;
}

static bool kpmc_module_matches(const struct kpmc_module *module)
{
	bool marked = false, described = false;
	unsigned int i;

	for (i = 0; i < module->nr_params; i++) {
		const struct kernel_param *param = &module->params[i];
		size_t prefix = str_has_prefix(param->name, __KPMC_LAYOUT_PREFIX);

		if (prefix && !kpmc_layout_matches(param->name + prefix, *(u32 *)param->arg))
			return false;
		marked |= prefix;
		described |= param->ops->set == kpmc_descriptor_set;
	}
	/* Descriptors without a mark are of a layout that nothing is known about. */
	return marked || !described;
}

static int kpmc_module_notify(struct notifier_block *notifier, unsigned long state, void *data)
{
	struct kpmc_module module = kpmc_module_of(data);

	if (state == MODULE_STATE_COMING) {
		if (!kpmc_module_matches(&module)) {
			pr_err("%s was built with the headers of another kpmc: rebuild it\n",
			       module.name);
			return notifier_from_errno(-ENOEXEC);
		}
		kpmc_features_call(module_coming, &module);
	} else if (state == MODULE_STATE_GOING) {
		kpmc_module_going(&module);
	}
	return NOTIFY_OK;
}

/*
 * The notifier for static keys has this priority too, and so runs first. KUnit's
 * runs later: on 6.1 it runs a module's suites as the module is coming.
 */
static struct notifier_block kpmc_module_notifier = {
	.notifier_call = kpmc_module_notify,
	.priority = 1,
};

static void kpmc_watch_modules(bool watch)
{
	if (watch)
		register_module_notifier(&kpmc_module_notifier);
	else
		unregister_module_notifier(&kpmc_module_notifier);
}

#else

/* A private copy serves its own module alone. */
static void kpmc_watch_modules(bool watch)
{
}

#endif

int kpmc_modules_init(void)
{
	struct kpmc_module host = kpmc_module_host();

	kpmc_features_call(module_coming, &host);
	kpmc_watch_modules(true);
	return 0;
}

/* A module with descriptors holds a reference to kpmc, so only the host's are left. */
void kpmc_modules_exit(void)
{
	struct kpmc_module host = kpmc_module_host();

	kpmc_watch_modules(false);
	kpmc_module_going(&host);
}
