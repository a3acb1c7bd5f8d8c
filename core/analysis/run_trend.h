/* The latest runs' times, on a scale that suits a sparkline. */
#ifndef RUN_TREND_H
#define RUN_TREND_H

#include "core/analysis/latest_runs.h"

struct run_trend {
	struct latest_runs runs;
	double low_ns, high_ns;
};

/* Takes up to `most` runs.  The scale reaches down to the best run, which may be NULL. */
struct run_trend run_trend_of(
    const struct history *history, const struct breakdown *best, size_t most);

/* Where one of the trend's runs lies on the scale: from an eighth, which still shows, to 1. */
double run_trend_level(const struct run_trend *trend, size_t index);

#endif
