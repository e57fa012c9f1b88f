// SPDX-License-Identifier: GPL-2.0
/*
 * Functions that the kernel lets a kretprobe onto, but that kpmc must not measure.
 * Each kind is a list of globs: these are what dry_run.c cannot find, or not in time.
 */
#include <linux/glob.h>

#include "attach/unsafe.h"

/* The kernel keeps a hooked return with the task, and finds it by the stack's frame. */
static const char * const switching[] = {
	"context_switch", "__switch_to", "__switch_to_asm", "cpu_switch_to", "ret_from_fork*",
	"call_on_irq_stack", "call_on_stack", "__cpu_suspend_enter", "cpu_resume", "_cpu_resume",
	"cpu_do_resume", "swsusp_arch_suspend", "swsusp_arch_resume", "do_suspend_lowlevel",
	"restore_registers", "__efi_rt_asm_wrapper", NULL
};

/* A probe here would run between the readings of other spans, and in kpmc's retry loops. */
static const char * const reading[] = {
	/* The PMUs' drivers */
	"armpmu_read", "armpmu_event_update", "armv8pmu_read_*", "armv8pmu_event_is_*",
	"armv8pmu_event_needs_bias", "armv8pmu_unbias_long_counter", "read_pmevcntrn",
	"m1_pmu_read_*", "x86_pmu_read", "x86_perf_event_update", "intel_pmu_read_event",
	"intel_pmu_update", "*_update_topdown_event", "native_read_pmc", "xen_read_pmc",
	"power_pmu_read",
	/* The clocks */
	"ktime_get_mono_fast_ns", "arch_counter_read*", "arch_counter_get_cnt*",
	"*_read_cnt[pv]ct_el0", "read_tsc", "read_hpet", "acpi_pm_read*", "jiffies_read",
	"kvm_clock_get_cycles", "kvm_clock_read", "pvclock_clocksource_read*", "read_hv_clock_*",
	"xen_clocksource_get_cycles", "xen_clocksource_read", "clocksource_mmio_read*",
	"timebase_read", NULL
};

/*
 * Debugging options put calls of these into the very code that takes a probe's trap,
 * before the kernel knows that it is in one. So the trap would recur without end.
 */
static const char * const instrumenting[] = {
	"rcu_is_watching", "rcu_read_lock_*held", "rcu_lockdep_current_cpu_online", "__asan_*",
	"__hwasan_*", "kasan_check_range", "__kasan_check_*", "__msan_*", "__tsan_*",
	"__sanitizer_cov_*", "stackleak_track_stack", NULL
};

static const char * const endless[] = {
	"do_exit", "do_group_exit", "do_task_dead", "make_task_dead", "rewind_stack_and_make_dead",
	"kthread_exit", "kthread_complete_and_exit", "__module_put_and_kthread_exit",
	"__*_sys_exit", "__*_sys_exit_group", "panic", "vpanic", "cpu_startup_entry",
	"start_secondary", "secondary_start_kernel", "arch_cpu_idle_dead", "*_play_dead",
	"cpu_die", "cpu_park_loop", "stop_this_cpu", "usercopy_abort", NULL
};

/* Places in assembly code. A kretprobe would take whatever it finds for a return address. */
static const char * const labels[] = {
	"_text", "_[se]text", "__*_text_start", "__*_text_end", "__SCT__*", "*startup_64*",
	"__*_user_handle_exception", "__x86_*_thunk*", "*_return_thunk", "srso_*", "retbleed_*",
	"xen_*entry_*", "xen_asm_*", "xen_iret", "xen_cpu_bringup_again", "asm_cpu_bringup_*",
	"*rethook_trampoline", "__kretprobe_trampoline", "return_to_handler", "ftrace_call",
	"ftrace_caller*", "ftrace_regs_call*", "ftrace_graph_call*", "ftrace_stub*", "__fentry__",
	NULL
};

/* These run inside a call only because it has a probe, or because an interrupt has come. */
static const char * const machinery[] = {
	"*kprobe*", "*kretprobe*", "*rethook*", "trampoline_probe_handler", "objpool_*",
	"irq_enter", "irq_enter_rcu", NULL
};

static const struct {
	const char * const *globs;
	const char *cause;
} kinds[] = {
	{ switching, "switches tasks or stacks, which a kretprobe cannot follow" },
	{ reading, "reads counters or the clock for kpmc; a probe would spoil other regions" },
	{ labels, "is a label or a trampoline in assembly code, and is not called as a function" },
	{ instrumenting, "can run while the kernel enters a probe, which would then recur" },
	{ endless, "never returns, so no call of it would be recorded" },
};

void kpmc_symbol_check_safe(struct kpmc_symbol *symbol)
{
	char original[KPMC_FUNCTION_SIZE];
	const char * const *glob;
	unsigned int i;

	/* None of these can be in a module, so a driver's namesake is harmless. */
	if (strcmp(symbol->module, KPMC_VMLINUX))
		return;

	/* A compiler's copy, such as NAME.isra.0, does what NAME does. */
	strscpy(original, symbol->entry, sizeof(original));
	strreplace(original, '.', '\0');

	for (i = 0; i < ARRAY_SIZE(kinds); i++)
		for (glob = kinds[i].globs; *glob; glob++)
			if (glob_match(*glob, original))
				kpmc_symbol_refuse(symbol, -EINVAL, " %s", kinds[i].cause);
}

bool kpmc_symbol_is_machinery(const struct kpmc_symbol *symbol)
{
	const char * const *glob;

	for (glob = machinery; *glob && !strcmp(symbol->module, KPMC_VMLINUX); glob++)
		if (glob_match(*glob, symbol->function))
			return true;
	return false;
}
