#include <sys/param.h>

#include <math.h>
#include <stdlib.h>

#include "core/analysis/run_summary.h"

#define SPREAD_RUNS 256 /* Enough for a spread, and few enough to sort at every refresh. */
#define SPREAD_LEAST 4

static int
past_order(const void *a, const void *b)
{
	const struct past_run *x = a, *y = b;

	if (x->run.start_ns != y->run.start_ns)
		return ORDER(x->run.start_ns, y->run.start_ns);
	if (x->run.index != y->run.index)
		return ORDER(x->run.index, y->run.index);
	return text_order(x->source->name, y->source->name);
}

void
history_build(struct history *history, const struct profile *p, const struct query *q, size_t most)
{
	struct range range = window_range(p, q->window);
	size_t merged = 0;

	*history = (struct history){ 0 };
	EACH(s, p->sources)
		EACH(series, (*s)->series) {
			uint64_t now = series->counts.stats.calls;
			size_t n = series->history.n;
			size_t end =
			    less(n, less(now, window_runs_until(*s, series, range)->stats.calls));
			size_t first =
			    less(n, less(now, source_runs_at(*s, series, range.from)->stats.calls));

			if (!query_has_source(q, *s) || !query_has_label(q, series->label))
				continue;
			merged++;
			for (size_t i = MAX(first, less(end, most)); i < end; i++)
				*PUSH(history->runs) =
				    (struct past_run){ *s, series->label, series->history.at[i] };
		}
	if (merged > 1)
		SORT(history->runs, past_order);
}

int
double_order(const void *a, const void *b)
{
	return ORDER(*(const double *)a, *(const double *)b);
}

double
quantile(const double *sorted, size_t n, double share)
{
	double place = share * (double)(n - 1);
	size_t i = (size_t)place;

	return i + 1 < n ? sorted[i] + (place - (double)i) * (sorted[i + 1] - sorted[i]) :
			   sorted[i];
}

static void
measure_spread(struct run_summary *runs, const struct profile *p, const struct query *q)
{
	VEC(double) times = { 0 };
	struct history history;

	history_build(&history, p, q, MAX(SPREAD_LEAST, SPREAD_RUNS / p->sources.n));
	EACH(past, history.runs)
		if (past->run.index != 0 || history.runs.n == 1)
			*PUSH(times) = (double)past->run.duration_ns;
	SORT(times, double_order);
	if (times.n > 0)
		runs->median_ns = quantile(times.at, times.n, 0.5);
	/* In a normal distribution these two are 2.563 standard deviations apart. */
	if (times.n >= SPREAD_LEAST)
		runs->spread_ns =
		    (quantile(times.at, times.n, 0.9) - quantile(times.at, times.n, 0.1)) / 2.563;
	free(times.at);
	free(history.runs.at);
}

static void
add_series(struct run_summary *runs, const struct source *s, const struct series *series,
    struct range range)
{
	const struct run_counts *now = window_runs_until(s, series, range);
	const struct run_counts *then = source_runs_at(s, series, range.from);
	uint64_t elapsed_ns =
	    less(now->end_ns, then->stats.calls > 0 ? then->end_ns : now->first_ns);

	run_counts_add(&runs->counts, now, then);
	if (now->stats.calls == 1 && then->stats.calls == 0) {
		runs->singles++;
		runs->singles_log2_sum += log2(fmax((double)now->stats.total_ns, 1));
	}
	if (now->stats.calls > then->stats.calls)
		runs->rate += elapsed_ns > 0 ?
		    (double)(now->stats.calls - then->stats.calls) * 1e9 / (double)elapsed_ns :
		    NAN;
	for (enum kept kind = 0; kind < KEPT_RUNS; kind++) {
		const struct breakdown *b = &series->kept[kind],
				       *rival = runs->kept[kind].breakdown;

		/* Under sampling, run 0 may be the only recorded one of many. */
		if (kind == KEPT_SLOWEST && b->run.index == 0 && series->counts.stats.calls > 1)
			continue;
		if (b->valid && (rival == NULL || run_beats(&b->run, &rival->run, kind)))
			runs->kept[kind] = (struct kept_run){ s, b };
	}
}

