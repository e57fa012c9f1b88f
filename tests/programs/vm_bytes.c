// SPDX-License-Identifier: GPL-2.0
/* Print every byte value, more times than a pipe holds. */
#include <stdio.h>

int main(void)
{
	for (int i = 0; i < 256 * 1024; i++)
		putchar(i);
	return 0;
}
