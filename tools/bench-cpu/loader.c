// SPDX-License-Identifier: GPL-2.0
/*
 * What the module loader would do to the kernel's code, and the few functions of
 * the kernel that the code calls. It is patched as on a processor that needs no
 * return thunks.
 */
#include <asm/prctl.h>
#include <err.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

#include "driver.h"
#include "host.h"
#include "tables.h"

/* The tables hold addresses relative to themselves. */
#define AT(field) ((unsigned char *)&(field) + (field))

/* The kernel aligns its stack to 8 bytes only. */
#define FOR_KERNEL __attribute__((force_align_arg_pointer))

#define JUMP_IF_DISABLED 1

static void write_nop(unsigned char *code, int size)
{
	memcpy(code, size == 2 ? "\x66\x90" : "\x0f\x1f\x44\x00\x00", size);
}

static void patch_jump(struct jump *jump, bool enabled)
{
	unsigned char *code = AT(jump->code);
	int size = *code == 0xeb || *code == 0x66 ? 2 : 5;
	int32_t distance = AT(jump->target) - (code + size);

	if (enabled == ((uintptr_t)AT(jump->key) & JUMP_IF_DISABLED))
		return write_nop(code, size);
	code[0] = size == 2 ? 0xeb : 0xe9;
	memcpy(code + 1, &distance, size - 1);
}

static void set_key(int *key, bool enabled)
{
	if (*key == enabled)
		return;
	*key = enabled;
	for (struct jump *jump = __start_jumps; jump < __stop_jumps; jump++)
		if (((uintptr_t)AT(jump->key) & ~3UL) == (uintptr_t)key)
			patch_jump(jump, enabled);
}

static void patch(bool rdpmc)
{
	if (mprotect(__executable_start, etext - __executable_start,
		     PROT_READ | PROT_WRITE | PROT_EXEC))
		err(1, "cannot write to the kernel's code");

	for (unsigned char **f = __start_fentries; f < __stop_fentries; f++)
		write_nop(*f, 5);
	for (int32_t *r = __start_returns; r < __stop_returns; r++)
		memcpy(AT(*r), "\xc3\xcc\xcc\xcc\xcc", 5);
	for (struct fixup *f = __start_fixups; !rdpmc && f < __stop_fixups; f++)
		if (!memcmp(AT(f->code), "\x0f\x33", 2))
			AT(f->code)[1] = 0x31;
}

/* As in the kernel, a per-CPU variable is at its own address plus the base of GS. */
static unsigned long make_per_cpu_area(void)
{
	void *area = mmap(NULL, (size_t)end, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);

	if (area == MAP_FAILED || syscall(SYS_arch_prctl, ARCH_SET_GS, area))
		err(1, "cannot make a per-CPU area");
	return (unsigned long)area;
}

void load_kernel_code(bool rdpmc)
{
	int error;

	patch(rdpmc);
	error = setup_kernel(make_per_cpu_area());
	if (error)
		errx(1, "cannot set kpmc up: %s", strerror(-error));
}

FOR_KERNEL void evict(const void *start, unsigned long size)
{
	for (uintptr_t at = (uintptr_t)start & ~63UL; at < (uintptr_t)start + size; at += 64)
		_mm_clflush((void *)at);
	_mm_mfence();
}

void evict_code(void)
{
	evict(__start_hot_text, __stop_hot_text - __start_hot_text);
}

#define THUNKS										\
	".irp reg, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15\n"	\
	".globl __x86_indirect_thunk_\\reg\n"							\
	"__x86_indirect_thunk_\\reg: jmp *%\\reg\n"						\
	".endr"

asm(THUNKS);

FOR_KERNEL void static_key_enable(int *key)
{
	set_key(key, true);
}

FOR_KERNEL void static_key_disable(int *key)
{
	set_key(key, false);
}

int static_key_count(int *key)
{
	return *key;
}

size_t kmalloc_size_roundup(size_t size)
{
	return size;
}

FOR_KERNEL void *__kvmalloc_node_noprof(size_t size)
{
	return aligned_alloc(getpagesize(), size);
}

/* Only masks of CPUs are searched, and there is one CPU. */
unsigned long _find_next_bit(const unsigned long *bits, unsigned long size, unsigned long start)
{
	return start ? size : 0;
}

uint32_t get_random_u32(void)
{
	return __rdtsc();
}

FOR_KERNEL int64_t ktime_get(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

int smp_call_function_single(int cpu, void (*function)(void *data), void *data, int wait)
{
	function(data);
	return 0;
}

FOR_KERNEL void sort(void *base, size_t nr, size_t size,
		     int (*compare)(const void *a, const void *b))
{
	qsort(base, nr, size, compare);
}
