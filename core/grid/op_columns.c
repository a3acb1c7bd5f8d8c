/* The columns of each table.  A new one is a line here, and a getter if none of these will do. */
#include <math.h>

#include "core/grid/grid.h"
#include "core/analysis/row_changes.h"

#define ROW(field) offsetof(struct op_row, field)
#define RUNS(field) offsetof(struct run_summary, field)
#define PAST(field) offsetof(struct past_run, field)
#define NUMBER(x) ((struct value){ .number = (x) })

enum statistic {
	MEAN = 100,
	STD,
	LOW,
	MIN_AT,
	MIN_INDEX,
	HIGH,
	MAX_AT,
	MAX_INDEX
}; /* Or a percentile. */

static struct value
statistic(const struct stats *s, size_t which)
{
	uint64_t index = which < HIGH ? s->min_index : s->max_index;
	struct value value;

	if (which < MEAN)
		return value_of(stats_percentile(s, (unsigned)which));
	if (which <= STD)
		return NUMBER(which == MEAN ? stats_mean(s) : stats_std(s));
	if (which == MIN_INDEX || which == MAX_INDEX)
		return value_of(s->calls > 0 ? index : UNKNOWN);
	value = value_of(which < HIGH ? stats_min(s) : stats_max(s));
	value.approximate = s->approximate;
	value.index = which == MIN_AT || which == MAX_AT ? index + 1 : 0;
	return value;
}

static struct value
op_statistic(const struct grid *grid, const void *row, size_t which)
{
	(void)grid;
	return statistic(&((const struct op_row *)row)->stats, which);
}

static struct value
op_name(const struct grid *grid, const void *row, size_t arg)
{
	const struct op_row *r = row;

	(void)grid, (void)arg;
	return (struct value){ NAN, .text = r->title, .branch = r->divisible };
}

static struct value
op_spark(const struct grid *grid, const void *row, size_t arg)
{
	const struct stats *stats = &((const struct op_row *)row)->stats;

	(void)grid, (void)arg;
	return (struct value){ NAN, .stats = stats_has_histogram(stats) ? stats : NULL };
}

static struct value
op_bar(const struct grid *grid, const void *row, size_t offset)
{
	return (struct value){ column_real(grid, row, offset).number / grid->peak,
		.noise = !op_row_changed(row) };
}

static struct value
op_time(const struct grid *grid, const void *row, size_t per_run_only)
{
	if (per_run_only && grid->table->per != PER_RUN)
		return NUMBER(NAN);
	return NUMBER(op_row_unit_ns(grid->table, row));
}

static struct value
op_calls(const struct grid *grid, const void *row, size_t arg)
{
	(void)arg;
	return NUMBER(op_row_unit_calls(grid->table, row));
}

static struct value
op_change(const struct grid *grid, const void *row, size_t arg)
{
	(void)grid, (void)arg;
	return (
	    struct value){ ((const struct op_row *)row)->change_ns, .noise = !op_row_changed(row) };
}

static struct value
op_reason(const struct grid *grid, const void *row, size_t arg)
{
	(void)grid, (void)arg;
	return (struct value){ NAN, .text = change_names[((const struct op_row *)row)->change] };
}

static struct value
op_phase(const struct grid *grid, const void *row, size_t phase)
{
	const struct op_row *r = row;

	(void)grid;
	return value_of(r->kind != ROW_GAPS ? r->phase_ns[phase] : UNKNOWN);
}

/* Only where there is a backward pass to tell the forward one from. */
static struct value
op_phase_share(const struct grid *grid, const void *row, size_t phase)
{
	const struct op_row *r = row;

	if (grid->table->phase_ns[PHASE_BACKWARD] == 0 || r->phase_ns[phase] == 0)
		return NUMBER(NAN);
	return NUMBER(
	    known(r->phase_ns[phase]) / known(r->sums.self_ns) * op_row_unit_ns(grid->table, r));
}

/* A figure of all the calls in the window, scaled to those in one unit of work. */
static double
per_unit(const struct grid *grid, const struct op_row *row, uint64_t n)
{
	if (grid->table->per != PER_RUN)
		return known(n) / grid->table->units;
	return known(n) / known(row->stats.calls) * op_row_unit_calls(grid->table, row);
}

