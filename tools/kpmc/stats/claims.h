/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_CLAIMS_H
#define KPMC_CLAIMS_H

#include "model/reader.h"

/* What the claims of one core type mean for the self-test's verdict. */
struct claims_outcome {
	bool missed;
	bool skipped;		/* something was in the way, so another run may check more */
};

struct claims_outcome claims_judge(struct reader *rd, json_t *core_type, bool counters_failed);

#endif
