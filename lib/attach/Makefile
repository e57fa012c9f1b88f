# SPDX-License-Identifier: GPL-2.0
kpmc-empty-$(CONFIG_ARM64) := empty_arm64.o
kpmc-empty-$(CONFIG_X86_64) := empty_x86.o

kpmc-y += attach/attach.o
kpmc-$(CONFIG_KRETPROBES) += $(addprefix attach/,probe.o reference.o symbol.o $(kpmc-empty-y))
kpmc-$(CONFIG_KRETPROBES) += $(addprefix attach/,register.o tree.o unsafe.o)

kpmc-untraced += attach/probe.o attach/tree.o
