// SPDX-License-Identifier: GPL-2.0
#include "driver.h"

void receive_elsewhere(void)
{
	receive();
}