static struct value
op_unit_total(const struct grid *grid, const void *row, size_t arg)
{
	const struct op_row *r = row;

	(void)arg;
	if (grid->table->per != PER_RUN || r->sums.total_ns == UNKNOWN)
		return NUMBER(per_unit(grid, r, r->sums.total_ns));
	return NUMBER(known(r->whole.total_ns) / op_row_units(grid->table, r));
}

static struct value
op_alloc(const struct grid *grid, const void *row, size_t for_unit)
{
	const struct op_row *r = row;
	uint64_t bytes = r->stats.has_alloc ? r->stats.alloc_bytes : UNKNOWN;

	return for_unit ? NUMBER(per_unit(grid, r, bytes)) : value_of(bytes);
}

static struct value
process_time(const struct grid *grid, const void *row, size_t data)
{
	const struct op_row *r = row;

	(void)grid;
	if (r->own_runs == 0 || r->run_ns == 0)
		return NUMBER(NAN);
	return NUMBER(data ? (double)r->data_ns / r->own_runs : r->run_ns);
}

/* clang-format off */
static const struct column op_columns[] = {
	/* key              title       unit          width drop where   value */
	{ "name",           "OP",       UNIT_TEXT,    24,  0, EVERYWHERE, op_name, 0 },
	{ "device",         "DEVICE",   UNIT_TEXT,     6,  0, IF_VARIED,  column_text, ROW(device) },
	{ "self_percent",   "SELF%",    UNIT_PERCENT,  6,  0, EVERYWHERE, column_real, ROW(share) },
	{ "bar",            "",         UNIT_BAR,      8,  4, ON_SCREEN,  op_bar, ROW(share) },
	{ "self_ns",        "SELF",     UNIT_NS,       7,  1, IN_REPORTS, column_integer, ROW(sums.self_ns) },
	{ "total_ns",       "TOTAL",    UNIT_NS,       7,  7, IN_REPORTS, column_integer, ROW(sums.total_ns) },
	{ "time",           "$@",       UNIT_SCALED,   7,  1, ON_SCREEN,  op_time, false },
	{ "self_per_run_ns", "$/RUN",   UNIT_SCALED,   7,  4, IN_REPORTS, op_time, true },
	{ "change_ns",      "vs &",     UNIT_CHANGE,   7,  3, EVERYWHERE, op_change, 0 },
	{ "calls",          "CALLS",    UNIT_INDEX,    6,  2, IN_REPORTS, column_integer, ROW(sums.calls) },
	{ "count",          "CALLS",    UNIT_COUNT,    5,  2, ON_SCREEN,  op_calls, 0 },
	{ "inclusive",      "TOTAL",    UNIT_SCALED,   7,  7, ON_SCREEN,  op_unit_total, 0 },
	{ "fwd",            "FWD",      UNIT_SCALED,   7,  9, ON_SCREEN,  op_phase_share, PHASE_FORWARD },
	{ "bwd",            "BWD",      UNIT_SCALED,   7,  9, ON_SCREEN,  op_phase_share, PHASE_BACKWARD },
	{ "mean_ns",        "MEAN",     UNIT_NS,       7, 12, EVERYWHERE, op_statistic, MEAN },
	{ "std_ns",         "STD",      UNIT_NS,       7, 14, IN_CSV,     op_statistic, STD },
	{ "min_ns",         "MIN",      UNIT_NS,       7, 13, EVERYWHERE, op_statistic, LOW },
	{ "min_index",      "MIN AT",   UNIT_INDEX,    7, 14, IN_CSV,     op_statistic, MIN_INDEX },
	{ "p50_ns",         "P50",      UNIT_NS,       7,  5, EVERYWHERE, op_statistic, 50 },
	{ "p90_ns",         "P90",      UNIT_NS,       7, 14, IN_CSV,     op_statistic, 90 },
	{ "p99_ns",         "P99",      UNIT_NS,       7,  6, EVERYWHERE, op_statistic, 99 },
	{ "max_ns",         "MAX",      UNIT_NS,       7,  8, EVERYWHERE, op_statistic, HIGH },
	{ "max_index",      "MAX AT",   UNIT_INDEX,    7, 14, IN_CSV,     op_statistic, MAX_INDEX },
	{ "alloc_bytes",    "ALLOC",    UNIT_BYTES,    8, 10, IN_REPORTS, op_alloc, false },
	{ "allocated",      "ALLOC",    UNIT_BYTES,    8, 10, ON_SCREEN,  op_alloc, true },
	{ "what",           "WHAT",     UNIT_TEXT,    11, 14, 0,          op_reason, 0 },
	{ "spread",         "SPREAD",   UNIT_SPARK,   10, 11, ON_SCREEN,  op_spark, 0 },
	{ "forward_ns",     "FORWARD",  UNIT_NS,       7, 14, IN_CSV,     op_phase, PHASE_FORWARD },
	{ "backward_ns",    "BACKWARD", UNIT_NS,       8, 14, IN_CSV,     op_phase, PHASE_BACKWARD },
	{ "optimizer_ns",   "OPTIM",    UNIT_NS,       7, 14, IN_CSV,     op_phase, PHASE_OPTIMIZER },
	{ "data_ns",        "DATA",     UNIT_NS,       7, 14, IN_CSV,     op_phase, PHASE_DATA },
	{ "handler_ns",     "HANDLER",  UNIT_NS,       7, 14, IN_CSV,     op_phase, PHASE_HANDLER },
	{ "run_ns",         "RUN",      UNIT_NS,       7,  0, EVERYWHERE, process_time, false },
	{ "data_per_run_ns", "DATA/RUN", UNIT_NS,      8,  0, EVERYWHERE, process_time, true },
	{ "top_op",         "TOP OP",   UNIT_TEXT,    20,  0, EVERYWHERE, column_text, ROW(top_op) },
};

