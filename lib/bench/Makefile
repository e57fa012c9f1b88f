# SPDX-License-Identifier: GPL-2.0
kpmc-y += $(addprefix bench/,bench.o crew.o group.o passes.o result.o run.o)
kpmc-y += $(addprefix ui/,bench.o bench_json.o bench_text.o)

CFLAGS_REMOVE_bench/crew.o := $(CC_FLAGS_FTRACE)
