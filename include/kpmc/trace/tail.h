/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#ifdef KPMC_TRACE_SYSTEM	/* a private copy's */
#define TRACE_SYSTEM KPMC_TRACE_SYSTEM
#else
#define TRACE_SYSTEM kpmc
#endif

#if !defined(_KPMC_TRACE_TAIL_H) || defined(TRACE_HEADER_MULTI_READ)
#define _KPMC_TRACE_TAIL_H

#include <linux/tracepoint.h>

/*
 * A span has exceeded the threshold that the "tail" command set for its region.
 * @values has the net count of each of the @nr events, in the list's order. It
 * fires in the context of kpmc_end(), which may be an NMI, with preemption off.
 */
TRACE_EVENT(kpmc_tail,
	    TP_PROTO(const char *region, unsigned long ops, const u64 *values, unsigned int nr),
	    TP_ARGS(region, ops, values, nr),
	    TP_STRUCT__entry(__dynamic_array(char, region, strlen(region) + 1)
			     __field(unsigned long, ops)
			     __field(unsigned int, nr)
			     __dynamic_array(u64, values, nr)),
	    TP_fast_assign(memcpy(__get_dynamic_array(region), region, strlen(region) + 1);
			   memcpy(__get_dynamic_array(values), values, nr * sizeof(*values));
			   __entry->ops = ops;
			   __entry->nr = nr;),
	    TP_printk("region=%s ops=%lu values=%s", __get_str(region), __entry->ops,
		      __print_array(__get_dynamic_array(values), __entry->nr, 8)));

#endif

#undef TRACE_INCLUDE_PATH
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE tail
#include <trace/define_trace.h>
