/*
 * Which run is the best and which the slowest.  The writer of a segment and every reader of a file
 * must agree, so both ask here.
 */
#ifndef RUN_RULES_H
#define RUN_RULES_H

#include <stdbool.h>
#include <stdint.h>

struct rival {
	uint64_t index, duration_ns;
};

/* The first run loads code and fills caches.  It is left out of whatever stands for the usual. */
static inline bool
run_is_warm_up(uint64_t index)
{
	return index == 0;
}

/* A tie goes to the earlier run. */
static inline bool
run_is_better(struct rival a, struct rival b)
{
	if (a.duration_ns != b.duration_ns)
		return a.duration_ns < b.duration_ns;
	return a.index < b.index;
}

/* The warm-up is the slowest only while it is alone.  A tie goes to the earlier run. */
static inline bool
run_is_slower(struct rival a, struct rival b)
{
	if (run_is_warm_up(a.index) != run_is_warm_up(b.index))
		return run_is_warm_up(b.index);
	if (a.duration_ns != b.duration_ns)
		return a.duration_ns > b.duration_ns;
	return a.index < b.index;
}

#endif
