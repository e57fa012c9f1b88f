// SPDX-License-Identifier: GPL-2.0
/*
 * The command "callees". It has learn.c watch some calls of an attached function, the root.
 * Then it attaches what ran below those, but for what is too deep or too hot.
 */
#include <linux/slab.h>
#include <linux/sort.h>
#include <linux/timekeeping.h>
#include <linux/workqueue.h>

#include "attach/attach.h"
#include "attach/callees.h"
#include "attach/learn.h"
#include "attach/unsafe.h"
#include "core/lock.h"
#include "debugfs/command.h"

/*
 * A probe slows every call of its function, also those that are not measured. These are the
 * hits that each CPU may take in a second: outside the root, and below it.
 */
#define MAX_OUTSIDE_RATE	300000
#define MAX_INSIDE_RATE		2000000
/* With fewer hits than this, a function's rate is not known well enough to leave it out. */
#define MIN_HITS		100
/* Below the root, only a helper that runs this often in each call is left out as too hot. */
#define MIN_HITS_PER_CALL	4
/* And not from a tree as small as this. */
#define SMALL_TREE		32

/* The hook slows the whole machine, so it goes if nobody looks after it for this long. */
#define PATIENCE		(60 * HZ)

/* The refusals that this file makes itself. */
#define TOO_DEEP		(-ELOOP)
#define TOO_HOT			(-EOVERFLOW)

static void kpmc_callees_give_up(struct work_struct *work);
static DECLARE_DELAYED_WORK(give_up_work, kpmc_callees_give_up);

/* Changed with both kpmc_attach_mutex and kpmc_mutex held. */
static struct kpmc_attachment *root;
static unsigned int root_owner;
static unsigned int depth_limit;	/* 0 while it is learning */
static LIST_HEAD(left_out);		/* symbols */

static void kpmc_callees_set_learning(bool learns)
{
	struct kpmc_attachment *a;

	kpmc_for_each_entry_of(a, root)
		WRITE_ONCE(a->probe.learns, learns);
}

/* Forget the root, and mark its callees as leaving. */
static void kpmc_callees_end(void)
{
	struct kpmc_attachment *a;

	kpmc_learn_stop();
	kpmc_learn_free();
	kpmc_callees_set_learning(false);
	WRITE_ONCE(root->function.levels, 0);

	mutex_lock(&kpmc_mutex);
	kpmc_for_each_attachment(a) {
		if (a->root) {
			a->root = NULL;
			a->leaving = true;
		}
	}
	root = NULL;
	depth_limit = 0;
	kpmc_symbols_free(&left_out);
	mutex_unlock(&kpmc_mutex);
}

void kpmc_callees_follow_root(void)
{
	if (root && root->leaving)
		kpmc_callees_end();
}

void kpmc_callees_session_closed(unsigned int owner)
{
	if (root && root_owner == owner)
		kpmc_callees_end();
}

static void kpmc_callees_give_up(struct work_struct *work)
{
	mutex_lock(&kpmc_attach_mutex);
	if (root && !depth_limit)
		kpmc_callees_end();
	mutex_unlock(&kpmc_attach_mutex);
}

void kpmc_callees_exit(void)
{
	cancel_delayed_work_sync(&give_up_work);
}

static struct kpmc_attachment *kpmc_callees_find_root(const char *name)
{
	struct kpmc_attachment *a;

	name += str_has_prefix(name, KPMC_ROW_PREFIX);
	kpmc_for_each_attachment(a)
		if (a->leader == a && !strcmp(kpmc_attachment_name(a), name))
			return a;
	return NULL;
}

static int kpmc_callees_learn(const char *name, unsigned int owner, struct kpmc_error *error)
{
	struct kpmc_attachment *a, *leader = kpmc_callees_find_root(name);
	unsigned long entries[KPMC_MAX_ROOT_ENTRIES] = {};
	unsigned int nr = 0;
	int ret;

	if (root)
		return kpmc_fail(error, -EBUSY, "the callees of %.128s are being measured; %s",
				 kpmc_attachment_name(root), "there can be one root at a time");
	if (!leader)
		return kpmc_fail(error, -ENOENT, "%.128s is not attached", name);

	kpmc_for_each_entry_of(a, leader)
		if (nr < ARRAY_SIZE(entries))
			entries[nr++] = (unsigned long)a->probe.kprobe.addr;
	ret = kpmc_learn_start(entries, error);
	if (ret)
		return ret;

	mutex_lock(&kpmc_mutex);
	root = leader;
	root_owner = owner;
	mutex_unlock(&kpmc_mutex);
	kpmc_callees_set_learning(true);
	mod_delayed_work(system_unbound_wq, &give_up_work, PATIENCE);
	return 0;
}

