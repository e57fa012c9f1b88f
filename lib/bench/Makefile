# SPDX-License-Identifier: GPL-2.0
kpmc-y += $(addprefix bench/,bench.o run.o group.o passes.o worker.o result.o debugfs.o exports.o)

kpmc-untraced += bench/worker.o
