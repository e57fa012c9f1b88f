// SPDX-License-Identifier: GPL-2.0
/*
 * Attaching and detaching a batch of functions. The whole batch takes each step
 * together, so that it waits for the kernel once, and not once for each function.
 */
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "attach/attach.h"
#include "attach/attachment.h"
#include "attach/dry_run.h"
#include "attach/register.h"
#include "attach/rows.h"
#include "attach/unsafe.h"
#include "core/region/change.h"

static LIST_HEAD(attachments);

/* Enough for every context of every CPU, and for many sleepers or a deep recursion. */
static unsigned int kpmc_attach_max_calls(void)
{
	return 128 + 4 * num_possible_cpus();
}

/* A region's name has no module in it, so only one function of a name can be attached. */
static const struct kpmc_symbol *kpmc_attach_find(const char *function)
{
	struct kpmc_attachment *a;

	list_for_each_entry(a, &attachments, node)
		if (!strcmp(a->symbol->function, function))
			return a->symbol;
	return NULL;
}

/* Where kallsyms hides the addresses, only a registered probe shows this. */
static bool kpmc_attach_is_same(const struct kpmc_attachment *a, const struct kpmc_attachment *b)
{
	if (a->symbol->address && b->symbol->address)
		return a->symbol->address == b->symbol->address;
	return a->probe.kretprobe.kp.addr == b->probe.kretprobe.kp.addr;
}

/* One function can have several names. With a probe for each, one would measure the other. */
static int kpmc_attach_check_alias(struct kpmc_attachment *a, struct list_head *others)
{
	struct kpmc_attachment *other;

	list_for_each_entry(other, others, node)
		if (other != a && !other->symbol->refusal && kpmc_attach_is_same(a, other))
			return kpmc_symbol_refuse(a->symbol, -EEXIST,
						  " is another name of %.96s, which is attached",
						  other->symbol->function);
	return 0;
}

static bool kpmc_attach_check_aliases(struct kpmc_attachment *a, struct list_head *batch)
{
	return kpmc_attach_check_alias(a, &attachments) || kpmc_attach_check_alias(a, batch);
}

static int kpmc_attach_prepare(struct kpmc_attachment *a)
{
	struct kprobe *kprobe = &a->probe.kretprobe.kp;
	struct kpmc_symbol *symbol = a->symbol;
	int ret = -ENOMEM;

	kprobe->symbol_name = kpmc_symbol_kprobe_name(symbol);
	if (kprobe->symbol_name)
		ret = kpmc_tree_init(&a->probe.tree, symbol->function);
	if (!ret)
		ret = kpmc_probe_prepare(&a->probe, kpmc_attach_max_calls());

	if (ret == -EINVAL)
		return kpmc_symbol_refuse(symbol, ret, ": the kernel forbids a probe there: %s",
					  "it is blacklisted, noinstr or __init");
	if (ret == -EBUSY)
		return kpmc_symbol_refuse(symbol, ret, ": its probe needs ftrace, but %s",
					  "kernel.ftrace_enabled is 0");
	if (ret)
		return kpmc_symbol_refuse(symbol, ret, ": cannot set a kretprobe (%pe)",
					  ERR_PTR(ret));
	return 0;
}

/* Free @a, whose probe is not registered. Its symbol stays. */
static void kpmc_attachment_free(struct kpmc_attachment *a)
{
	if (a->reference)
		kpmc_reference_put(a->reference);
	kpmc_tree_destroy(&a->probe.tree);
	kfree(a->probe.kretprobe.kp.symbol_name);
	kvfree(a);
}

/* Put @symbol on @batch with a probe that is not armed yet, or else refuse it. */
static void kpmc_attachment_create(struct kpmc_symbol *symbol, struct list_head *batch)
{
	struct kpmc_attachment *a = kvzalloc(sizeof(*a), GFP_KERNEL);

	if (!a) {
		kpmc_symbol_refuse(symbol, -ENOMEM, ": no memory for a probe (-ENOMEM)");
		return;
	}

	a->symbol = symbol;
	if (kpmc_attach_check_aliases(a, batch) || kpmc_attach_prepare(a)) {
		kpmc_attachment_free(a);
		return;
	}
	kpmc_attach_check_aliases(a, batch);
	list_add_tail(&a->node, batch);
}

