# SPDX-License-Identifier: GPL-2.0
kpmc-empty-$(CONFIG_ARM64) := empty_arm64.o
kpmc-empty-$(CONFIG_X86_64) := empty_x86.o

kpmc-attach := attach.o call.o callees.o dry_run.o empty.o kallsyms.o learn.o lookup.o paths.o \
	       paths_json.o pattern.o probe.o reference.o register.o rows.o symbol.o unsafe.o \
	       $(kpmc-empty-y)
kpmc-attach += $(if $(CONFIG_KPROBES_ON_FTRACE),ftrace.o)

kpmc-y += attach/commands.o
kpmc-$(CONFIG_KRETPROBES) += $(addprefix attach/,$(kpmc-attach))

kpmc-untraced += $(addprefix attach/,call.o dry_run.o learn.o paths.o probe.o)
