// SPDX-License-Identifier: GPL-2.0
/*
 * Attaching and detaching a batch of functions. The whole batch takes each step
 * together, so that it waits for the kernel once, and not once for each function.
 */
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "attach/attach.h"
#include "attach/dry_run.h"
#include "attach/register.h"
#include "attach/rows.h"
#include "attach/unsafe.h"
#include "core/param.h"
#include "core/region/change.h"
#include "core/region/memory.h"

/* Its region, its row, its symbol, its file in debugfs and the kernel's part of its probe. */
#define SMALL_THINGS	SZ_2K

DEFINE_MUTEX(kpmc_attach_mutex);	/* see attach.h */
LIST_HEAD(kpmc_attachments);

/* The memory that @nr more functions will take. Needs kpmc_mutex. */
static u64 kpmc_attach_memory(unsigned int nr)
{
	u64 records = (u64)num_online_cpus() * kpmc_record_size(kpmc_counters_events()->nr);

	return kpmc_pool_memory() + kpmc_paths_memory(nr) + nr * (records + SMALL_THINGS);
}

unsigned int kpmc_attach_limit(void)
{
	const struct kpmc_attachment *a;
	u64 each, limit;

	mutex_lock(&kpmc_mutex);
	each = (u64)num_online_cpus() * kpmc_record_size(kpmc_counters_events()->nr);
	/* Functions have fewer than three symbols each. A small command gets an exact figure. */
	limit = 3 * div64_u64(kpmc_memory_room(), each + SMALL_THINGS) + SZ_4K;
	mutex_unlock(&kpmc_mutex);

	list_for_each_entry(a, &kpmc_attachments, node)
		limit++;
	return min_t(u64, limit, UINT_MAX);
}

static int kpmc_attach_check_room(unsigned int nr, struct kpmc_error *error)
{
	u64 needed, room;

	mutex_lock(&kpmc_mutex);
	needed = kpmc_attach_memory(nr);
	room = kpmc_memory_room();
	mutex_unlock(&kpmc_mutex);

	if (needed <= room)
		return 0;
	return kpmc_fail(error, -ENOSPC,
			 "%u function%s would take %llu KiB of memory, but there is room for %llu KiB; attach fewer, or raise %s",
			 nr, nr == 1 ? "" : "s", needed >> 10, room >> 10,
			 KPMC_PARAM_PREFIX "memory_limit_mb");
}

/* The attachment on @list, other than @own, that is at the place of @symbol. */
static struct kpmc_attachment *kpmc_attach_find_in(struct list_head *list,
						   const struct kpmc_symbol *symbol,
						   const struct kpmc_attachment *own)
{
	struct kpmc_attachment *a;

	/* Where kallsyms hides the addresses, only a registered probe shows an alias. */
	list_for_each_entry(a, list, node)
		if (a != own && !a->symbol->refusal &&
		    (kpmc_symbols_equal(a->symbol, symbol) ||
		     (own && a->probe.kprobe.addr == own->probe.kprobe.addr)))
			return a;
	return NULL;
}

/* With two probes on one place, one would measure the other. @own may be NULL. */
static bool kpmc_attach_check_alias(struct kpmc_symbol *symbol, const struct kpmc_attachment *own,
				    struct list_head *batch)
{
	const struct kpmc_attachment *other = kpmc_attach_find_in(&kpmc_attachments, symbol, own);

	if (!other)
		other = kpmc_attach_find_in(batch, symbol, own);
	if (other && !strcmp(other->symbol->entry, symbol->entry))
		kpmc_symbol_refuse(symbol, -EEXIST, " is attached already, in the row %.128s",
				   other->leader->function.paths->name);
	else if (other)
		kpmc_symbol_refuse(symbol, -EEXIST, " is another name of %.96s, which is attached",
				   other->symbol->function);
	return other;
}

static bool kpmc_attach_has_name(struct list_head *list, const char *name)
{
	const struct kpmc_attachment *a;

	list_for_each_entry(a, list, node)
		if (a->leader == a && !strcmp(a->function.paths->name, name))
			return true;
	return false;
}