static const struct column change_columns[] = {
	{ "name",      "OP",           UNIT_TEXT,   24, 0, EVERYWHERE, op_name, 0 },
	{ "device",    "DEVICE",       UNIT_TEXT,    6, 0, IF_VARIED,  column_text, ROW(device) },
	{ "old_ns",    "&",            UNIT_SCALED,  7, 2, EVERYWHERE, column_real, ROW(then_ns) },
	{ "new_ns",    "NOW",          UNIT_SCALED,  7, 2, EVERYWHERE, op_time, false },
	{ "change_ns", "CHANGE",       UNIT_CHANGE,  7, 0, EVERYWHERE, op_change, 0 },
	{ "bar",       "faster|slower  ", UNIT_SWING, 17, 3, ON_SCREEN,  op_bar, ROW(change_ns) },
	{ "noise_ns",  "NOISE",        UNIT_SCALED,  7, 4, EVERYWHERE, column_real, ROW(noise_ns) },
	{ "count",     "CALLS",        UNIT_COUNT,   5, 5, ON_SCREEN,  op_calls, 0 },
	{ "what",      "WHAT",         UNIT_TEXT,   11, 1, EVERYWHERE, op_reason, 0 },
};
/* clang-format on */

struct grid
grid_of_ops(const struct op_table *t)
{
	struct grid grid = { op_columns, COUNT(op_columns), t->rows.at, t->rows.n,
		sizeof(struct op_row), t, group_names[t->query.group], scale_for(t->run_ns), 0,
		text_is(t->versus, "best") ? "BEST" : "BASE" };
	double longest_ns = 0;

	EACH(row, t->rows) {
		grid.peak = fmax(grid.peak, row->share);
		longest_ns = fmax(longest_ns, op_row_unit_ns(t, row));
	}
	/* A GPU's work may be a sliver of the run. */
	if (t->per != PER_RUN ||
	    (t->query.device != NULL && !text_is(t->query.device, HOST_DEVICE)))
		grid.scale = scale_for(longest_ns);
	return grid;
}

struct grid
grid_of_changes(const struct op_table *t)
{
	struct grid grid = grid_of_ops(t);

	grid.columns = change_columns;
	grid.ncolumns = COUNT(change_columns);
	grid.peak = 0;
	EACH(row, t->rows)
		grid.peak = fmax(grid.peak, fabs(row->change_ns));
	return grid;
}

static struct value
run_statistic(const struct grid *grid, const void *row, size_t which)
{
	(void)grid;
	return statistic(&((const struct run_summary *)row)->counts.stats, which);
}

