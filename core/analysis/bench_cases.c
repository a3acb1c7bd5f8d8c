#include <math.h>
#include <stdlib.h>

#include "core/analysis/bench_cases.h"
#include "core/base/hash.h"

#define CASE(field) offsetof(struct one_case, field)

bool
profile_is_bench(const struct profile *p)
{
	EACH(s, p->sources)
		if (!text_starts((*s)->engine, BENCH_ENGINE) && !(*s)->crowd &&
		    (*s)->variants.n > 0)
			return false;
	return p->sources.n > 0 && text_starts(p->sources.at[0]->engine, BENCH_ENGINE);
}

static int
case_order(const void *a, const void *b)
{
	const struct one_case *x = a, *y = b;

	return x->first != y->first ? ORDER(x->first, y->first) : ORDER(x->order, y->order);
}

struct gatherer {
	struct cases *cases;
	struct map places, firsts;
};

/* Calls at any node add up.  Means without their counts cannot, so those stay apart by node. */
static void
add_variant(struct gatherer *g, const struct source *s, const struct variant *v, bool untimed)
{
	const struct key *key = &v->key;
	uint64_t hash = hash_mix(
	    hash_mix(text_hash(key->name), text_hash(key->inputs)), text_hash(key->device));
	enum pass pass = text_is(key->category, WALL_CATEGORY) ? PASS_WALL :
	    key->phase == PHASE_BACKWARD		       ? PASS_BACKWARD :
								 PASS_FORWARD;
	uintptr_t *place, *first;

	if (v->counts.stats.calls == UNKNOWN)
		hash = hash_mix(hash + text_hash(key->node), source_id(s));
	if (*(first = map_at(&g->firsts, text_hash(key->name))) == 0)
		*first = g->firsts.n;
	if (*(place = map_at(&g->places, hash)) == 0) {
		*place = g->cases->all.n + 1;
		*PUSH(g->cases->all) = (struct one_case){ key->name, untimed ? NULL : key->device,
			key->inputs, pass != PASS_WALL ? key->category : NULL,
			untimed ? key->node : NULL, *first, *place, .then_ns = NAN };
	}
	if (!untimed)
		stats_add(&g->cases->all.at[*place - 1].passes[pass], &v->counts.stats, NULL);
}

static void
gather(struct cases *cases, const struct profile *p, const struct query *q)
{
	struct gatherer g = { cases };

	*cases = (struct cases){ 0 };
	for (int untimed = 0; untimed < 2; untimed++)
		EACH(s, p->sources)
			EACH(v, (*s)->variants)
				if (text_is(v->key.device, UNTIMED_DEVICE) == untimed &&
				    !stats_empty(&v->counts.stats) && v->key.name != NULL &&
				    !text_is(v->key.name, GAPS_NAME) &&
				    query_has_label(q, v->key.label) &&
				    query_selects(q, *s, &v->key))
					add_variant(&g, *s, v, untimed);
	SORT(cases->all, case_order);
	map_free(&g.places);
	map_free(&g.firsts);
}

const struct one_case *
cases_find(const struct cases *cases, const struct one_case *like)
{
	EACH(c, cases->all)
		if (text_hash(c->name) == text_hash(like->name) &&
		    text_hash(c->inputs) == text_hash(like->inputs) &&
		    (c->device == NULL || like->device == NULL || text_is(c->device, like->device)))
			return c;
	return NULL;
}

/*
 * In a job, an op that is called going backward is still just that op.  The median leaves out its
 * warm-up.
 */
static double
job_ns(const struct one_case *c)
{
	struct stats both = { 0 };
	double ns;

	for (int i = 0; i < PASSES; i++)
		stats_add(&both, &c->passes[i], NULL);
	ns = stats_has_histogram(&both) ? (double)stats_percentile(&both, 50) :
					  (double)stats_mean(&both);
	stats_free(&both);
	return ns;
}

void
cases_build(struct cases *cases, const struct profile *p, const struct query *q,
    const struct profile *baseline)
{
	const struct one_case *old;
	struct cases then;

	gather(cases, p, q);
	if (baseline == NULL)
		return;
	gather(&then, baseline, &(struct query){ .window = WINDOW_ALL });
	cases->against_job = !profile_is_bench(baseline) && baseline->sources.n > 0 &&
	    !text_is(baseline->sources.at[0]->engine, "OpPerf");
	EACH(c, cases->all)
		if ((old = cases_find(&then, c)) != NULL)
			c->then_ns = cases->against_job ? job_ns(old) : case_ns(old);
	cases_free(&then);
}

void
cases_free(struct cases *cases)
{
	EACH(c, cases->all)
		for (int i = 0; i < PASSES; i++)
			stats_free(&c->passes[i]);
	free(cases->all.at);
}

double
case_pass_ns(const struct one_case *c, enum pass pass)
{
	const struct stats *s = &c->passes[pass];

	return s->calls == UNKNOWN ? known(s->total_ns) : (double)stats_mean(s);
}

double
case_ns(const struct one_case *c)
{
	double ns = NAN;

	for (enum pass pass = 0; pass < PASSES; pass++)
		if (!isnan(case_pass_ns(c, pass)))
			ns = (isnan(ns) ? 0 : ns) + case_pass_ns(c, pass);
	return ns;
}

double
case_alloc_bytes(const struct one_case *c)
{
	double bytes = NAN;

	for (const struct stats *s = c->passes; s < c->passes + PASSES; s++)
		if (s->has_alloc)
			bytes = (isnan(bytes) ? 0 : bytes) +
			    (double)s->alloc_bytes / (double)(s->calls != UNKNOWN ? s->calls : 1);
	return bytes;
}

enum figure_of_case {
	RUNS = PASSES,
	ALLOC,
	CHANGE
}; /* Or a pass, or a percentile of the wall clock. */

static struct value
case_figure(const struct grid *grid, const void *row, size_t which)
{
	const struct one_case *c = row;
	uint64_t runs = plus(c->passes[PASS_FORWARD].calls, c->passes[PASS_WALL].calls);

	(void)grid;
	if (which < PASSES)
		return (struct value){ case_pass_ns(c, (enum pass)which) };
	if (which == RUNS)
		return value_of(runs > 0 ? runs : UNKNOWN);
	if (which == ALLOC)
		return (struct value){ case_alloc_bytes(c) };
	if (which == CHANGE)
		return (struct value){ 100 * (case_ns(c) / c->then_ns - 1) };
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
grid_of_cases(const struct cases *cases)
{
	return (struct grid){ case_columns, COUNT(case_columns), cases->all.at, cases->all.n,
		sizeof(struct one_case), .reference = cases->against_job ? "JOB" : "BASE" };
}
