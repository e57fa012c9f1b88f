/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel's tables of places to patch, and other addresses that the linker marks.
 */
#ifndef _BENCH_CPU_TABLES_H
#define _BENCH_CPU_TABLES_H

#include <stdint.h>

struct jump { int32_t code, target; long key; };
struct fixup { int32_t code, to, data; };

extern struct jump __start_jumps[], __stop_jumps[];
extern struct fixup __start_fixups[], __stop_fixups[];
extern int32_t __start_returns[], __stop_returns[];
extern unsigned char *__start_fentries[], *__stop_fentries[];
extern char __start_hot_text[], __stop_hot_text[], __executable_start[], etext[], end[];

#endif
