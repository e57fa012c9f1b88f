/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_LOAD_H
#define KPMC_LOAD_H

#include "model/profile.h"
#include "model/reader.h"

struct profile *load_open_file(int fd, const char *path, char **error);
struct profile *load_try(const char *path, char **error);
struct profile *load(const char *path);

/* For the parts of a snapshot that also come in a session's news. */
void load_region(struct reader *rd, struct profile *p, json_t *region);
void load_links(struct reader *rd, struct profile *p, json_t *object);

#endif
