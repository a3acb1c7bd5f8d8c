#include <math.h>
#include <stdlib.h>

#include "core/analysis/noise.h"
#include "core/analysis/regression.h"
#include "core/base/units.h"
#include "core/segment/run_rules.h"

const char *const ruling_names[] = {
	[RULING_SAME] = "no change",
	[RULING_NOISE] = "within noise",
	[RULING_FASTER] = "faster",
	[RULING_SLOWER] = "regression",
	[RULING_TOO_FEW] = "too few runs to judge noise",
	[RULING_NEW] = "new",
	[RULING_GONE] = "gone",
};

struct times {
	VEC(double) ns;
};

/* The sums over two tables' rows. */
struct op_sums {
	double old_ns, new_ns;
	size_t measured;      /* Rows with enough calls to tell their noise. */
	double variance;      /* Of those. */
	double unmeasured_ns; /* The change in the others. */
};

static enum ruling
ruling_of(const struct regression *r, double noise_ns, double threshold)
{
	bool past_threshold = fabs(r->change) > threshold;

	if (isnan(r->old_ns) && !isnan(r->new_ns))
		return RULING_NEW;
	if (!isnan(r->old_ns) && isnan(r->new_ns))
		return RULING_GONE;
	if (isnan(noise_ns))
		return RULING_TOO_FEW;
	if (!past_threshold)
		return RULING_SAME;
	if (fabs(r->new_ns - r->old_ns) <= noise_ns)
		return RULING_NOISE;
	return r->change > 0 ? RULING_SLOWER : RULING_FASTER;
}

static struct regression
judge(double old_ns, double new_ns, double noise_ns, double threshold)
{
	struct regression r = {
		.old_ns = old_ns,
		.new_ns = new_ns,
		.noise = 100 * noise_ns / old_ns,
		.old_runs = UNKNOWN,
		.new_runs = UNKNOWN,
	};

	if (new_ns != old_ns)
		r.change = 100 * (new_ns - old_ns) / old_ns;
	r.ruling = ruling_of(&r, noise_ns, threshold);
	return r;
}

struct regression
regression_of_times(double *old, size_t nold, double *new, size_t nnew, double threshold)
{
	struct regression r;

	noise_sort(old, nold);
	noise_sort(new, nnew);
	r = judge(noise_median(old, nold), noise_median(new, nnew),
	    noise_margin_of_medians(old, nold, new, nnew), threshold);
	r.old_runs = nold;
	r.new_runs = nnew;
	return r;
}

/* A typical run's time, from a file that has only a summary; or NAN. */
static double
stated_ns(const struct profile *p, const struct query *q)
{
	struct run_summary runs;
	double ns;

	run_summary_build(&runs, p, q);
	ns = known(stats_percentile(&runs.counts.stats, 50));
	if (isnan(ns))
		ns = runs.gmean_ns;
	if (isnan(ns))
		ns = (double)stats_mean(&runs.counts.stats);
	run_summary_free(&runs);
	return ns;
}

/* Warm-ups are left out unless there are no other runs. */
static struct times
times_of(const struct profile *p, const char *label)
{
	struct query q = { .window = WINDOW_ALL, .label = label };
	struct times times = { 0 };
	struct history history;

	history_build(&history, p, &q, HISTORY_MAX);
	EACH(past, history.runs) {
		bool warm_up = run_is_warm_up(past->run.index);

		if (!warm_up)
			*PUSH(times.ns) = (double)past->run.duration_ns;
	}
	if (times.ns.n == 0)
		EACH(past, history.runs)
			*PUSH(times.ns) = (double)past->run.duration_ns;
	if (times.ns.n == 0) {
		double ns = stated_ns(p, &q);

		if (!isnan(ns))
			*PUSH(times.ns) = ns;
	}
	free(history.runs.at);
	return times;
}

