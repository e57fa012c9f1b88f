// SPDX-License-Identifier: GPL-2.0
/* Run twenty million instructions in user mode, on x86. */
int main(void)
{
	unsigned long rounds = 10000000;

	asm volatile("1: dec %0; jnz 1b" : "+r" (rounds));
	return 0;
}
