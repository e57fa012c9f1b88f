/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The modules that use kpmc, and the descriptors that its macros put in them.
 */
#ifndef _KPMC_MODULE_H
#define _KPMC_MODULE_H

#include <linux/moduleparam.h>

/* A module, or the kernel's built-in code. */
struct kpmc_module {
	struct module *module;		/* NULL for the kernel */
	const char *name;		/* NULL for the kernel */
	const struct kernel_param *params;
	unsigned int nr_params;
};

/* The first descriptor with @ops among the parameters from *@index on, which is set to its own. */
void *kpmc_module_find(const struct kpmc_module *module, const struct kernel_param_ops *ops,
		       unsigned int *index);

#define kpmc_for_each_descriptor(descriptor, module, ops) \
	for (unsigned int __i = 0; ((descriptor) = kpmc_module_find(module, ops, &__i)); __i++)

/* The .set of a descriptor's operations. */
int kpmc_descriptor_set(const char *value, const struct kernel_param *param);

#endif
