// SPDX-License-Identifier: GPL-2.0
#include <linux/math.h>
#include <linux/string.h>

#include "debugfs/text.h"

void kpmc_text_word(struct seq_file *m, int width, const char *text)
{
	seq_printf(m, " %*s", width, text);
}

void kpmc_text_count(struct seq_file *m, int width, bool known, u64 value)
{
	if (known)
		seq_printf(m, " %*llu", width, value);
	else
		kpmc_text_word(m, width, "n/a");
}

void kpmc_text_ratio(struct seq_file *m, int width, bool known, u64 num, u64 den,
		     unsigned int scale, unsigned int decimals)
{
	u32 fraction, unit = int_pow(10, decimals);
	u64 whole;

	if (!known || !den)
		return kpmc_text_word(m, width, "n/a");

	whole = div_u64_rem(__kpmc_ratio(num, den, scale * unit), unit, &fraction);
	seq_printf(m, " %*llu.%0*u", width - decimals - 1, whole, decimals, fraction);
}

const char *kpmc_text_label(const struct kpmc_event *event)
{
	return event->type == KPMC_TYPE_TIME ? "time(ns)" : event->name;
}

int kpmc_text_width(const char *heading, int least)
{
	return max_t(int, strlen(heading) + 1, least);
}
