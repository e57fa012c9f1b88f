// SPDX-License-Identifier: GPL-2.0
#include <linux/compiler.h>

/* calls.c has one of this name too. */
static __used void probed_twice(void)
{
}
