/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM kpmc

#if !defined(_KPMC_TRACE_SWITCH_H) || defined(TRACE_HEADER_MULTI_READ)
#define _KPMC_TRACE_SWITCH_H

#include <linux/sched.h>
#include <linux/tracepoint.h>

/* See <kpmc/trace.h>. perf script cannot parse a length that is computed in TP_printk(). */
TRACE_EVENT(kpmc_switch,
	    TP_PROTO(struct task_struct *prev, struct task_struct *next, const u64 *values,
		     unsigned int nr),
	    TP_ARGS(prev, next, values, nr),
	    TP_STRUCT__entry(__array(char, prev_comm, TASK_COMM_LEN)
			     __field(pid_t, prev_pid)
			     __field(pid_t, next_pid)
			     __field(unsigned int, nr)
			     __dynamic_array(u64, values, nr)),
	    TP_fast_assign(memcpy(__entry->prev_comm, prev->comm, TASK_COMM_LEN);
			   memcpy(__get_dynamic_array(values), values, nr * sizeof(*values));
			   __entry->prev_pid = prev->pid;
			   __entry->next_pid = next->pid;
			   __entry->nr = nr;),
	    TP_printk("prev_comm=%s prev_pid=%d next_pid=%d values=%s", __entry->prev_comm,
		      __entry->prev_pid, __entry->next_pid,
		      __print_array(__get_dynamic_array(values), __entry->nr, 8)));

#endif

#undef TRACE_INCLUDE_PATH
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE switch
#include <trace/define_trace.h>
