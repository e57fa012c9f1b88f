/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_KERNEL_H
#define KPMC_KERNEL_H

#include "model/profile.h"

#define MODULE_FOLDER	"/sys/module/kpmc"

enum access {
	ACCESS_OK,
	ACCESS_NO_MODULE,
	ACCESS_NO_DEBUGFS,
	ACCESS_DENIED,
	ACCESS_NO_FILES,
};

const char *kernel_folder(void);
enum access kernel_access(void);
const char *kernel_problem(enum access access);
const char *kernel_remedy(enum access access);

struct profile *kernel_try_snapshot(char **error);
struct profile *kernel_snapshot(void);

int kernel_open_control(bool *by_parameter);
void kernel_check_word(const char *what, const char *word);
char *kernel_refusal(const char *command, int error);
char *kernel_command(const char *command);

#endif
