/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_ERROR_H
#define _KPMC_ERROR_H

#include <linux/compiler.h>

/* Why something was refused, in words for the user. */
struct kpmc_error {
	char text[256];
};

/* Describe a failure in @error, and return @code. */
__printf(3, 4) int kpmc_fail(struct kpmc_error *error, int code, const char *format, ...);

#endif