static void kpmc_attach_unregister(struct list_head *batch)
{
	struct kpmc_probe *probes[KPMC_PROBES_AT_ONCE];
	struct kpmc_attachment *a;
	unsigned int nr = 0;

	list_for_each_entry(a, batch, node) {
		WRITE_ONCE(a->leaving, true);
		probes[nr++] = &a->probe;
		if (nr == ARRAY_SIZE(probes) || list_is_last(&a->node, batch)) {
			kpmc_probes_unregister(probes, nr);
			nr = 0;
		}
	}
}

/* Undo a @batch that has no rows. */
static void kpmc_attach_abandon(struct list_head *batch)
{
	struct kpmc_attachment *a, *next;

	kpmc_attach_unregister(batch);
	list_for_each_entry_safe(a, next, batch, node)
		kpmc_attachment_free(a);
}

/* A glob skips a function that is refused, unless the cause is not that function's own. */
static int kpmc_attach_check_skippable(const struct kpmc_symbol *symbol, struct kpmc_error *error)
{
	if (!symbol->refusal ||
	    (!symbol->named && symbol->refusal != -ENOMEM && symbol->refusal != -EBUSY))
		return 0;
	*error = symbol->cause;
	return symbol->refusal;
}

/* Take those that have been refused out of @batch. Fails if the command must. */
static int kpmc_attach_sift(struct list_head *batch, struct kpmc_error *error)
{
	struct kpmc_attachment *a, *next;
	LIST_HEAD(refused);
	int ret = 0;

	list_for_each_entry_safe(a, next, batch, node) {
		if (!ret)
			ret = kpmc_attach_check_skippable(a->symbol, error);
		if (a->symbol->refusal)
			list_move(&a->node, &refused);
	}
	kpmc_attach_abandon(&refused);
	return ret;
}

/* Decide all that needs no probe. Sets @any_attached if a glob matches what is attached. */
static int kpmc_attach_screen(struct list_head *symbols, bool *any_attached,
			      struct kpmc_error *error)
{
	struct kpmc_symbol *symbol, *next;
	int ret = 0;

	list_for_each_entry_safe(symbol, next, symbols, node) {
		const struct kpmc_symbol *other = kpmc_attach_find(symbol->function);

		if (other && !symbol->named && !strcmp(other->module, symbol->module)) {
			*any_attached = true;
			kpmc_symbol_free(symbol);
			continue;
		}

		if (other && !symbol->refusal)
			symbol->refusal = kpmc_fail(&symbol->cause, -EEXIST,
						    "%s:%.128s is attached already", other->module,
						    other->function);
		if (!symbol->refusal)
			kpmc_symbol_check_safe(symbol);
		if (!ret)
			ret = kpmc_attach_check_skippable(symbol, error);
	}
	return ret;
}

static int kpmc_attach_prepare_all(struct list_head *symbols, struct list_head *batch,
				   struct kpmc_error *error)
{
	struct kpmc_symbol *symbol;
	int ret;

	list_for_each_entry(symbol, symbols, node) {
		if (fatal_signal_pending(current))
			return kpmc_fail(error, -EINTR, "interrupted by a signal");
		if (!symbol->refusal)
			kpmc_attachment_create(symbol, batch);
		ret = kpmc_attach_check_skippable(symbol, error);
		if (ret)
			return ret;
		cond_resched();
	}
	return kpmc_attach_sift(batch, error);
}

static void kpmc_attach_get_reference(struct kpmc_attachment *a)
{
	struct kpmc_reference *reference = kpmc_reference_get_for(&a->probe);

	if (IS_ERR(reference))
		kpmc_symbol_refuse(a->symbol, PTR_ERR(reference),
				   ": cannot set a second probe to calibrate with (%pe)",
				   reference);
	else
		a->reference = reference;
}

