/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_KERNEL_H
#define KPMC_KERNEL_H

#include "model/profile.h"

/* The longest line that the control file takes, in bytes. */
#define KERNEL_MAX_LINE	4096

/* Whether kpmc's files can be read, and if not, why. */
enum access {
	ACCESS_OK,
	ACCESS_NO_MODULE,
	ACCESS_NO_COPY,		/* the one that was asked for */
	ACCESS_SEVERAL_COPIES,	/* and no kpmc.ko, so the user has to choose */
	ACCESS_NO_DEBUGFS,
	ACCESS_DENIED,
	ACCESS_NO_FILES,
};

void kernel_use_copy(const char *module);
const char *kernel_copy(void);
const char *kernel_copy_at(size_t i);
const char *kernel_other_copies(void);
const char *kernel_copies_hint(void);

const char *kernel_folder(void);
bool kernel_is_real(const char *path);
bool kernel_has_module(const char *module);
const char *kernel_parameter(void);
enum access kernel_access(void);
const char *kernel_problem(enum access access);
const char *kernel_remedy(enum access access);

struct profile *kernel_try_snapshot(char **error);
struct profile *kernel_snapshot(void);
void kernel_refresh(struct profile **p);
bool kernel_has_feature(const struct profile *p, const char *feature);
void kernel_need_feature(const struct profile *p, const char *feature, const char *what);

int kernel_open_control(bool *by_parameter);
void kernel_check_word(const char *what, const char *word);
char *kernel_refusal(const char *command, int error);
char *kernel_command(const char *command);

#endif
