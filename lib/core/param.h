/* SPDX-License-Identifier: GPL-2.0 */
/*
 * kpmc's module parameters. In a private copy they are the driver's, so their
 * names start with "kpmc_".
 */
#ifndef _KPMC_PARAM_H
#define _KPMC_PARAM_H

#include <linux/module.h>

#ifdef KPMC_EMBEDDED
#define KPMC_PARAM_NAME(name)	kpmc_##name
#define KPMC_PARAM_PREFIX	"kpmc_"
#else
#define KPMC_PARAM_NAME(name)	name
#define KPMC_PARAM_PREFIX	""
#endif

/* The step between expands the name, which the kernel's macros would take as it is written. */
#define __kpmc_param(name, variable, type, mode, about)	\
	module_param_named(name, variable, type, mode);	\
	MODULE_PARM_DESC(name, about)
#define kpmc_param(variable, type, mode, about) \
	__kpmc_param(KPMC_PARAM_NAME(variable), variable, type, mode, about)

#define __kpmc_param_cb(name, ops, mode, about)	\
	module_param_cb(name, ops, NULL, mode);	\
	MODULE_PARM_DESC(name, about)
#define kpmc_param_cb(name, ops, mode, about) \
	__kpmc_param_cb(KPMC_PARAM_NAME(name), ops, mode, about)

#endif
