#include <math.h>
#include <stdlib.h>

#include "core/base/units.h"
#include "core/analysis/regression.h"

#define LEAST_SAMPLES 5
#define SIGMAS 2.6 /* One-sided, under 0.5% by chance. */

const char *const ruling_names[] = { "no change", "within noise", "faster", "regression",
	"too few runs to judge noise", "new", "gone" };

static struct regression
rule(struct regression v, double noise_ns, double threshold)
{
	v.change = v.new_ns == v.old_ns ? 0 : 100 * (v.new_ns - v.old_ns) / v.old_ns;
	v.noise = 100 * noise_ns / v.old_ns;
	if (isnan(v.old_ns) != isnan(v.new_ns))
		v.ruling = isnan(v.old_ns) ? RULING_NEW : RULING_GONE;
	else if (isnan(noise_ns))
		v.ruling = RULING_TOO_FEW;
	else if (!(fabs(v.change) > threshold))
		v.ruling = RULING_SAME;
	else if (fabs(v.new_ns - v.old_ns) <= noise_ns)
		v.ruling = RULING_NOISE;
	else
		v.ruling = v.change > 0 ? RULING_SLOWER : RULING_FASTER;
	return v;
}

/*
 * The standard error of a median, whatever the distribution: its rank is binomial, so it is read
 * off the samples about two such deviations to each side.  Few samples widen it, as Student's t
 * does.
 */
static double
median_error(const double *sorted, size_t n)
{
	double reach = fmin(1 / sqrt((double)n), 0.5);

	if (n < LEAST_SAMPLES)
		return NAN;
	return (quantile(sorted, n, 0.5 + reach) - quantile(sorted, n, 0.5 - reach)) / 4 *
	    (1 + 4.0 / (double)n);
}

struct regression
regression_of_times(double *old, size_t nold, double *new, size_t nnew, double threshold)
{
	struct regression v = { .old_ns = NAN, .new_ns = NAN, .old_runs = nold, .new_runs = nnew };

	if (nold > 0) {
		qsort(old, nold, sizeof(*old), double_order);
		v.old_ns = quantile(old, nold, 0.5);
	}
	if (nnew > 0) {
		qsort(new, nnew, sizeof(*new), double_order);
		v.new_ns = quantile(new, nnew, 0.5);
	}
	return rule(v, SIGMAS * hypot(median_error(old, nold), median_error(new, nnew)), threshold);
}

/* Leaves out run 0 unless it is alone.  A file that has only a summary gives one time. */
static double *
times_of(const struct profile *p, const char *label, size_t *n)
{
	struct query q = { WINDOW_ALL, .label = label };
	VEC(double) times = { 0 };
	struct history history;
	struct run_summary runs;
	double stated;

	history_build(&history, p, &q, HISTORY_MAX);
	for (int first_too = 0; first_too < 2 && times.n == 0; first_too++)
		EACH(past, history.runs)
			if (past->run.index != 0 || first_too)
				*PUSH(times) = (double)past->run.duration_ns;
	run_summary_build(&runs, p, &q);
	stated = known(stats_percentile(&runs.counts.stats, 50));
	stated = !isnan(stated)	  ? stated :
	    !isnan(runs.gmean_ns) ? runs.gmean_ns :
				    (double)stats_mean(&runs.counts.stats);
	if (times.n == 0 && !isnan(stated))
		*PUSH(times) = stated;
	run_summary_free(&runs);
	free(history.runs.at);
	*n = times.n;
	return times.at;
}

struct regression
regression_of_runs(const struct profile *old, const char *old_label, const struct profile *new,
    const char *new_label, double threshold)
{
	size_t nold, nnew;
	double *old_times = times_of(old, old_label, &nold),
	       *new_times = times_of(new, new_label, &nnew);
	struct regression v = regression_of_times(old_times, nold, new_times, nnew, threshold);

	free(old_times);
	free(new_times);
	return v;
}

static double
calls_of(const struct op_row *row)
{
	return row->stats.calls != UNKNOWN && row->stats.calls > 0 ? (double)row->stats.calls : 1;
}

static bool
is_measured(const struct op_row *row)
{
	return row->stats.calls != UNKNOWN && row->stats.calls >= LEAST_SAMPLES &&
	    row->stats.sum_squares != SQUARES_UNKNOWN;
}

struct regression
regression_of_ops(const struct op_table *old, const struct op_table *new, double threshold)
{
	struct regression v = { .old_runs = UNKNOWN, .new_runs = UNKNOWN };
	double variance = 0, unmeasured_ns = 0, measured = 0;
	struct map rest = { 0 };

	EACH(row, old->rows)
		*map_at(&rest, row->id) = (uintptr_t)row;
	EACH(row, new->rows) {
		const struct op_row *then = (const struct op_row *)map_get(&rest, row->id);
		double scale = then != NULL &&
			(then->stats.calls == UNKNOWN) == (row->stats.calls == UNKNOWN) ?
		    calls_of(row) / calls_of(then) :
		    1;
		double old_ns = then != NULL ? (double)then->weight_ns * scale : 0;

		v.old_ns += old_ns;
		v.new_ns += (double)row->weight_ns;
		if (is_measured(row) && (then == NULL || is_measured(then))) {
			variance +=
			    row->variance + (then != NULL ? then->variance * scale * scale : 0);
			measured++;
		} else {
			unmeasured_ns += (double)row->weight_ns - old_ns;
		}
		*map_at(&rest, row->id) = 1;
	}
	EACH(row, old->rows)
		if (map_get(&rest, row->id) != 1)
			v.old_ns += (double)row->weight_ns;
	map_free(&rest);
	/* What ops with too few calls did cannot be told from noise, so it must not decide. */
	if (measured == 0 ||
	    fabs(unmeasured_ns) > fmax(v.old_ns * threshold / 100, fabs(v.new_ns - v.old_ns) / 2))
		return rule(v, NAN, threshold);
	return rule(v, SIGMAS * sqrt(variance) + fabs(unmeasured_ns), threshold);
}

/* One process's calls are more alike than two processes' are, so their own spread is the noise. */
struct regression
regression_of_cases(const struct bench_case *old, const struct bench_case *new, double threshold)
{
	struct regression v = {
		.old_ns = NAN, .new_ns = NAN, .old_runs = UNKNOWN, .new_runs = UNKNOWN
	};
	double variance = 0;

	if (old == NULL || new == NULL || old->failure != NULL || new->failure != NULL) {
		v.old_ns = old != NULL ? bench_case_ns(old) : NAN;
		v.new_ns = new != NULL ? bench_case_ns(new) : NAN;
		return rule(v, NAN, threshold);
	}
	for (enum pass pass = 0; pass < PASSES; pass++) {
		const struct stats *then = &old->passes[pass], *now = &new->passes[pass];

		if (stats_empty(then) || stats_empty(now))
			continue;
		v.old_ns = (isnan(v.old_ns) ? 0 : v.old_ns) + bench_case_pass_ns(old, pass);
		v.new_ns = (isnan(v.new_ns) ? 0 : v.new_ns) + bench_case_pass_ns(new, pass);
		variance += then->calls < LEAST_SAMPLES || now->calls < LEAST_SAMPLES ?
		    NAN :
		    pow(hypot((double)stats_std(then), (double)stats_std(now)), 2);
	}
	return rule(v, isnan(v.old_ns) ? NAN : sqrt(variance), threshold);
}
