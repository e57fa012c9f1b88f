// SPDX-License-Identifier: GPL-2.0
/* Call getpgid() seven times as a 32-bit x86 program does, and five times natively. */
#include <unistd.h>

#define GETPGID_32 132

int main(void)
{
	for (int i = 0; i < 7; i++) {
		long result;

		asm volatile("int $0x80" : "=a" (result) : "a" (GETPGID_32), "b" (0) : "memory");
		if (result < 0)
			return 1;
	}
	for (int i = 0; i < 5; i++)
		getpgid(0);
	return 0;
}
