/* The columns of a benchmark's cases. */
#include <math.h>

#include "core/grid/bench_columns.h"

#define CASE(field) offsetof(struct bench_case, field)

enum figure_of_case {
	RUNS = PASSES,
	ALLOC,
	CHANGE
}; /* Or a pass, or a percentile of the wall clock. */

static struct value
case_figure(const struct grid *grid, const void *row, size_t which)
{
	const struct bench_case *c = row;
	uint64_t runs = plus(c->passes[PASS_FORWARD].calls, c->passes[PASS_WALL].calls);

	(void)grid;
	if (which < PASSES)
		return (struct value){ bench_case_pass_ns(c, (enum pass)which) };
	if (which == RUNS)
		return value_of(runs > 0 ? runs : UNKNOWN);
	if (which == ALLOC)
		return (struct value){ bench_case_alloc_bytes(c) };
	if (which == CHANGE)
		return (struct value){ 100 * (bench_case_ns(c) / c->then_ns - 1) };
	return value_of(stats_percentile(&c->passes[PASS_WALL], (unsigned)which));
}

/* clang-format off */
static const struct column case_columns[] = {
	{ "name",           "OP",       UNIT_TEXT,   14, 0, EVERYWHERE, column_text, CASE(name) },
	{ "inputs",         "INPUTS",   UNIT_TEXT,   16, 0, EVERYWHERE, column_text, CASE(inputs) },
	{ "category",       "CATEGORY", UNIT_TEXT,   13, 5, EVERYWHERE, column_text, CASE(category) },
	{ "device",         "DEVICE",   UNIT_TEXT,    6, 6, IN_CSV,     column_text, CASE(device) },
	{ "runs",           "RUNS",     UNIT_INDEX,   4, 6, IN_CSV,     case_figure, RUNS },
	{ "forward_ns",     "FORWARD",  UNIT_NS,      7, 0, EVERYWHERE, case_figure, PASS_FORWARD },
	{ "backward_ns",    "BACKWARD", UNIT_NS,      7, 0, EVERYWHERE, case_figure, PASS_BACKWARD },
	{ "alloc_bytes",    "ALLOC",    UNIT_BYTES,   7, 3, EVERYWHERE, case_figure, ALLOC },
	{ "mean_ns",        "MEAN",     UNIT_NS,      6, 0, EVERYWHERE, case_figure, PASS_WALL },
	{ "p50_ns",         "P50",      UNIT_NS,      6, 1, EVERYWHERE, case_figure, 50 },
	{ "p90_ns",         "P90",      UNIT_NS,      6, 4, EVERYWHERE, case_figure, 90 },
	{ "p99_ns",         "P99",      UNIT_NS,      6, 3, EVERYWHERE, case_figure, 99 },
	{ "baseline_ns",    "&",        UNIT_NS,      6, 0, EVERYWHERE, column_real, CASE(then_ns) },
	{ "change_percent", "vs &",     UNIT_GROWTH,  7, 2, EVERYWHERE, case_figure, CHANGE },
	{ "failure",        "FAILURE",  UNIT_TEXT,   14, 0, EVERYWHERE, column_text, CASE(failure) },
};
/* clang-format on */

struct grid
grid_of_cases(const struct bench_cases *cases)
{
	return (struct grid){ case_columns, COUNT(case_columns), cases->all.at, cases->all.n,
		sizeof(struct bench_case), .reference = cases->against_job ? "JOB" : "BASE" };
}
