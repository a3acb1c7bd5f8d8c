/*
 * What recording costs.  The time in the file and between nodes is all the profiler's, and can be
 * measured.  But it also spends some inside each node, which is most of a tiny one.  That is taken
 * to be in proportion to the time between them, as it was found to be on chains of tiny nodes.
 *
 * Threads may lose one another's updates here, which does an estimate no harm.
 */
#include "collectors/engines/ort/ort.h"
#include "core/base/hash.h"

#define INSIDE_TO_BETWEEN 0.75
#define LEAST_BARE 0.15 /* Of the nodes' times. */
#define CALL_NS 5000	/* A bare call of Run, outside its nodes. */
#define MEMORY 0.95	/* Of the sums, from one run to the next. */
#define DRIFT 1.02	/* How fast a least time is forgotten, from one run to the next. */
#define LABELS 256

/* On a busy machine, a wait for the CPU would pass for a node's work.  So the least times count. */
struct least {
	_Atomic double all_ns, run_ns, work_ns;
};

static double
least_of(_Atomic double *least_ns, uint64_t ns)
{
	double drifted_ns = *least_ns * DRIFT;
	double result = drifted_ns > 0 && drifted_ns < (double)ns ? drifted_ns : (double)ns;

	*least_ns = result;
	return result;
}

void
cost_count(const char *label, uint64_t call_ns, uint64_t profiled_ns, struct work work)
{
	static struct least by_label[LABELS];
	static _Atomic double all_sum, bare_sum;
	struct least *least = &by_label[hash_bytes(0, label, strlen(label)) % LABELS];
	double all_ns = least_of(&least->all_ns, call_ns);
	double run_ns = least_of(&least->run_ns, profiled_ns);
	double work_ns = least_of(&least->work_ns, work.ns);
	double between_ns = run_ns > work_ns ? run_ns - work_ns : 0;
	double bare_ns = work_ns - INSIDE_TO_BETWEEN * between_ns;
	double all, bare;

	if (bare_ns < LEAST_BARE * work_ns)
		bare_ns = LEAST_BARE * work_ns;
	all = MEMORY * all_sum + all_ns;
	bare = MEMORY * bare_sum + bare_ns + CALL_NS;
	all_sum = all;
	bare_sum = bare;
	optop_run_cost(all > bare ? all / bare - 1 : 0);
	if (work.nodes > 0)
		optop_span_cost((uint32_t)(less((uint64_t)all_ns, (uint64_t)bare_ns) / work.nodes));
}
