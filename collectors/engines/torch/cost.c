/*
 * What a span costs.  That is three times as much in a large model as in a loop of tiny ops, since
 * it is mostly cache misses.  So some of our callbacks are timed as the job runs.  torch's own work
 * for a callback cannot be timed, but misses the caches as ours does, and is taken to be in
 * proportion.
 */
#include "collectors/engines/torch/torch.h"

/* It is from 2.7 to 3.5 on the workloads of `make bench`. */
#define ALL_TO_OURS 3.0
/* A callback that takes longer was interrupted, or met its op for the first time. */
#define LONGEST_NS 10000
#define BATCH 32 /* Timings between updates. */
#define MEMORY 8 /* Batches in the running mean. */

void
cost_count(uint64_t ns)
{
	static _Thread_local struct {
		uint64_t sum_ns;
		unsigned count;
	} batch;
	static _Atomic double mean_ns; /* Threads may lose one another's updates, with no harm. */
	double span_ns, old_ns = mean_ns;

	if (ns > LONGEST_NS)
		return;
	batch.sum_ns += ns;
	if (++batch.count < BATCH)
		return;
	span_ns = ALL_TO_OURS * 2 * (double)batch.sum_ns / BATCH; /* A span is two callbacks. */
	batch.sum_ns = batch.count = 0;
	mean_ns = span_ns = old_ns == 0 ? span_ns : old_ns + (span_ns - old_ns) / MEMORY;
	optop_span_cost((uint32_t)span_ns);
}
