# SPDX-License-Identifier: GPL-2.0
# The core's objects and compiler flags, for kpmc.ko and for a driver's private copy.
# $(kpmc-src) is this folder.

include $(kpmc-src)/compat.mk

kpmc-core := main.o feature_list.o modules.o
kpmc-core += $(addprefix core/,error.o lock.o module.o read_file.o stats.o tracepoint.o)
kpmc-core += $(if $(CONFIG_ARM64),core/arch/arm64_stubs.o)
kpmc-core += $(addprefix core/events/,causes.o events.o names.o parser.o ratios.o raw.o)
kpmc-core += $(addprefix core/pmu/,check.o clock.o cores.o counters.o perf.o read.o set.o)
kpmc-core += $(addprefix core/record/,histogram.o record.o)
kpmc-core += $(addprefix core/span/,account.o interrupts.o latency.o parts.o slow.o span.o \
	switch.o task_table.o)
kpmc-core += $(addprefix core/calibrate/,calibrate.o experiments.o turns.o)
kpmc-core += $(addprefix core/region/,change.o hotplug.o instance.o keepers.o listener.o \
	memory.o region.o registry.o tally.o)
kpmc-core += $(addprefix debugfs/,command.o control.o feature.o files.o regions.o session.o \
	settings.o slow_call.o slowest.o status.o writers.o)

# What runs inside measurements must not be traced, nor pay for the hook. The rest of the core
# is left out too: in a private copy it would show up among the driver's functions.
kpmc-untraced := $(kpmc-core)

# That rest serves commands and readers. Drivers carry it, so it is built for size.
kpmc-small := $(filter-out core/pmu/clock.o core/pmu/read.o core/span/% \
	core/calibrate/experiments.o,$(kpmc-core))

# The last folder is for <trace/define_trace.h>.
kpmc-ccflags := -I$(kpmc-src) -I$(kpmc-src)/../include -I$(kpmc-src)/../include/kpmc/trace
kpmc-ccflags += -D__KPMC_LIBRARY $(kpmc-compat) $(kpmc-language)
# Loops that are unrolled for a constant length also serve for a variable one.
kpmc-ccflags += $(call cc-disable-warning,pass-failed)

kpmc-asflags := -I$(kpmc-src) $(kpmc-compat)

# A begin and a lap end by jumping to the same code. A return from it would be in the reading.
# The hook on the context switch jumps too, and so needs no stack frame.
kpmc-span-ccflags := -foptimize-sibling-calls
# Its arrays hold counts, never input. A canary would put a stack frame into every step.
kpmc-span-ccflags += -fno-stack-protector
ifdef CONFIG_ARM64
# GCC would part neighbouring loads that make one LDP, and comparisons that make a chain of CCMP.
kpmc-span-ccflags += $(call cc-option,--param=sched-pressure-algorithm=1) \
		     $(call cc-option,--param=tree-reassoc-width=1)
endif

# The flags to add for the object $(1), and those to remove.
kpmc-object-ccflags = $(if $(filter $(1),$(kpmc-small)),-Os) \
		      $(if $(filter $(1),core/span/span.o core/span/switch.o),$(kpmc-span-ccflags))
kpmc-object-removed = $(if $(filter $(1),$(kpmc-untraced)),$(CC_FLAGS_FTRACE))
