/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_DEBUGFS_ERROR_LOG_H
#define _KPMC_DEBUGFS_ERROR_LOG_H

#include "core/error.h"

/* Note that the command quoted in @line was refused. */
void kpmc_error_log_add(const struct kpmc_error *cause, const struct kpmc_error *line);

#endif
