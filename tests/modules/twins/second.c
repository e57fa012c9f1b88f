// SPDX-License-Identifier: GPL-2.0
#include "twins.h"

static DEFINE_KPMC_REGION(same);
DEFINE_KPMC_STAGE(shared, step);

void twins_second(void)
{
	KPMC_SPAN(span);

	kpmc_begin(shared, &span);
	kpmc_lap(&span, step);
	kpmc_end(&span);

	kpmc_begin(same, &span);
	kpmc_end(&span);
}
