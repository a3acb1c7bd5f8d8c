#include <math.h>

#include "core/analysis/run_trend.h"

#define LOWEST_LEVEL 0.125
#define LEAST_RANGE 1.25 /* The top of the scale over its bottom, so that noise looks flat. */

struct run_trend
run_trend_of(const struct history *history, const struct breakdown *best, size_t most)
{
	struct run_trend trend = { latest_runs_of(history, most) };

	trend.low_ns = trend.runs.shortest_ns;
	if (best != NULL)
		trend.low_ns = fmin(trend.low_ns, (double)best->run.duration_ns);
	trend.high_ns = fmax(trend.runs.longest_ns, trend.low_ns * LEAST_RANGE);
	return trend;
}

double
run_trend_level(const struct run_trend *trend, size_t index)
{
	double above_ns = (double)trend->runs.at[index].run.duration_ns - trend->low_ns;

	return LOWEST_LEVEL + (1 - LOWEST_LEVEL) * above_ns / (trend->high_ns - trend->low_ns);
}
