/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_SELFTEST_H
#define KPMC_SELFTEST_H

#include "model/reader.h"

/* From best to worst. A run's verdict is the worst of its trials' and its claims'. */
enum selftest_verdict {
	SELFTEST_PASSED,
	SELFTEST_TIME_ONLY,	/* there is no PMU */
	SELFTEST_INCOMPLETE,
	SELFTEST_FAILED,
};

enum selftest_verdict selftest_judge(struct reader *rd, json_t *core_types);

#endif
