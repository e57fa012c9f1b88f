# SPDX-License-Identifier: GPL-2.0
# The probes behind core/compat.h. Enterprise kernels backport freely, so a version number says
# little. Each probe asks the kernel's headers instead.

ifndef kpmc-has

# Whether a line of the header $(1) matches the extended regular expression $(2).
kpmc-has = $(shell grep -qsE '$(strip $(2))' $(srctree)/include/$(strip $(1)) && echo y)
# The same as a flag that defines KPMC_HAVE_$(1).
kpmc-probe = $(if $(call kpmc-has,$(2),$(3)),-DKPMC_HAVE_$(1))

kpmc-compat := \
	$(call kpmc-probe,CYCLE_IDX,linux/perf/arm_pmuv3.h,ARMV8_PMU_CYCLE_IDX) \
	$(call kpmc-probe,INHERIT_THREAD,uapi/linux/perf_event.h,inherit_thread) \
	$(call kpmc-probe,OBJPOOL,linux/kprobes.h,objpool) \
	$(call kpmc-probe,PREV_STATE,trace/events/sched.h,^\s*unsigned int prev_state) \
	$(call kpmc-probe,SIZE_ROUNDUP,linux/slab.h,kmalloc_size_roundup) \
	$(call kpmc-probe,SNAPSHOT_ID,linux/timekeeping.h,ktime_get_snapshot_id) \
	$(call kpmc-probe,TASK_STATE,linux/sched.h,\s__state;) \
	$(if $(wildcard $(srctree)/arch/x86/include/asm/cpuid/api.h),-DKPMC_HAVE_CPUID_API)

# Attach finds a call's caller in the task's chain of kretprobe instances, which is new in 5.11.
kpmc-can-attach := $(call kpmc-has,linux/sched.h,kretprobe_instances|rethooks)
kpmc-compat += $(if $(kpmc-can-attach),-DKPMC_CAN_ATTACH)

# kpmc is C11, which the kernel has used since 5.18.
kpmc-language := $(if $(filter -std=gnu89,$(KBUILD_CFLAGS)), \
		      -std=gnu11 -Wno-declaration-after-statement)

endif
