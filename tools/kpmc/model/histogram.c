// SPDX-License-Identifier: GPL-2.0
/* Arithmetic on the kernel's sparse histograms. */
#include <math.h>
#include <stdlib.h>

#include "model/histogram.h"

static int order(const struct bucket *a, const struct bucket *b)
{
	if (a->low != b->low)
		return a->low < b->low ? -1 : 1;
	return (a->high > b->high) - (a->high < b->high);
}

/* Equal neighbours merge: every bucket below the floor reads [0, 0]. */
void histogram_append(struct histogram *h, struct bucket b)
{
	if (!b.count)
		return;
	if (h->nr && !order(&h->buckets[h->nr - 1], &b)) {
		h->buckets[h->nr - 1].count = add_counts(h->buckets[h->nr - 1].count, b.count);
		return;
	}
	h->buckets = xgrow(h->buckets, h->nr, sizeof(b));
	h->buckets[h->nr++] = b;
}

void histogram_add(struct histogram *h, const struct histogram *more)
{
	struct histogram sum = {};
	size_t i = 0, j = 0;

	while (i < h->nr || j < more->nr) {
		if (j == more->nr || (i < h->nr && order(&h->buckets[i], &more->buckets[j]) < 0))
			histogram_append(&sum, h->buckets[i++]);
		else
			histogram_append(&sum, more->buckets[j++]);
	}
	histogram_free(h);
	*h = sum;
}

/* Returns false, and leaves @h alone, unless it contains all of @part. */
bool histogram_subtract(struct histogram *h, const struct histogram *part)
{
	struct histogram rest = {};
	size_t j = 0;

	for (size_t i = 0; i < h->nr; i++) {
		struct bucket b = h->buckets[i];

		if (j < part->nr && !order(&b, &part->buckets[j]) &&
		    b.count >= part->buckets[j].count)
			b.count -= part->buckets[j++].count;
		histogram_append(&rest, b);
	}
	if (j < part->nr) {
		histogram_free(&rest);
		return false;
	}
	histogram_free(h);
	*h = rest;
	return true;
}

/* Join neighbours into at most @bins buckets, of about equal width on a log scale. */
void histogram_coarsen(struct histogram *to, const struct histogram *from, size_t bins)
{
	double start, span;
	size_t last = 0;

	*to = (struct histogram){};
	if (from->nr <= bins) {
		histogram_add(to, from);
		return;
	}
	start = log1p(from->buckets[0].low);
	span = log1p(from->buckets[from->nr - 1].high) - start;
	for (size_t i = 0; i < from->nr; i++) {
		const struct bucket *b = &from->buckets[i];
		size_t bin = fmin(bins * (log1p(b->low) - start) / span, bins - 1);

		if (i && bin == last) {
			struct bucket *joined = &to->buckets[to->nr - 1];

			joined->high = b->high;
			joined->count = add_counts(joined->count, b->count);
		} else {
			histogram_append(to, *b);
		}
		last = bin;
	}
}

double histogram_total(const struct histogram *h)
{
	double total = 0;

	for (size_t i = 0; i < h->nr; i++)
		total += h->buckets[i].count;
	return total;
}

/* The middle of the bucket that holds the nearest rank, or NONE. */
s64 histogram_percentile(const struct histogram *h, int percent)
{
	double rank = ceil(histogram_total(h) * percent / 100);

	for (size_t i = 0; i < h->nr; i++) {
		const struct bucket *b = &h->buckets[i];

		rank -= b->count;
		if (rank <= 0)
			return b->low + (b->high - b->low) / 2;
	}
	return NONE;
}

void histogram_free(struct histogram *h)
{
	free(h->buckets);
	*h = (struct histogram){};
}
