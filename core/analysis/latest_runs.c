#include <math.h>

#include "core/analysis/latest_runs.h"
#include "core/segment/run_rules.h"

struct latest_runs
latest_runs_of(const struct history *history, size_t most)
{
	size_t first = less(history->runs.n, most);
	struct latest_runs latest = { .shortest_ns = INFINITY, .longest_ns = 0 };

	if (first + 1 < history->runs.n && run_is_warm_up(history->runs.at[first].run.index))
		first++;
	latest.at = &history->runs.at[first];
	latest.n = history->runs.n - first;
	for (size_t i = 0; i < latest.n; i++) {
		double duration_ns = (double)latest.at[i].run.duration_ns;

		latest.shortest_ns = fmin(latest.shortest_ns, duration_ns);
		latest.longest_ns = fmax(latest.longest_ns, duration_ns);
	}
	return latest;
}
