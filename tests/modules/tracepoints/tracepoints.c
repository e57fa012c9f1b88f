// SPDX-License-Identifier: GPL-2.0
/* The parameter "hooks" lists each function on one of the kernel's tracepoints, a line each. */
#include <linux/module.h>
#include <linux/tracepoint.h>

struct listing {
	char *page;
	int length;
};

static void list_hooks(struct tracepoint *tracepoint, void *data)
{
	struct listing *listing = data;
	struct tracepoint_func *hook;

	rcu_read_lock();
	for (hook = rcu_dereference(tracepoint->funcs); hook && hook->func; hook++)
		listing->length += scnprintf(listing->page + listing->length,
					     PAGE_SIZE - listing->length, "%s %ps\n",
					     tracepoint->name, hook->func);
	rcu_read_unlock();
}

static int get_hooks(char *page, const struct kernel_param *param)
{
	struct listing listing = { .page = page };

	for_each_kernel_tracepoint(list_hooks, &listing);
	return listing.length;
}

static const struct kernel_param_ops hooks_ops = { .get = get_hooks };
module_param_cb(hooks, &hooks_ops, NULL, 0444);

MODULE_DESCRIPTION("Lists what is hooked to the kernel's tracepoints");
MODULE_LICENSE("GPL");
