/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_INPUT_H
#define KPMC_INPUT_H

#include <jansson.h>

json_t *input_read(const char *path, char **error);

#endif
