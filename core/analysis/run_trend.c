#include <math.h>

#include "core/analysis/run_trend.h"

#define LOWEST_LEVEL 0.125
#define LEAST_RANGE 1.25 /* The top of the scale over its bottom, so that noise looks flat. */

static double
duration_ns(const struct run_trend *trend, size_t index)
{
	return (double)trend->history->runs.at[trend->first + index].run.duration_ns;
}

struct run_trend
run_trend_of(const struct history *history, const struct breakdown *best, size_t most)
{
	struct run_trend trend = {
		.history = history,
		.first = less(history->runs.n, most),
		.low_ns = best != NULL ? (double)best->run.duration_ns : INFINITY,
	};

	/* Run 0 warms up, and would flatten the others. */
	if (trend.first + 1 < history->runs.n && history->runs.at[trend.first].run.index == 0)
		trend.first++;
	trend.count = history->runs.n - trend.first;
	for (size_t i = 0; i < trend.count; i++) {
		trend.low_ns = fmin(trend.low_ns, duration_ns(&trend, i));
		trend.high_ns = fmax(trend.high_ns, duration_ns(&trend, i));
	}
	trend.high_ns = fmax(trend.high_ns, trend.low_ns * LEAST_RANGE);
	return trend;
}

double
run_trend_level(const struct run_trend *trend, size_t index)
{
	double above_ns = duration_ns(trend, index) - trend->low_ns;

	return LOWEST_LEVEL + (1 - LOWEST_LEVEL) * above_ns / (trend->high_ns - trend->low_ns);
}