/* Give @leader its paths, under the first free one of NAME, NAME@MODULE, NAME@MODULE-2... */
static int kpmc_attach_create_function(struct kpmc_attachment *leader, struct list_head *batch)
{
	char name[sizeof(KPMC_ROW_PREFIX) + KPMC_FUNCTION_SIZE + MODULE_NAME_LEN + 12];
	struct kpmc_symbol *symbol = leader->symbol;
	int length = scnprintf(name, sizeof(name), KPMC_ROW_PREFIX "%s", symbol->function);
	struct kpmc_paths *paths;
	unsigned int n;

	for (n = symbol->has_namesake; ; n++) {
		if (n)
			snprintf(name + length, sizeof(name) - length, n > 1 ? "@%s-%u" : "@%s",
				 symbol->module, n);
		if (!kpmc_attach_has_name(&kpmc_attachments, name) &&
		    !kpmc_attach_has_name(batch, name))
			break;
	}

	mutex_lock(&kpmc_mutex);
	paths = kpmc_paths_create(name, &symbol->cause);
	mutex_unlock(&kpmc_mutex);
	if (IS_ERR(paths)) {
		symbol->refusal = PTR_ERR(paths);
		return symbol->refusal;
	}

	leader->function.paths = paths;
	leader->function.context_mask = KPMC_CONTEXT_MASK;
	leader->function.is_callee = leader->root;
	leader->function.is_syscall = kpmc_symbol_is_syscall(symbol);
	kpmc_descriptor_detach(&leader->function.descriptor);
	return 0;
}

static int kpmc_attach_prepare_probe(struct kpmc_attachment *a)
{
	struct kpmc_symbol *symbol = a->symbol;
	int ret;

	a->probe.function = &a->leader->function;
	a->probe.is_part = kpmc_symbol_is_part(symbol);
	a->probe.kprobe.pre_handler = kpmc_dry_run_entered;
	ret = kpmc_symbol_aim(symbol, &a->probe.kprobe);
	if (!ret)
		ret = kpmc_probe_prepare(&a->probe);

	if (ret == -EINVAL)
		return kpmc_symbol_refuse(symbol, ret, ": the kernel forbids a probe there: %s",
					  "it is blacklisted, noinstr or __init");
	if (ret == -EBUSY)
		return kpmc_symbol_refuse(symbol, ret, ": its probe needs ftrace, but %s",
					  "kernel.ftrace_enabled is 0");
	if (ret)
		return kpmc_symbol_refuse(symbol, ret, ": cannot set a probe (%pe)", ERR_PTR(ret));
	return 0;
}

/* Free @a, whose probe is not registered, and to which no call can return. Its symbol stays. */
static void kpmc_attachment_free(struct kpmc_attachment *a)
{
	if (a->reference)
		kpmc_reference_put(a->reference);
	if (a->function.paths) {
		mutex_lock(&kpmc_mutex);
		kpmc_paths_close(a->function.paths);
		kpmc_paths_release(a->function.paths);
		mutex_unlock(&kpmc_mutex);
	}
	kfree(a->probe.kprobe.symbol_name);
	kfree(a->unseen);
	kfree(a);
}

/*
 * Put @symbol on @batch with a probe that is not armed yet, and return its attachment. Or
 * else refuse it, and return NULL. If @leader is NULL, it becomes one.
 */
static struct kpmc_attachment *kpmc_attachment_create(struct kpmc_symbol *symbol,
						      struct kpmc_attachment *leader,
						      const struct kpmc_attachment *root,
						      struct list_head *batch)
{
	struct kpmc_attachment *a;

	if (symbol->refusal || kpmc_attach_check_alias(symbol, NULL, batch))
		return NULL;

	a = kzalloc(sizeof(*a), GFP_KERNEL);
	if (!a) {
		kpmc_symbol_refuse(symbol, -ENOMEM, ": no memory for a probe (-ENOMEM)");
		return NULL;
	}
	a->symbol = symbol;
	a->leader = leader ? leader : a;
	a->root = root;
	if ((!leader && kpmc_attach_create_function(a, batch)) || kpmc_attach_prepare_probe(a)) {
		kpmc_attachment_free(a);
		return NULL;
	}

	if (!symbol->address)
		kpmc_attach_check_alias(symbol, a, batch);
	list_add_tail(&a->node, batch);
	return a;
}

