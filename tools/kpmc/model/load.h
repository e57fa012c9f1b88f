/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_LOAD_H
#define KPMC_LOAD_H

#include "model/profile.h"

struct profile *load_open_file(int fd, const char *path, char **error);
struct profile *load_try(const char *path, char **error);
struct profile *load(const char *path);

#endif
