/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_READ_FILE_H
#define _KPMC_READ_FILE_H

#include <linux/types.h>

/*
 * Read the start of a file of /proc or /sys, for a value that the kernel does not
 * export. If the file cannot be read, @buffer stays as it is.
 */
void kpmc_read_file(const char *path, char *buffer, size_t size);

#endif
