/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_DEBUGFS_DEBUGFS_H
#define _KPMC_DEBUGFS_DEBUGFS_H

#include <linux/fs.h>

struct kpmc_row;
struct kpmc_text;

/* Make the folder. From then on, each new row gets a file in it. */
int kpmc_debugfs_init(void);
/* Add the control file and those of the features. */
int kpmc_debugfs_add_files(void);
void kpmc_debugfs_exit(void);

extern const struct file_operations kpmc_control_fops;

/* Run one command, as if it were written to the control file. */
int kpmc_control(const char *line);

/* Between these, the "control" parameter takes commands. */
int kpmc_control_init(void);
void kpmc_control_exit(void);

/*
 * Read the start of a file of /proc or /sys, for a value that the kernel does not
 * export. If the file cannot be read, @buffer stays as it is.
 */
void kpmc_read_file(const char *path, char *buffer, size_t size);

/* The text of @row's file. Needs kpmc_mutex. */
int kpmc_histograms_show(struct kpmc_text *text, const struct kpmc_row *row);

#endif
