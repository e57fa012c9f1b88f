// SPDX-License-Identifier: GPL-2.0
/* The same few million instructions in user mode, every time. */
int main(void)
{
	for (unsigned long n = 0; n < 3000000; n++)
		asm volatile("" : "+r" (n));
	return 0;
}
