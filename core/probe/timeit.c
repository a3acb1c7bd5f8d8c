/* optop_timeit(): a function, timed as runs. */
#include <time.h>

#include "core/probe/logarithm.h"
#include "core/probe/probe.h"
#include "core/segment/run_rules.h"

struct optop_timing
optop_timeit(const char *label, void (*fn)(void *), void *arg, unsigned iterations, unsigned batch,
    void (*on_best)(void *))
{
	uint64_t best_ns = UINT64_MAX;
	double log2_sum = 0;
	unsigned log_count = 0;

	if (fn == NULL || iterations == 0)
		return (struct optop_timing){ 0, 0 };
	if (batch == 0)
		batch = 1;
	for (unsigned i = 0; i < iterations; i++) {
		uint64_t ns;

		optop_run_begin(label);
		ns = clock_read(CLOCK_MONOTONIC);
		for (unsigned j = 0; j < batch; j++)
			fn(arg);
		ns = clock_read(CLOCK_MONOTONIC) - ns;
		optop_run_end_timed(ns);

		if (!run_is_warm_up(i) || iterations == 1) {
			log2_sum += log2_of(ns > 0 ? (double)ns : 1);
			log_count++;
		}
		if (ns < best_ns) {
			best_ns = ns;
			if (on_best != NULL)
				on_best(arg);
		}
	}
	return (
	    struct optop_timing){ exp2_of(log2_sum / log_count) / batch, (double)best_ns / batch };
}
