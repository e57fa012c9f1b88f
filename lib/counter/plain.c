// SPDX-License-Identifier: GPL-2.0
#include <kpmc/counter.h>
#include <linux/cpu.h>

#include "core/arch/arch.h"
#include "core/counters/cores.h"
#include "counter/cpu_counter.h"
#include "counter/plain.h"
#include "feature.h"

/* Built-in code can call before kpmc's own initcall. */
static bool ready;

static int identify_cpus(struct kpmc_error *error)
{
	unsigned int cpu;
	int ret = 0;

	cpus_read_lock();
	for_each_online_cpu(cpu)
		ret = ret ?: PTR_ERR_OR_ZERO(kpmc_cores_identify(cpu, error));
	cpus_read_unlock();
	return ret;
}

int kpmc_counter_parse(struct kpmc_events *events, const char *text, struct kpmc_error *error)
{
	unsigned int i;
	int ret;

	/* Pairs with the release in kpmc_counter_init(). */
	if (!smp_load_acquire(&ready))
		return kpmc_fail(error, -EAGAIN, "kpmc has not started yet");

	ret = kpmc_events_parse(events, text ?: "", kpmc_arch_vendor(), error) ?:
	      identify_cpus(error);
	for (i = 0; !ret && i < events->nr; i++)
		ret = kpmc_cores_check_event(&events->event[i], error);
	return ret;
}

void *kpmc_counter_refuse(int code, const struct kpmc_error *error)
{
	pr_err("cannot open a counter: %s\n", code == -ENOMEM ? "out of memory" : error->text);
	/* It often ends up as a module's, and insmod words -ENOENT as "unknown symbol". */
	return ERR_PTR(code == -ENOENT ? -EOPNOTSUPP : code);
}

static int kpmc_counter_init(void)
{
	int ret = kpmc_cpu_counter_init();

	/* Whoever sees it must also see the layers below ready. */
	smp_store_release(&ready, !ret);
	return ret;
}

const struct kpmc_feature kpmc_counter_feature = {
	.name = "counter",
	.init = kpmc_counter_init,
	.exit = kpmc_cpu_counter_exit,
	.layout = __KPMC_COUNTER_LAYOUT,
};
