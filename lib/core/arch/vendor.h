/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_ARCH_VENDOR_H
#define _KPMC_ARCH_VENDOR_H

enum kpmc_vendor {
	KPMC_VENDOR_OTHER,
	KPMC_VENDOR_INTEL,
	KPMC_VENDOR_AMD,
	KPMC_VENDOR_ARM,
};

#endif