static void kpmc_attach_unregister(struct list_head *batch)
{
	struct kpmc_probe *probes[KPMC_PROBES_AT_ONCE];
	struct kpmc_attachment *a;
	unsigned int nr = 0;

	list_for_each_entry(a, batch, node) {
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

void kpmc_attach_tidy(void)
{
	bool is_last = list_empty(&kpmc_attachments);

	if (is_last)
		kpmc_pool_stop();
	mutex_lock(&kpmc_mutex);
	if (is_last)
		kpmc_paths_exit();
	else
		kpmc_paths_collect();
	mutex_unlock(&kpmc_mutex);
}

/*
 * A symbol that is refused is skipped, unless it leads a function that was named, or the
 * cause is not its own. Then the command fails.
 */
static int kpmc_attach_check_skippable(const struct kpmc_symbol *symbol, struct kpmc_error *error)
{
	int refusal = symbol->refusal;

	if (!refusal || (!(symbol->named && symbol->is_leader) && refusal != -ENOMEM &&
			 refusal != -ENOSPC && refusal != -EBUSY))
		return 0;
	*error = symbol->cause;
	return refusal;
}

/* Have the row of @leader warn that it lacks the refused @symbol, unless that is an alias. */
static void kpmc_attach_note_unseen(struct kpmc_attachment *leader, struct kpmc_symbol *symbol)
{
	if (symbol->refusal == -EEXIST)
		symbol->refusal = 0;
	else if (!leader->unseen)
		leader->unseen = kstrdup(symbol->entry, GFP_KERNEL);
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
		if (a->symbol->refusal || a->leader->symbol->refusal)
			list_move(&a->node, &refused);
		if (a->symbol->refusal && a->leader != a)
			kpmc_attach_note_unseen(a->leader, a->symbol);
	}
	kpmc_attach_abandon(&refused);
	return ret;
}

/* The attachment that already stands for the function of @symbol, or NULL. */
static struct kpmc_attachment *kpmc_attach_find_same(const struct kpmc_symbol *symbol)
{
	struct kpmc_attachment *a = kpmc_attach_find_in(&kpmc_attachments, symbol, NULL);

	return a && !strcmp(a->symbol->function, symbol->function) ? a : NULL;
}

/* Have the session @owner hold the function of @leader. It owns one that @is_new. */
static void kpmc_attach_hold(struct kpmc_attachment *leader, unsigned int owner, bool is_new)
{
	struct kpmc_region *region = leader->function.descriptor.region;

	mutex_lock(&kpmc_mutex);
	if (is_new)
		kpmc_region_own(region, owner, KPMC_SETTING_ATTACHED);
	else if (owner != KPMC_BY_HAND)
		region->holders |= BIT(owner);
	mutex_unlock(&kpmc_mutex);
}

/*
 * Decide all that needs no probe. Functions that are attached already leave the list, and are
 * counted in @nr_old. Those that remain to be attached are counted in @nr_new.
 */
static int kpmc_attach_screen(struct list_head *symbols, unsigned int owner, unsigned int *nr_old,
			      unsigned int *nr_new, struct kpmc_error *error)
{
	struct kpmc_attachment *old = NULL;
	struct kpmc_symbol *symbol, *next;
	int ret = 0;

	list_for_each_entry(symbol, symbols, node)
		if (symbol->is_leader && symbol->named && !kpmc_attach_find_same(symbol))
			symbol->named->matched_new = true;

	list_for_each_entry_safe(symbol, next, symbols, node) {
		if (symbol->is_leader) {
			old = kpmc_attach_find_same(symbol);
			*nr_old += !!old;
		}
		if (old && symbol->named && !symbol->named->matched_new && owner == KPMC_BY_HAND)
			return kpmc_fail(error, -EEXIST, "%s:%.128s is attached already",
					 symbol->module, symbol->function);
		if (old) {
			kpmc_attach_hold(old->leader, owner, false);
			kpmc_symbol_free(symbol);
			continue;
		}

		if (!symbol->refusal)
			kpmc_symbol_check_safe(symbol);
		*nr_new += symbol->is_leader && !symbol->refusal;
		if (!ret)
			ret = kpmc_attach_check_skippable(symbol, error);
		cond_resched();
	}
	return ret;
}

/* Prepare the functions that were @named, or else the others. */
static int kpmc_attach_prepare_some(struct list_head *symbols, bool named,
				    const struct kpmc_attachment *root, struct list_head *batch,
				    struct kpmc_error *error)
{
	struct kpmc_attachment *leader = NULL;
	struct kpmc_symbol *symbol;
	int ret;

	list_for_each_entry(symbol, symbols, node) {
		if (fatal_signal_pending(current))
			return kpmc_fail(error, -EINTR, "interrupted by a signal");

		if (symbol->is_leader && !symbol->named == named)
			leader = NULL;
		else if (symbol->is_leader)
			leader = kpmc_attachment_create(symbol, NULL, root, batch);
		else if (leader && !kpmc_attachment_create(symbol, leader, root, batch))
			kpmc_attach_note_unseen(leader, symbol);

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

	if (IS_ERR(reference)) {
		kpmc_symbol_refuse(a->symbol, PTR_ERR(reference),
				   ": cannot set a second probe to calibrate with (%pe)",
				   reference);
		return;
	}

	/* A row has one floor. */
	a->reference = reference;
	if (reference != a->leader->reference)
		kpmc_symbol_refuse(a->symbol, -EINVAL, " needs another type of probe than %.96s",
				   a->symbol->function);
}

static int kpmc_attach_arm_all(struct list_head *batch, struct kpmc_error *error)
{
	struct kpmc_attachment *a;
	unsigned long since;
	int ret;

	list_for_each_entry(a, batch, node) {
		if (fatal_signal_pending(current))
			return kpmc_fail(error, -EINTR, "interrupted by a signal");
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
	struct kpmc_attachment *a;
	int ret;

	kpmc_lock();
	kpmc_change_hold_counters();
	kpmc_unlock();

	ret = kpmc_attach_arm_all(batch, error);
	if (!ret) {
		kpmc_dry_run(batch);
		ret = kpmc_attach_sift(batch, error);
	}
	if (!ret) {
		list_for_each_entry(a, batch, node) {
			if (a->leader == a)
				continue;
			a->next = a->leader->next;
			a->leader->next = a;
		}
		ret = kpmc_attach_add_rows(batch, error);
	}

	kpmc_lock();
	kpmc_change_release_counters();
	kpmc_unlock();
	return ret;
}

int kpmc_attach(struct list_head *symbols, const struct kpmc_attachment *root, unsigned int owner,
		struct kpmc_error *error)
{
	unsigned int nr_attached = 0, nr_new = 0;
	struct kpmc_attachment *a;
	LIST_HEAD(batch);
	int ret;

	ret = kpmc_attach_screen(symbols, owner, &nr_attached, &nr_new, error);
	if (ret || !nr_new)
		return ret ? ret : nr_attached;

	ret = kpmc_attach_check_room(nr_new, error);
	if (!ret)
		ret = kpmc_pool_start(kpmc_probe_returned, error);
	/* Of two names for one function, the one that was asked for gets the row. */
	if (!ret)
		ret = kpmc_attach_prepare_some(symbols, true, root, &batch, error);
	if (!ret)
		ret = kpmc_attach_prepare_some(symbols, false, root, &batch, error);
	if (!ret && !list_empty(&batch))
		ret = kpmc_attach_start_all(&batch, error);
	if (ret) {
		kpmc_attach_abandon(&batch);
		kpmc_attach_tidy();
		return ret;
	}

	list_for_each_entry(a, &batch, node) {
		list_del_init(&a->symbol->node);
		WRITE_ONCE(a->probe.kprobe.pre_handler, kpmc_probe_entered);
		if (a->leader != a)
			continue;
		kpmc_attach_hold(a, owner, true);
		nr_attached++;
	}
	list_splice_tail(&batch, &kpmc_attachments);
	kpmc_attach_tidy();
	return nr_attached;
}

void kpmc_detach(void)
{
	struct kpmc_attachment *a, *next;
	LIST_HEAD(batch);

	list_for_each_entry_safe(a, next, &kpmc_attachments, node)
		if (a->leader->leaving)
			list_move_tail(&a->node, &batch);
	if (list_empty(&batch))
		return;

	/* No span may open or end while the regions are removed. */
	kpmc_attach_unregister(&batch);
	mutex_lock(&kpmc_mutex);
	list_for_each_entry(a, &batch, node)
		if (a->leader == a)
			kpmc_paths_close(a->function.paths);
	mutex_unlock(&kpmc_mutex);
	synchronize_rcu_expedited();

	kpmc_attach_remove_rows(&batch);
	list_for_each_entry_safe(a, next, &batch, node) {
		kpmc_symbol_free(a->symbol);
		kpmc_attachment_free(a);
	}
	kpmc_attach_tidy();
}
