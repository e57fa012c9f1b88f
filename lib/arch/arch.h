/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What kpmc knows about a processor. Each architecture's header has:
 *
 * KPMC_ARCH_STALE_INDEX	whether events move often, and keep their
 *				index when they lose their counter
 * KPMC_ARCH_CAN_FREEZE		whether kpmc_arch_freeze() keeps perf from
 * kpmc_arch_freeze(), _thaw()	touching this CPU's events
 * kpmc_arch_can_read()		whether an event can be read directly
 * kpmc_arch_mask()		the bits of its readings that count
 * kpmc_arch_index()		the counter that it is on
 * kpmc_arch_selector()		a counter's argument to the read; @second
 *				says which of the pair it will be
 * kpmc_arch_read(), _read_pair()	one or two counters, with no fence
 * kpmc_arch_fence()		lets nothing start before all earlier
 *				instructions have finished
 * kpmc_arch_interrupts()	changes whenever this CPU takes an interrupt
 * kpmc_arch_core_id()		differs between core types; for this CPU
 * kpmc_arch_vendor()		how raw events are encoded
 * kpmc_arch_model()		the name of the processor with that core
 * kpmc_arch_is_guest()		whether a hypervisor is known to be present
 */
#ifndef _KPMC_ARCH_H
#define _KPMC_ARCH_H

#include <linux/kernel_stat.h>
#include <linux/perf_event.h>

#include "arch/vendor.h"

#if defined(CONFIG_X86_64)
#include "arch/x86.h"
#elif defined(CONFIG_ARM64) && defined(CONFIG_ARM_PMU)
#include "arch/arm64.h"
#else
#include "arch/generic.h"
#endif

/* This CPU's copy of a per-CPU variable, with preemption off. */
#ifndef kpmc_cpu_read
#define kpmc_cpu_read(var)		raw_cpu_read(var)
#define kpmc_cpu_write(var, value)	raw_cpu_write(var, value)
#endif

#endif