/* A function that was found, while it is decided whether to attach it. */
struct candidate {
	struct kpmc_symbol *symbol;
	const struct kpmc_found *found;
	u64 hits;			/* those that are being limited */
};

static int kpmc_callees_compare_hits(const void *a, const void *b)
{
	const struct candidate *first = a, *second = b;

	return (first->hits < second->hits) - (first->hits > second->hits);
}

/*
 * Refuse the hottest of the @nr @candidates, until the rest would stay within the rate. That
 * is the one for calls @inside the root, or else for those outside.
 */
static void kpmc_callees_cool(struct candidate *candidates, unsigned int nr, bool inside,
			      const struct kpmc_learning *learning, u64 elapsed_us)
{
	u64 rate = (u64)(inside ? MAX_INSIDE_RATE : MAX_OUTSIDE_RATE) * num_online_cpus();
	u64 least = max_t(u64, MIN_HITS, inside ? MIN_HITS_PER_CALL * learning->calls : 0);
	u64 total = 0, budget = div_u64(rate * elapsed_us, USEC_PER_SEC);
	unsigned int kept = 0;
	struct candidate *c;

	for (c = candidates; c < candidates + nr; c++) {
		c->hits = inside ? c->found->inside : c->found->outside;
		if (c->symbol->refusal)
			c->hits = 0;
		kept += !c->symbol->refusal;
		total += c->hits;
	}
	sort(candidates, nr, sizeof(*candidates), kpmc_callees_compare_hits, NULL);

	for (c = candidates; c < candidates + nr && total > budget && c->hits >= least; c++) {
		if (inside && kept-- <= SMALL_TREE)
			break;
		total -= c->hits;
		kpmc_symbol_refuse(c->symbol, TOO_HOT, " is called %llu times a second %s the root",
				   div64_u64(c->hits * USEC_PER_SEC, elapsed_us),
				   inside ? "below" : "outside");
	}
}

/* Put what has been learned on the list @symbols, with a refusal for what is left out. */
static int kpmc_callees_choose(struct list_head *symbols, unsigned int depth,
			       const struct kpmc_learning *learning, u64 elapsed_us)
{
	struct candidate *candidates = kvcalloc(KPMC_MAX_FOUND, sizeof(*candidates), GFP_KERNEL);
	struct kpmc_found *found = kvcalloc(KPMC_MAX_FOUND, sizeof(*found), GFP_KERNEL);
	unsigned int i, nr_found, nr = 0;
	struct kpmc_symbol *symbol;
	int ret = -ENOMEM;

	if (!candidates || !found)
		goto free;

	nr_found = kpmc_learn_results(found);
	for (i = 0; i < nr_found; i++) {
		symbol = kpmc_symbol_at(found[i].address);
		if (IS_ERR(symbol))
			goto free;
		if (!symbol || kpmc_symbol_is_machinery(symbol)) {
			kfree(symbol);
			continue;
		}
		if (found[i].depth > depth)
			kpmc_symbol_refuse(symbol, TOO_DEEP, " is more than %u level%s down", depth,
					   depth == 1 ? "" : "s");
		list_add_tail(&symbol->node, symbols);
		candidates[nr++] = (struct candidate) { symbol, &found[i] };
	}

	kpmc_callees_cool(candidates, nr, false, learning, elapsed_us);
	kpmc_callees_cool(candidates, nr, true, learning, elapsed_us);
	ret = 0;
free:
	kvfree(found);
	kvfree(candidates);
	return ret;
}

