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

static _Thread_local struct {
	uint64_t sum_ns, naming_ns;
	unsigned count;
} batch;

void
cost_count_naming(uint64_t ns)
{
	batch.naming_ns += ns;
}

/* Threads may lose one another's updates, with no harm. */
static void
follow(double span_ns)
{
	static _Atomic bool warm; /* The first batch has all the first times. */
	static _Atomic double mean_ns;
	double old_ns = mean_ns;

	if (!atomic_exchange(&warm, true))
		return;
	if (old_ns != 0)
		span_ns = old_ns + (span_ns - old_ns) / MEMORY;
	mean_ns = span_ns;
	optop_span_cost((uint32_t)span_ns);
}

void
cost_count(uint64_t ns)
{
	double callback_ns;

	if (ns > LONGEST_NS)
		return;
	batch.sum_ns += ns;
	batch.count++;
	if (batch.count < BATCH)
		return;
	callback_ns = ALL_TO_OURS * (double)batch.sum_ns / BATCH +
	    (double)batch.naming_ns / (BATCH * COST_PERIOD);
	memset(&batch, 0, sizeof(batch));
	follow(2 * callback_ns); /* A span is two callbacks. */
}
