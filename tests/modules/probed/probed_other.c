// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>

/* The module "probed" has one of this name too. */
static __used void probed_shared(void)
{
}

MODULE_DESCRIPTION("kpmc test: a function with a namesake in another module");
MODULE_LICENSE("GPL");