static int kpmc_callees_attach(const char *depth_text, struct kpmc_error *error)
{
	struct kpmc_learning learning = kpmc_learn_progress();
	u64 elapsed_us, depth = KPMC_MAX_DEPTH;
	struct kpmc_symbol *symbol, *next;
	LIST_HEAD(unwanted);
	LIST_HEAD(symbols);
	int ret;

	if (!root || depth_limit)
		return kpmc_fail(error, -EINVAL, "no callees are being learned; %s",
				 "start with 'callees learn FUNCTION'");
	if (depth_text) {
		ret = kpmc_parse_number(depth_text, "DEPTH", 1, KPMC_MAX_DEPTH, &depth, error);
		if (ret)
			return ret;
	}
	if (!learning.calls)
		return kpmc_fail(error, -EAGAIN, "%.128s has not been called yet",
				 kpmc_attachment_name(root));

	elapsed_us = div_u64(ktime_get_mono_fast_ns() - learning.since_ns, NSEC_PER_USEC) + 1;
	kpmc_learn_stop();
	ret = kpmc_callees_choose(&symbols, depth, &learning, elapsed_us);
	list_for_each_entry_safe(symbol, next, &symbols, node)
		if (symbol->refusal)
			list_move_tail(&symbol->node, &unwanted);
	kpmc_symbols_group(&symbols);
	kpmc_symbols_group(&unwanted);

	if (ret)
		kpmc_fail(error, ret, "no memory for the callees (-ENOMEM)");
	else
		ret = kpmc_attach(&symbols, root, root_owner, error);
	list_splice(&unwanted, &symbols);
	if (ret < 0) {
		kpmc_symbols_free(&symbols);
		kpmc_callees_end();
		return ret;
	}

	WRITE_ONCE(root->function.levels, depth);
	kpmc_callees_set_learning(false);
	kpmc_learn_free();
	mutex_lock(&kpmc_mutex);
	depth_limit = depth;
	list_splice(&symbols, &left_out);
	mutex_unlock(&kpmc_mutex);
	return 0;
}

int kpmc_callees_command(char **argv, unsigned int owner, struct kpmc_error *error)
{
	if (!strcasecmp(argv[0], "learn") && argv[1])
		return kpmc_callees_learn(argv[1], owner, error);
	if (!strcasecmp(argv[0], "attach"))
		return kpmc_callees_attach(argv[1], error);
	if (strcasecmp(argv[0], "off") || argv[1])
		return kpmc_fail(error, -EINVAL, "usage: callees " KPMC_CALLEES_USAGE);

	if (root) {
		kpmc_callees_end();
		kpmc_detach();
	}
	return 0;
}

static const char *kpmc_callees_reason(const struct kpmc_symbol *symbol)
{
	if (symbol->refusal == TOO_DEEP)
		return "deep";
	return symbol->refusal == TOO_HOT ? "hot" : "unprobeable";
}

void kpmc_callees_json(struct kpmc_json *json, const char *key)
{
	struct kpmc_learning learning = kpmc_learn_progress();
	const struct kpmc_symbol *symbol;

	kpmc_json_open(json, key, '{');
	kpmc_json_string(json, "root", root ? root->function.paths->name : NULL);
	if (!root)
		return kpmc_json_close(json, '}');

	kpmc_json_string(json, "state", depth_limit ? "measuring" : "learning");
	kpmc_json_u64(json, "calls", learning.calls);
	kpmc_json_u64(json, "quiet_calls", learning.quiet_calls);
	kpmc_json_u64(json, "found", learning.found);
	kpmc_json_maybe(json, "depth", depth_limit, depth_limit);

	kpmc_json_open(json, "left_out", '[');
	list_for_each_entry(symbol, &left_out, node) {
		if (!symbol->refusal)
			continue;
		kpmc_json_open(json, NULL, '{');
		kpmc_json_string(json, "function", kpmc_symbol_name(symbol));
		kpmc_json_string(json, "module", symbol->module);
		kpmc_json_string(json, "reason", kpmc_callees_reason(symbol));
		kpmc_json_string(json, "cause", symbol->cause.text);
		kpmc_json_close(json, '}');
	}
	kpmc_json_close(json, ']');
	kpmc_json_close(json, '}');
}

int kpmc_callees_show(struct kpmc_text *text)
{
	struct kpmc_json json = { .text = text };

	if (root && !depth_limit)
		mod_delayed_work(system_unbound_wq, &give_up_work, PATIENCE);
	kpmc_callees_json(&json, NULL);
	return 0;
}
