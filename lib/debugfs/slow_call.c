// SPDX-License-Identifier: GPL-2.0
/*
 * Writing out a kept call. Results get shared, so no kernel address may appear in them:
 * frames become names, and a value that may be a pointer is hashed.
 */
#include <linux/kallsyms.h>
#include <linux/random.h>
#include <linux/siphash.h>
#include <linux/slab.h>

#include "core/pmu/cores.h"
#include "core/region/keepers.h"
#include "debugfs/slow_call.h"

/* Calls share most of their frames and parts, and both take long to look up. */
static DEFINE_XARRAY(frame_names);	/* by address */
static DEFINE_XARRAY(rows);		/* by slot */

void kpmc_slow_call_forget_names(void)
{
	unsigned long address;
	char *name;

	xa_for_each(&frame_names, address, name)
		kfree(name);
	xa_destroy(&frame_names);
	xa_destroy(&rows);
}

/* The function that a call will return to at @address. */
static const char *kpmc_slow_call_frame(unsigned long address)
{
	static char symbol[KSYM_SYMBOL_LEN];
	char *name = xa_load(&frame_names, address);

	if (name || !address)
		return name ? name : "(unloaded)";

	/* The call may be the last instruction of its function. */
	sprint_symbol_no_offset(symbol, address - 1);
	if (!symbol[0] || str_has_prefix(symbol, "0x"))
		strscpy(symbol, "(unknown)", sizeof(symbol));
	strreplace(symbol, ' ', '\0');

	name = kstrdup(symbol, GFP_KERNEL);
	if (name && xa_insert(&frame_names, address, name, GFP_KERNEL))
		kfree(name);
	return symbol;
}

/* The first frame that is not kpmc's own. An attached function's stack has none of those. */
static unsigned int kpmc_slow_call_first_frame(const struct kpmc_slow_call *call)
{
	unsigned int i, first = 0;

	for (i = 0; i < min_t(unsigned int, call->nr_frames, 12) && !call->nr_args; i++) {
		const char *name = kpmc_slow_call_frame(call->stack[i]);

		if (str_has_prefix(name, "__kpmc_") || str_has_prefix(name, "kpmc_span_") ||
		    str_has_prefix(name, "kpmc_slow_") || str_has_prefix(name, "kpmc_latency_"))
			first = i + 1;
	}
	return first;
}

/* The name of the row that had this @slot when @call ended. */
static const char *kpmc_slow_call_part(const struct kpmc_slow_call *call, unsigned long slot)
{
	struct kpmc_row *row = xa_load(&rows, slot);
	const struct kpmc_region *region;

	if (xa_empty(&rows)) {
		kpmc_for_each_region(region)
			kpmc_for_each_row(row, region)
				xa_store(&rows, (__force unsigned long)row->slot, row, GFP_KERNEL);
		row = xa_load(&rows, slot);
	}
	return row && row->created_ns < call->time_ns ? row->name : "(removed)";
}

/* A kernel address has a high bit set, whatever its tag, and is no small negative number. */
static bool kpmc_may_be_pointer(unsigned long value)
{
	return value >= BIT(BITS_PER_LONG - 9) && value < -(unsigned long)SZ_1M;
}

static long kpmc_slow_call_value(unsigned long value)
{
	static siphash_key_t key;

	if (!kpmc_may_be_pointer(value))
		return value;
	if (siphash_key_is_zero(&key))
		get_random_bytes(&key, sizeof(key));
	return (u32)siphash_1u64(value, &key);
}

/* The value at @index among a function's arguments and, after those, what it returned. */
static unsigned long kpmc_slow_call_register(const struct kpmc_slow_call *call, unsigned int index,
					     char key[static 8])
{
	snprintf(key, 8, index < call->nr_args ? "arg%u" : "return", index % KPMC_MAX_ARGS);
	return index < call->nr_args ? call->args[index] : call->returned;
}

static void kpmc_slow_call_json_values(struct kpmc_json *json, const struct kpmc_slow_call *call,
				       bool for_session)
{
	unsigned long value;
	unsigned int i;
	char key[8];

	kpmc_json_string(json, "entry", kpmc_slow_call_frame(call->stack[0]));
	kpmc_json_open(json, "args", '{');
	for (i = 0; i <= call->nr_args; i++) {
		value = kpmc_slow_call_register(call, i, key);
		if (i == call->nr_args)
			kpmc_json_close(json, '}');
		kpmc_json_raw(json, key, "%ld", kpmc_slow_call_value(value));
	}

	kpmc_json_open(json, "hashed", '[');
	for (i = 0; i <= call->nr_args; i++)
		if (kpmc_may_be_pointer(kpmc_slow_call_register(call, i, key)))
			kpmc_json_string(json, NULL, key);
	kpmc_json_close(json, ']');
	if (!for_session)
		return;

	/* The upper half of an int's register may be left over from a pointer. */
	kpmc_json_open(json, "low", '{');
	for (i = 0; i <= call->nr_args; i++) {
		value = kpmc_slow_call_register(call, i, key);
		if (kpmc_may_be_pointer(value))
			kpmc_json_u64(json, key, lower_32_bits(value));
	}
	kpmc_json_close(json, '}');
}