void
run_summary_build(struct run_summary *runs, const struct profile *p, const struct query *q)
{
	struct range range = window_range(p, q->window);
	const struct run_counts *c = &runs->counts;
	const struct source *other = NULL;
	bool several = false, one_clock = true;

	*runs = (struct run_summary){ .gmean_ns = NAN, .median_ns = NAN, .spread_ns = NAN };
	EACH(s, p->sources)
		EACH(series, (*s)->series)
			if (query_has_source(q, *s) && query_has_label(q, series->label)) {
				several |= runs->label != NULL && runs->label != series->label;
				one_clock &= other == NULL || (*s)->crowd ||
				    ((*s)->host != NULL && (*s)->host == other->host);
				other = (*s)->crowd ? other : *s;
				runs->label = series->label;
				add_series(runs, *s, series, range);
			}
	/* Rates add up only if the processes ran at the same time, which one clock can tell. */
	if (one_clock && c->end_ns > c->first_ns)
		runs->rate = (double)c->stats.calls * 1e9 / (double)(c->end_ns - c->first_ns);
	if (several) {
		runs->label = NULL;
		memset(runs->kept, 0, sizeof(runs->kept));
	} else if (c->stats.calls > 0) {
		runs->gmean_ns = c->log_count > 0 ? exp2(c->log2_sum / (double)c->log_count) :
		    runs->singles > 0 ? exp2(runs->singles_log2_sum / (double)runs->singles) :
					NAN;
		measure_spread(runs, p, q);
	}
}

void
run_summary_free(struct run_summary *runs)
{
	stats_free(&runs->counts.stats);
}

double
run_summary_recorded_mean(const struct run_summary *runs)
{
	if (runs->label == NULL || runs->counts.recorded == 0)
		return NAN;
	return (double)runs->counts.recorded_ns / (double)runs->counts.recorded;
}

static int
runs_order(const void *a, const void *b)
{
	const struct run_summary *x = a, *y = b;
	int order = ORDER(y->counts.stats.total_ns, x->counts.stats.total_ns);

	return order != 0 ? order : text_order(x->label, y->label);
}

void
labels_build(struct labels *labels, const struct profile *p, const struct query *q)
{
	struct query one = *q;
	struct map seen = { 0 };

	*labels = (struct labels){ 0 };
	EACH(s, p->sources)
		EACH(series, (*s)->series)
			if (query_has_source(q, *s) &&
			    (*map_at(&seen, text_hash(series->label)))++ == 0) {
				one.label = series->label;
				run_summary_build(PUSH(labels->runs), p, &one);
			}
	SORT(labels->runs, runs_order);
	map_free(&seen);
}

void
labels_free(struct labels *labels)
{
	EACH(runs, labels->runs)
		run_summary_free(runs);
	free(labels->runs.at);
	*labels = (struct labels){ 0 };
}

/*
 * Time in runs, whether or not they have ended, and op time outside them.  Processes without runs
 * have no say: a loader's workers may well be busier than the trainer.
 */
static void
weigh_labels(struct map *weights, const struct source *s, int mark)
{
	EACH(series, s->series)
		*map_at(weights, (uintptr_t)series->label) += 1 +
		    less(series->counts.stats.total_ns != UNKNOWN ? series->counts.stats.total_ns :
								    series->counts.recorded_ns,
			source_runs_at(s, series, mark)->stats.total_ns);
	for (size_t i = 0; s->series.n > 0 && i < s->variants.n; i++) {
		const struct variant *v = &s->variants.at[i];
		uint64_t ns =
		    less(v->counts.stats.self_ns, source_counts_at(s, i, mark)->stats.self_ns);

		if (v->key.label != NULL)
			ns = MIN(ns, v->counts.unfinished.self_ns);
		if (ns > 0 && ns != UNKNOWN)
			*map_at(weights, (uintptr_t)v->key.label) += ns;
	}
}

const char *
labels_busiest(const struct profile *p, const struct query *q, const char *incumbent)
{
	struct map weights = { 0 };
	const char *busiest = NULL;
	double most = 0;

	EACH(s, p->sources)
		if (query_has_source(q, *s))
			weigh_labels(&weights, *s, window_range(p, q->window).from);
	for (const struct map_entry *e = weights.entries;
	     weights.n > 0 && e < weights.entries + weights.size; e++) {
		const char *label = e->key != 0 ? (const char *)(uintptr_t)e->key : NO_RUN_LABEL;
		/* The label on the screen keeps its place in a close race. */
		double weight = (double)e->value * (text_is(label, incumbent) ? 1.5 : 1);

		if (e->value == 0 || (e->key == 0 && window_kept(q->window) != KEPT_RUNS))
			continue;
		if (weight > most || (weight == most && text_order(label, busiest) < 0)) {
			most = weight;
			busiest = label;
		}
	}
	map_free(&weights);
	return busiest;
}