static int kpmc_attach_arm_all(struct list_head *batch, struct kpmc_error *error)
{
	struct kpmc_attachment *a;
	unsigned long since;
	int ret;

	list_for_each_entry(a, batch, node) {
		kpmc_dry_run_enter(a);
		ret = kpmc_probe_arm(&a->probe);
		if (ret)
			kpmc_symbol_refuse(a->symbol, ret, ": cannot arm its probe (%pe)",
					   ERR_PTR(ret));
		else if (!kpmc_probe_is_armed(&a->probe))
			kpmc_symbol_refuse(a->symbol, -EBUSY, ": " KPMC_DISARMED);
		cond_resched();
	}
	ret = kpmc_attach_sift(batch, error);
	if (ret)
		return ret;

	since = jiffies;
	list_for_each_entry(a, batch, node)
		kpmc_probe_settle(&a->probe, since);
	list_for_each_entry(a, batch, node)
		kpmc_attach_get_reference(a);
	return kpmc_attach_sift(batch, error);
}

/* The counters are opened first, for the dry run to read. That calibrates, too. */
static int kpmc_attach_start_all(struct list_head *batch, struct kpmc_error *error)
{
	int ret;

	kpmc_lock();
	kpmc_change_hold_counters();
	kpmc_unlock();

	ret = kpmc_attach_arm_all(batch, error);
	if (!ret) {
		kpmc_dry_run(batch);
		ret = kpmc_attach_sift(batch, error);
	}
	if (!ret)
		ret = kpmc_attach_add_rows(batch, error);

	kpmc_lock();
	kpmc_change_release_counters();
	kpmc_unlock();
	return ret;
}

int kpmc_attach(struct list_head *symbols, struct kpmc_error *error)
{
	struct kpmc_attachment *a;
	bool any_attached = false;
	LIST_HEAD(batch);
	int ret;

	ret = kpmc_attach_screen(symbols, &any_attached, error);
	if (!ret)
		ret = kpmc_attach_prepare_all(symbols, &batch, error);
	if (!ret && !list_empty(&batch))
		ret = kpmc_attach_start_all(&batch, error);
	if (!ret && list_empty(&batch) && !any_attached)
		ret = kpmc_fail(error, -EINVAL, "no match can be attached: %.200s",
				list_first_entry(symbols, struct kpmc_symbol, node)->cause.text);
	if (ret) {
		kpmc_attach_abandon(&batch);
		return ret;
	}

	list_for_each_entry(a, &batch, node) {
		list_del_init(&a->symbol->node);
		kpmc_probe_set_handlers(&a->probe.kretprobe);
	}
	list_splice(&batch, &attachments);
	return 0;
}

/* The probes go first, so that no span opens or ends while the regions are removed. */
static void kpmc_detach_batch(struct list_head *batch)
{
	struct kpmc_attachment *a, *next;

	if (list_empty(batch))
		return;

	kpmc_attach_unregister(batch);
	kpmc_attach_remove_rows(batch);
	list_for_each_entry_safe(a, next, batch, node) {
		kpmc_symbol_free(a->symbol);
		kpmc_attachment_free(a);
	}
}

static bool kpmc_detach_matches(struct kpmc_patterns *patterns, const struct kpmc_symbol *symbol)
{
	struct kpmc_pattern *pattern;
	bool any = false;

	kpmc_for_each_pattern(pattern, patterns) {
		if (!kpmc_pattern_matches(pattern, symbol->module, symbol->function))
			continue;
		pattern->matched = true;
		any = true;
	}
	return any;
}

int kpmc_detach(struct kpmc_patterns *patterns, struct kpmc_error *error)
{
	struct kpmc_attachment *a, *next;
	struct kpmc_pattern *pattern;
	LIST_HEAD(batch);

	list_for_each_entry_safe(a, next, &attachments, node)
		if (kpmc_detach_matches(patterns, a->symbol))
			list_move(&a->node, &batch);

	kpmc_for_each_pattern(pattern, patterns) {
		if (pattern->matched)
			continue;
		list_splice(&batch, &attachments);
		return kpmc_pattern_fail(pattern, pattern->is_glob ?
					 "matches nothing that is attached" : "is not attached",
					 error);
	}
	kpmc_detach_batch(&batch);
	return 0;
}

void kpmc_detach_module(const char *module)
{
	struct kpmc_attachment *a, *next;
	LIST_HEAD(batch);

	list_for_each_entry_safe(a, next, &attachments, node)
		if (!module || !strcmp(a->symbol->module, module))
			list_move(&a->node, &batch);
	kpmc_detach_batch(&batch);
}
