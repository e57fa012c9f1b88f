// SPDX-License-Identifier: GPL-2.0
#include <linux/fs.h>

#include "core/read_file.h"

void kpmc_read_file(const char *path, char *buffer, size_t size)
{
	struct file *file = filp_open(path, O_RDONLY | O_NONBLOCK, 0);
	loff_t position = 0;

	if (IS_ERR(file))
		return;
	kernel_read(file, buffer, size, &position);
	filp_close(file, NULL);
}
