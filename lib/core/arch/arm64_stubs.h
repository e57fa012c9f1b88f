/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_ARCH_ARM64_STUBS_H
#define _KPMC_ARCH_ARM64_STUBS_H

#ifdef CONFIG_ARM64_BTI_KERNEL
#define KPMC_STUB_LANDING	hint 36		/* bti j */
#define KPMC_STUB_SIZE		16
#else
#define KPMC_STUB_LANDING
#define KPMC_STUB_SIZE		8
#endif

#ifndef __ASSEMBLY__
extern const char kpmc_arm64_stubs[][KPMC_ARCH_MAX_READS][KPMC_STUB_SIZE];
#endif

#endif