static void kpmc_slow_call_json_events(struct kpmc_json *json, const struct kpmc_events *events,
				       const struct kpmc_slow_call *call, const s64 *net)
{
	const struct kpmc_core_type *type = kpmc_cores_type_of(call->cpu);
	unsigned int i;

	kpmc_json_open(json, "events", '{');
	for (i = 0; i < events->nr; i++)
		kpmc_json_maybe(json, events->event[i].name,
				!type || kpmc_cores_have_event(type, &events->event[i]),
				max(net[i], 0LL));
	kpmc_json_close(json, '}');
}

void kpmc_slow_call_json(struct kpmc_json *json, const struct kpmc_row *row,
			 const struct kpmc_slow_call *call, bool for_session)
{
	const struct kpmc_events *events = kpmc_region_events(row->region);
	const u64 *part = call->parts;
	unsigned int i;

	kpmc_slow_call_json_events(json, events, call, call->net);
	kpmc_json_u64(json, "off_cpu", call->off_cpu);
	kpmc_json_u64(json, "time_ns", call->time_ns);
	kpmc_json_u64(json, "cpu", call->cpu);
	kpmc_json_u64(json, "pid", call->pid);
	kpmc_json_u64(json, "tid", call->tid);
	kpmc_json_string(json, "comm", call->comm);
	kpmc_json_string(json, "context", call->context);
	if (kpmc_keepers_see_interrupts() && !kpmc_region_is_latency(row->region))
		kpmc_json_bool(json, "interrupted", call->interrupted);
	else
		kpmc_json_null(json, "interrupted");
	kpmc_json_u64(json, "ops", call->ops);
	kpmc_json_u64(json, "bytes", call->bytes);
	if (call->nr_args)
		kpmc_slow_call_json_values(json, call, for_session);

	kpmc_json_open(json, "stack", '[');
	for (i = kpmc_slow_call_first_frame(call); i < call->nr_frames; i++)
		kpmc_json_string(json, NULL, kpmc_slow_call_frame(call->stack[i]));
	kpmc_json_close(json, ']');

	kpmc_json_open(json, "inner", '[');
	for (i = 0; i < call->nr_parts; i++, part += 2 + events->nr) {
		kpmc_json_open(json, NULL, '{');
		kpmc_json_string(json, "name", kpmc_slow_call_part(call, part[0]));
		kpmc_json_u64(json, "calls", part[1]);
		kpmc_slow_call_json_events(json, events, call, (const s64 *)part + 2);
		kpmc_json_close(json, '}');
	}
	kpmc_json_close(json, ']');
	kpmc_json_bool(json, "inner_complete", call->has_all_parts);
}

static void kpmc_slow_call_show_events(struct kpmc_text *text, const struct kpmc_events *events,
				       const s64 *net)
{
	unsigned int i;

	for (i = 0; i < events->nr; i++)
		kpmc_text_printf(text, "%s%lld %s", i ? ", " : "", max(net[i], 0LL),
				 kpmc_event_heading(&events->event[i]));
}

void kpmc_slow_call_show(struct kpmc_text *text, const struct kpmc_row *row,
			 const struct kpmc_slow_call *call)
{
	const struct kpmc_events *events = kpmc_region_events(row->region);
	struct timespec64 time = ns_to_timespec64(call->time_ns);
	const u64 *part = call->parts;
	unsigned long value;
	unsigned int i;
	char key[8];

	kpmc_text_printf(text, "%s: ", row->name);
	kpmc_slow_call_show_events(text, events, call->net);
	if (call->off_cpu)
		kpmc_text_printf(text, ", waited %llu ns", call->off_cpu);
	kpmc_text_puts(text, call->interrupted ? ", interrupted\n" : "\n");
	kpmc_text_printf(text, "  at %lld.%06ld on CPU %u, %s of %*pE (%d), %llu ops, %llu bytes\n",
			 time.tv_sec, time.tv_nsec / NSEC_PER_USEC, call->cpu, call->context,
			 (int)strlen(call->comm), call->comm, call->pid, call->ops, call->bytes);

	for (i = 0; call->nr_args && i <= call->nr_args; i++) {
		value = kpmc_slow_call_register(call, i, key);
		kpmc_text_printf(text, kpmc_may_be_pointer(value) ? "  %s=#%08lx" : "  %s=%ld", key,
				 kpmc_slow_call_value(value));
	}
	kpmc_text_puts(text, call->nr_args ? "\n  stack:" : "  stack:");
	for (i = kpmc_slow_call_first_frame(call); i < call->nr_frames; i++)
		kpmc_text_printf(text, " %s", kpmc_slow_call_frame(call->stack[i]));
	kpmc_text_puts(text, "\n");

	for (i = 0; i < call->nr_parts; i++, part += 2 + events->nr) {
		kpmc_text_printf(text, "  inside: %llu x %s, ", part[1],
				 kpmc_slow_call_part(call, part[0]));
		kpmc_slow_call_show_events(text, events, (const s64 *)part + 2);
		kpmc_text_puts(text, "\n");
	}
	kpmc_text_puts(text, call->has_all_parts ? "\n" : "  inside: more, which was not kept\n\n");
}
