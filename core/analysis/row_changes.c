#include <sys/param.h>

#include <math.h>
#include <stdlib.h>

#include "core/analysis/row_changes.h"
#include "core/base/hash.h"

#define SIGMAS 2.5 /* A change within this many measured standard deviations is noise. */

const char *const change_names[] = { NULL, "new", "gone", "new shape", "more calls",
	"fewer calls" };

/*
 * How a row's time varies from one unit of work to the next: by its calls' own scatter, and with
 * the run as a whole.  One warm-up call can swamp a sum of squares, so the histogram caps it.
 */
static double
row_variance(const struct op_table *t, const struct op_row *row)
{
	double scatter = row->variance / t->units;
	double common = op_row_unit_ns(t, row) * t->runs.spread_ns / t->runs.median_ns;

	/* Gaps have no calls to measure, and may be all that makes runs vary. */
	if (row->kind == ROW_GAPS)
		common = t->runs.spread_ns;
	if (stats_has_histogram(&row->stats) && row->stats.calls >= 10) {
		double low = (double)stats_percentile(&row->stats, 10);
		double high = (double)stats_percentile(&row->stats, 90);
		double std = (high - low + high / 16) / 2.563;

		scatter = fmin(scatter, std * std * op_row_unit_calls(t, row));
	}
	return scatter + (isnan(common) ? 0 : common * common);
}

static void
compare_rows(const struct op_table *now, struct op_row *row, const struct op_table *then,
    const struct op_row *old)
{
	double calls = op_row_unit_calls(now, row), old_calls = op_row_unit_calls(then, old);
	double variance = row_variance(now, row);

	if (then->run == NULL)
		variance = now->run != NULL ? row_variance(then, old) :
					      (variance + row_variance(then, old)) / 2;
	row->then_ns = op_row_unit_ns(then, old);
	row->noise_ns = SIGMAS * sqrt(variance);
	if (now->per != PER_SECOND && fabs(calls - old_calls) >= MAX(0.5, old_calls / 20))
		row->change = calls > old_calls ? CHANGE_MORE_CALLS : CHANGE_FEWER_CALLS;
}

/* Where a row's shapes were too many to list, none of them can be called new. */
static void
mark_new_shapes(struct op_table *now, const struct op_table *then)
{
	struct map known = { 0 }, fresh = { 0 };

	EACH(shape, then->shapes) {
		*map_at(&known, hash_mix(shape->row, shape->inputs)) = 1;
		*map_at(&known, shape->row) = 1;
	}
	EACH(shape, now->shapes)
		if (shape->inputs != 0 && map_get(&known, shape->row) &&
		    !map_get(&known, hash_mix(shape->row, 0)) &&
		    !map_get(&known, hash_mix(shape->row, shape->inputs)))
			*map_at(&fresh, shape->row) = 1;
	EACH(row, now->rows)
		if (row->change != CHANGE_NEW && map_get(&fresh, row->id))
			row->change = CHANGE_SHAPE;
	map_free(&known);
	map_free(&fresh);
}

void
row_changes_fill(struct op_table *now, const struct op_table *then, const char *versus, bool gone)
{
	struct map unmatched = { 0 };

	if (now->per != then->per || then->rows.n + then->devices.n == 0)
		return;
	now->versus = versus;
	EACH(old, then->rows)
		*map_at(&unmatched, old->id) = (uintptr_t)old;
	EACH(row, now->rows) {
		const struct op_row *old = (const struct op_row *)map_get(&unmatched, row->id);

		row->change = CHANGE_NONE;
		if (old != NULL) {
			compare_rows(now, row, then, old);
			*map_at(&unmatched, row->id) = 1;
		} else {
			row->then_ns = row->noise_ns = 0;
			if (row->kind != ROW_GAPS && !text_is(row->title, VARIED_NAME))
				row->change = CHANGE_NEW;
		}
		row->change_ns = op_row_unit_ns(now, row) - row->then_ns;
	}
	mark_new_shapes(now, then);
	EACH(old, then->rows)
		if (gone && map_get(&unmatched, old->id) != 1)
			*PUSH(now->rows) = (struct op_row){ old->scope, old->title, old->device,
				old->id, old->kind, .then_ns = op_row_unit_ns(then, old),
				.change_ns = 0 - op_row_unit_ns(then, old), .change = CHANGE_GONE };
	map_free(&unmatched);
}

/* A baseline is asked for the same label and, if the window is one run, for the same run. */
static const char *
build_reference(
    struct op_table *then, const struct op_table *t, struct profile *p, struct profile *baseline)
{
	struct query q = t->query;

	if (t->runs.label != NULL)
		q.label = t->runs.label;
	if (baseline == NULL) {
		q.window = WINDOW_BEST;
		q.brief = true;
		op_table_build(then, p, &q);
		return "best";
	}
	q.process = 0;
	if (q.window == WINDOW_RECENT)
		q.window = WINDOW_ALL;
	op_table_build(then, baseline, &q);
	return "baseline";
}

