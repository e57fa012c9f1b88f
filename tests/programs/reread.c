// SPDX-License-Identifier: GPL-2.0
/* Copy standard input to standard output, from its start. */
#include <unistd.h>

int main(void)
{
	static char buffer[1 << 16];
	off_t offset = 0;
	ssize_t got;

	while ((got = pread(0, buffer, sizeof(buffer), offset)) > 0) {
		if (write(1, buffer, got) != got)
			return 1;
		offset += got;
	}
	return got < 0;
}