static struct value
past_process(const struct grid *grid, const void *row, size_t arg)
{
	(void)grid, (void)arg;
	return (struct value){ NAN, .text = ((const struct past_run *)row)->source->name };
}

/* clang-format off */
static const struct column label_columns[] = {
	{ "label",     "LABEL",     UNIT_TEXT,     8, 0, EVERYWHERE, column_text, RUNS(label) },
	{ "count",     "RUNS",      UNIT_INDEX,    6, 0, EVERYWHERE, column_integer, RUNS(counts.stats.calls) },
	{ "recorded",  "RECORDED",  UNIT_INDEX,    8, 9, IN_CSV,     column_integer, RUNS(counts.recorded) },
	{ "rate",      "RATE",      UNIT_RATE,     7, 2, EVERYWHERE, column_real, RUNS(rate) },
	{ "total_ns",  "TOTAL",     UNIT_FINE_NS,  7, 7, EVERYWHERE, column_integer, RUNS(counts.stats.total_ns) },
	{ "gmean_ns",  "GMEAN",     UNIT_FINE_NS,  7, 1, EVERYWHERE, column_real, RUNS(gmean_ns) },
	{ "mean_ns",   "MEAN",      UNIT_FINE_NS,  7, 5, EVERYWHERE, run_statistic, MEAN },
	{ "std_ns",    "STD",       UNIT_NS,       6, 6, EVERYWHERE, run_statistic, STD },
	{ "p50_ns",    "P50",       UNIT_NS,       6, 8, EVERYWHERE, run_statistic, 50 },
	{ "p90_ns",    "P90",       UNIT_NS,       6, 9, IN_CSV,     run_statistic, 90 },
	{ "p99_ns",    "P99",       UNIT_NS,       6, 8, EVERYWHERE, run_statistic, 99 },
	{ "min_ns",    "MIN/INDEX", UNIT_FINE_NS, 12, 3, EVERYWHERE, run_statistic, MIN_AT },
	{ "min_index", "MIN AT",    UNIT_INDEX,    7, 9, IN_CSV,     run_statistic, MIN_INDEX },
	{ "max_ns",    "MAX/INDEX", UNIT_FINE_NS, 12, 4, EVERYWHERE, run_statistic, MAX_AT },
	{ "max_index", "MAX AT",    UNIT_INDEX,    7, 9, IN_CSV,     run_statistic, MAX_INDEX },
};

static const struct column history_columns[] = {
	{ "label",        "LABEL",     UNIT_TEXT,    8, 0, EVERYWHERE, column_text, PAST(label) },
	{ "process",      "PROCESS",   UNIT_TEXT,    8, 2, IF_VARIED,  past_process, 0 },
	{ "index",        "INDEX",     UNIT_INDEX,   6, 0, EVERYWHERE, column_integer, PAST(run.index) },
	{ "duration_ns",  "DURATION",  UNIT_FINE_NS, 8, 0, EVERYWHERE, column_integer, PAST(run.duration_ns) },
	{ "forward_ns",   "FORWARD",   UNIT_NS,      7, 1, EVERYWHERE, column_integer, PAST(run.phase_ns[0]) },
	{ "backward_ns",  "BACKWARD",  UNIT_NS,      8, 1, EVERYWHERE, column_integer, PAST(run.phase_ns[1]) },
	{ "optimizer_ns", "OPTIMIZER", UNIT_NS,      9, 1, EVERYWHERE, column_integer, PAST(run.phase_ns[2]) },
	{ "data_ns",      "DATA",      UNIT_NS,      7, 1, EVERYWHERE, column_integer, PAST(run.phase_ns[3]) },
	{ "handler_ns",   "HANDLER",   UNIT_NS,      7, 3, EVERYWHERE, column_integer, PAST(run.phase_ns[4]) },
};
/* clang-format on */

struct grid
grid_of_labels(const struct labels *labels)
{
	return (struct grid){ label_columns, COUNT(label_columns), labels->runs.at, labels->runs.n,
		sizeof(struct run_summary), .table = NULL };
}

struct grid
grid_of_history(const struct history *history)
{
	return (struct grid){ history_columns, COUNT(history_columns), history->runs.at,
		history->runs.n, sizeof(struct past_run), .table = NULL };
}
