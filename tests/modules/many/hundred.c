// SPDX-License-Identifier: GPL-2.0
#include "many.h"

DEFINE_HUNDRED(r0)
