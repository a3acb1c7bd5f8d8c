/* Counts by bucket, stored only from the first bucket in use to the last.  Empty when zeroed. */
#ifndef HISTOGRAM_H
#define HISTOGRAM_H

#include "core/base/base.h"
#include "core/segment/bucket.h"

struct histogram {
	uint64_t *counts; /* counts[0] is bucket `first`. */
	unsigned first, n;
};

/* Makes room for the buckets from `first` to `last`, and returns where the count of `first` is. */
uint64_t *histogram_cover(struct histogram *h, unsigned first, unsigned last);

void histogram_add(struct histogram *h, const struct histogram *other);
void histogram_subtract(struct histogram *h, const struct histogram *other);
uint64_t histogram_total(const struct histogram *h);

/* The bucket of the rank-th smallest sample, counting from 1.  There must be that many. */
unsigned histogram_bucket_at(const struct histogram *h, uint64_t rank);

void histogram_free(struct histogram *h);

static inline uint64_t
histogram_count(const struct histogram *h, unsigned bucket)
{
	return bucket - h->first < h->n ? h->counts[bucket - h->first] : 0;
}

#endif
