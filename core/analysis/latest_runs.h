/* The end of a history, and the range of its runs' durations. */
#ifndef LATEST_RUNS_H
#define LATEST_RUNS_H

#include "core/analysis/run_summary.h"

struct latest_runs {
	const struct past_run *at; /* Points into the history. */
	size_t n;
	double shortest_ns, longest_ns;
};

/*
 * Up to `most` runs of a history that is not empty.  Run 0 would dwarf the others, so it is left
 * out if it comes first and is not alone.
 */
struct latest_runs latest_runs_of(const struct history *history, size_t most);

#endif
