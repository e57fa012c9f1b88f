/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_ATTACH_KALLSYMS_H
#define _KPMC_ATTACH_KALLSYMS_H

#include <linux/types.h>

/* The module name that means the kernel itself. */
#define KPMC_VMLINUX		"vmlinux"

/* A line of /proc/kallsyms. */
struct kpmc_line {
	unsigned int number;
	const char *address;		/* in hex; all zeros if addresses are hidden */
	bool is_code;
	char *name;
	const char *module;
};

/* Call @visit for each line, until that fails. */
int kpmc_kallsyms_walk(int (*visit)(struct kpmc_line *line, void *data), void *data);

#endif
