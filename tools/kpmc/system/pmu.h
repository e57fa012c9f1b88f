/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_PMU_H
#define KPMC_PMU_H

int pmu_probe(unsigned int type, unsigned long long config);
int pmu_free_counters(int cpu);

#endif
