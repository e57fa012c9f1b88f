/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_FUZZ_INVARIANTS_H
#define _KPMC_FUZZ_INVARIANTS_H

#define require(condition, input) \
	((condition) ? (void)0 : violated(#condition, __FILE__, __LINE__, input))

void violated(const char *condition, const char *file, int line, const char *input);

/* Give any bytes to both parsers, and abort unless what must hold for all input does. */
int check_input(const u8 *data, size_t size) asm("LLVMFuzzerTestOneInput");

#endif
