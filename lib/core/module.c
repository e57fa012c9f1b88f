// SPDX-License-Identifier: GPL-2.0
/*
 * A module cannot add a linker section without a linker script. So kpmc's macros
 * describe regions and the like in hidden module parameters, which this finds.
 */
#include <linux/errno.h>

#include "core/module.h"

void *kpmc_module_find(const struct kpmc_module *module, const struct kernel_param_ops *ops,
		       unsigned int *index)
{
	for (; *index < module->nr_params; ++*index)
		if (module->params[*index].ops == ops)
			return module->params[*index].arg;
	return NULL;
}

int kpmc_descriptor_set(const char *value, const struct kernel_param *param)
{
	return -EPERM;
}
