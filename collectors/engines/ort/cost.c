/*
 * What recording costs.  The time in the file and between nodes is all the profiler's, and can be
 * measured.  But it also spends some inside each node, which is most of a tiny one.  That is taken
 * to be in proportion to the time between them, as it was found to be on chains of tiny nodes.
 */
#include "collectors/engines/ort/ort.h"

#define INSIDE_TO_BETWEEN 0.75
#define LEAST_BARE 0.15 /* Of the nodes' times. */
#define CALL_NS 5000	/* A bare call of Run, outside its nodes. */
#define MEMORY 0.95	/* Of the sums, from one run to the next. */

void
cost_count(uint64_t all_ns, uint64_t run_ns, struct work work)
{
	/* Threads may lose one another's updates, which does an estimate no harm. */
	static _Atomic double all_sum, bare_sum;
	double bare_ns = (double)work.ns - INSIDE_TO_BETWEEN * (double)less(run_ns, work.ns);
	double all, bare;

	if (bare_ns < LEAST_BARE * (double)work.ns)
		bare_ns = LEAST_BARE * (double)work.ns;
	all_sum = all = MEMORY * all_sum + (double)all_ns;
	bare_sum = bare = MEMORY * bare_sum + bare_ns + CALL_NS;
	optop_run_cost(all > bare ? all / bare - 1 : 0);
	optop_span_cost((uint32_t)(less(all_ns, (uint64_t)bare_ns) / (work.nodes + !work.nodes)));
}
