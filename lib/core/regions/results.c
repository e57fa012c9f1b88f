// SPDX-License-Identifier: GPL-2.0
/*
 * Results for code in the kernel.
 */
#include <kpmc/kpmc.h>
#include <linux/slab.h>

#include "core/counters/counters.h"
#include "core/events/ratios.h"
#include "core/regions/span.h"
#include "core/regions/tally.h"

static int span_value(const struct kpmc_span *span, const char *event, u64 *value)
{
	const struct kpmc_record *record = kpmc_record_here(span->records);
	int i;

	/* While a record is started, the event list cannot change. */
	if (kpmc_record_is_stopped(record) || span->recorded < record->since)
		return -ENODATA;

	i = kpmc_events_find(kpmc_counters_events(), event);
	if (i < 0 || kpmc_mark(&span->marks, net, i) == KPMC_ABSENT)
		return -ENOENT;
	*value = max_t(s64, kpmc_mark(&span->marks, net, i), 0);
	return 0;
}

int kpmc_span_value(const struct kpmc_span *span, const char *event, u64 *value)
{
	int ret;

	if (!span->records || span->stamp)
		return -ENODATA;

	preempt_disable();
	ret = span_value(span, event, value);
	preempt_enable();
	return ret;
}

static int summarize(struct kpmc_tally *tally, const char *name, const char *event,
		     struct kpmc_summary *summary)
{
	const struct kpmc_events *events = kpmc_counters_events();
	int instructions, cycles, i = kpmc_events_find(events, event);
	const struct kpmc_row *row = kpmc_row_find(name);
	const struct kpmc_distribution *d;

	if (!row || i < 0)
		return -ENOENT;
	kpmc_tally_busiest(tally, row);
	if (!kpmc_tally_has(tally, i))
		return -ENOENT;

	d = &tally->event[i];
	*summary = (struct kpmc_summary) {
		.calls = tally->calls,
		.ops = tally->ops,
		.dropped = tally->all_dropped,
		.sum = kpmc_distribution_sum(d),
		.min = d->min,
		.p50 = kpmc_distribution_percentile(d, 50),
		.p99 = kpmc_distribution_percentile(d, 99),
		.max = d->max,
	};
	if (kpmc_ratios_find_ipc(events, &instructions, &cycles))
		summary->ipc = kpmc_ipc(kpmc_distribution_sum(&tally->event[instructions]),
					kpmc_distribution_sum(&tally->event[cycles]));
	return 0;
}

int kpmc_summarize(const char *row, const char *event, struct kpmc_summary *summary)
{
	struct kpmc_tally *tally = kpmc_tally_alloc();
	int ret;

	if (!tally)
		return -ENOMEM;

	mutex_lock(&kpmc_mutex);
	ret = summarize(tally, row, event, summary);
	mutex_unlock(&kpmc_mutex);
	kvfree(tally);
	return ret;
}