struct regression
regression_of_runs(const struct profile *old, const char *old_label, const struct profile *new,
    const char *new_label, double threshold)
{
	struct times then = times_of(old, old_label);
	struct times now = times_of(new, new_label);
	struct regression r =
	    regression_of_times(then.ns.at, then.ns.n, now.ns.at, now.ns.n, threshold);

	free(then.ns.at);
	free(now.ns.at);
	return r;
}

static double
calls_or_one(const struct op_row *row)
{
	if (row->stats.calls == UNKNOWN || row->stats.calls == 0)
		return 1;
	return (double)row->stats.calls;
}

/* What brings an old row's time to as many calls as the new row has. */
static double
calls_factor(const struct op_row *old, const struct op_row *new)
{
	bool old_counted = old->stats.calls != UNKNOWN, new_counted = new->stats.calls != UNKNOWN;

	if (old_counted != new_counted)
		return 1;
	return calls_or_one(new) / calls_or_one(old);
}

/* `old` is NULL if the row is new. */
static void
add_rows(struct op_sums *sums, const struct op_row *old, const struct op_row *new)
{
	bool measured = noise_is_measured(&new->stats);
	double old_ns = 0, old_variance = 0;

	if (old != NULL) {
		double factor = calls_factor(old, new);

		old_ns = (double)old->weight_ns * factor;
		old_variance = noise_scaled_variance(old->variance, factor);
		measured = measured && noise_is_measured(&old->stats);
	}
	sums->old_ns += old_ns;
	sums->new_ns += (double)new->weight_ns;
	if (measured) {
		sums->variance += new->variance + old_variance;
		sums->measured++;
	} else {
		sums->unmeasured_ns += (double)new->weight_ns - old_ns;
	}
}

struct regression
regression_of_ops(const struct op_table *old, const struct op_table *new, double threshold)
{
	struct op_sums sums = { 0 };
	struct row_pairing pairing;
	double noise_ns, decisive_ns;

	row_pairing_start(&pairing, old);
	EACH(row, new->rows)
		add_rows(&sums, row_pairing_take(&pairing, row), row);
	EACH(row, old->rows)
		if (!row_pairing_took(&pairing, row))
			sums.old_ns += (double)row->weight_ns;
	row_pairing_free(&pairing);

	/* What ops with too few calls did cannot be told from noise, so it must not decide. */
	decisive_ns = fmax(sums.old_ns * threshold / 100, fabs(sums.new_ns - sums.old_ns) / 2);
	if (sums.measured == 0 || fabs(sums.unmeasured_ns) > decisive_ns)
		noise_ns = NAN;
	else
		noise_ns = noise_margin_of_sum(sums.variance) + fabs(sums.unmeasured_ns);
	return judge(sums.old_ns, sums.new_ns, noise_ns, threshold);
}

static double
case_ns(const struct bench_case *c)
{
	return c != NULL ? bench_case_ns(c) : NAN;
}

/* A sum is NAN until it has a part. */
static double
add_part(double sum, double part)
{
	return isnan(sum) ? part : sum + part;
}

struct regression
regression_of_cases(const struct bench_case *old, const struct bench_case *new, double threshold)
{
	double old_ns = NAN, new_ns = NAN, variance = 0;

	if (old == NULL || new == NULL || old->failure != NULL || new->failure != NULL)
		return judge(case_ns(old), case_ns(new), NAN, threshold);
	for (enum pass pass = 0; pass < PASSES; pass++) {
		const struct stats *then = &old->passes[pass], *now = &new->passes[pass];

		if (stats_empty(then) || stats_empty(now))
			continue;
		old_ns = add_part(old_ns, bench_case_pass_ns(old, pass));
		new_ns = add_part(new_ns, bench_case_pass_ns(new, pass));
		variance += noise_pass_variance(then, now);
	}
	if (isnan(old_ns))
		return judge(old_ns, new_ns, NAN, threshold);
	return judge(old_ns, new_ns, noise_margin_of_passes(variance), threshold);
}
