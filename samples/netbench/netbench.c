// SPDX-License-Identifier: GPL-2.0
/*
 * What a packet's path is made of. Load this, then: kpmc bench 'kpmc_netbench*'
 */
#include <linux/module.h>

MODULE_DESCRIPTION("kpmc sample: microbenchmarks for network developers");
MODULE_LICENSE("GPL");
