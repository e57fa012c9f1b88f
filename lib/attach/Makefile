# SPDX-License-Identifier: GPL-2.0
kpmc-kinds-y := kinds_generic.o
kpmc-kinds-$(CONFIG_ARM64) := kinds_arm64.o empty_arm64.o
kpmc-kinds-$(CONFIG_X86_64) := kinds_x86.o empty_x86.o

kpmc-$(CONFIG_KRETPROBES) += $(addprefix attach/,probe.o symbol.o trap.o twin.o $(kpmc-kinds-y))
kpmc-y += attach/debugfs.o

kpmc-untraced += attach/trap.o
