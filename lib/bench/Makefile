# SPDX-License-Identifier: GPL-2.0
kpmc-y += $(addprefix bench/,bench.o worker.o group.o passes.o result.o run.o)
kpmc-y += bench/debugfs.o

kpmc-untraced += bench/worker.o
