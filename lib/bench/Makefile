# SPDX-License-Identifier: GPL-2.0
kpmc-y += $(addprefix bench/,bench.o run.o group.o mean.o passes.o worker.o cost.o result.o)
kpmc-y += bench/debugfs.o bench/exports.o

kpmc-untraced += bench/worker.o bench/cost.o