void
row_changes_from_reference(struct op_table *t, struct profile *p, struct profile *baseline,
    bool gone, struct op_table *keep)
{
	struct op_table then;
	const char *versus;

	if (baseline == NULL && (t->query.window == WINDOW_BEST || t->per != PER_RUN))
		return;
	/* Threads and processes are not the same ones in another job, or in one run of this. */
	if (t->query.group >= GROUP_THREAD && (baseline != NULL || p->sources.n > 1))
		return;
	versus = build_reference(&then, t, p, baseline);
	row_changes_fill(t, &then, versus, gone);
	if (keep != NULL)
		*keep = then;
	else
		op_table_free(&then);
}

bool
op_row_changed(const struct op_row *row)
{
	return fabs(row->change_ns) > row->noise_ns;
}

static int
change_order(const void *a, const void *b)
{
	const struct op_row *x = a, *y = b;
	int order = ORDER(op_row_changed(y), op_row_changed(x));

	order = order != 0 ? order : ORDER(!isnan(y->change_ns), !isnan(x->change_ns));
	order = order != 0 ? order : ORDER(fabs(y->change_ns), fabs(x->change_ns));
	return order != 0 ? order : text_order(x->title, y->title);
}

void
row_changes_sort(struct op_table *t)
{
	SORT(t->rows, change_order);
}

void
why_find_causes(struct why *why, const struct op_table *compared)
{
	double sign = why->change_ns < 0 ? -1 : 1;

	why->ncauses = 0;
	EACH(row, compared->rows) {
		size_t i = why->ncauses;

		/* A row is named for a fair part of the change; a larger one if it may be noise. */
		if (!(sign * row->change_ns >=
			fabs(why->change_ns) / (op_row_changed(row) ? 20 : 4)))
			continue;
		why->ncauses += why->ncauses < CAUSES_MAX;
		for (; i > 0 && sign * why->causes[i - 1].change_ns < sign * row->change_ns; i--)
			if (i < CAUSES_MAX)
				why->causes[i] = why->causes[i - 1];
		if (i < CAUSES_MAX)
			why->causes[i] = (struct cause){ row->title, row->change_ns, row->change };
	}
}

/* The best of n runs lies about sqrt(2 ln n) standard deviations below their mean by luck alone. */
static double
run_noise(const struct op_table *now, const struct op_table *then)
{
	double spread = now->runs.spread_ns;

	if (then->run == NULL) {
		/*
		 * A change in mid-window widens that window's spread, and must not hide behind it.
		 */
		if (isnan(spread) || then->query.window == WINDOW_BEFORE)
			spread = then->runs.spread_ns;
		else if (!isnan(then->runs.spread_ns))
			spread = hypot(spread, then->runs.spread_ns) / sqrt(2);
		return SIGMAS * spread;
	}
	return spread * fmax(SIGMAS, sqrt(2 * log((double)then->runs.counts.stats.calls + 1)));
}

static void
judge(struct why *why, const struct op_table *now, const struct op_table *then, const char *versus)
{
	struct op_table copy = *now;

	*why = (struct why){ WHY_UNKNOWN, versus, now->run_ns - then->run_ns, run_noise(now, then),
		.ncauses = 0 };
	if (isnan(why->change_ns))
		return;
	why->verdict = isnan(why->noise_ns) ? WHY_TOO_FEW : WHY_STEADY;
	if (now->run == NULL && !(fabs(why->change_ns) > why->noise_ns))
		return;
	why->verdict = WHY_CHANGED;
	memset(&copy.rows, 0, sizeof(copy.rows));
	EACH(row, now->rows)
		*PUSH(copy.rows) = *row;
	row_changes_fill(&copy, then, versus, true);
	why_find_causes(why, &copy);
	free(copy.rows.at);
}

void
why_explain_tables(struct why *why, struct profile *p, const struct op_table *now,
    const struct op_table *reference)
{
	struct query q = now->query;
	struct op_table before;

	*why = (struct why){ WHY_UNKNOWN };
	if (now->per != PER_RUN || now->versus == NULL)
		return;
	if (q.window == WINDOW_RECENT && reference->run != NULL) {
		q.window = WINDOW_BEFORE;
		q.brief = true;
		/* Most of the time the runs alone show that there is nothing to explain. */
		before = (struct op_table){ .query = q };
		run_summary_build(&before.runs, p, &q);
		if (fabs(now->run_ns - run_summary_recorded_mean(&before.runs)) >
		    run_noise(now, &before)) {
			op_table_free(&before);
			op_table_build(&before, p, &q);
			judge(why, now, &before, "last minute");
		}
		op_table_free(&before);
	}
	if (why->verdict != WHY_CHANGED)
		judge(why, now, reference, now->versus);
}

void
why_explain(struct why *why, struct profile *p, struct profile *baseline, const struct query *q)
{
	struct op_table now, reference = { .units = 0 };

	op_table_build(&now, p,
	    &(struct query){ .window = q->window,
		.label = q->label,
		.device = q->device,
		.process = q->process,
		.pseudo = true,
		.brief = true });
	row_changes_from_reference(&now, p, baseline, false, &reference);
	why_explain_tables(why, p, &now, &reference);
	op_table_free(&now);
	op_table_free(&reference);
}
