/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_BENCH_BENCH_H
#define _KPMC_BENCH_BENCH_H

int kpmc_bench_init(void);
void kpmc_bench_exit(void);

#endif
