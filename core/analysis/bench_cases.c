#include <math.h>
#include <stdlib.h>

#include "core/analysis/bench_cases.h"
#include "core/base/hash.h"
#include "core/base/units.h"

bool
profile_is_bench(const struct profile *p)
{
	EACH(s, p->sources)
		if (!text_starts((*s)->engine, BENCH_ENGINE) && !(*s)->crowd &&
		    (*s)->variants.n > 0)
			return false;
	return p->sources.n > 0 && text_starts(p->sources.at[0]->engine, BENCH_ENGINE);
}

int
bench_cases_check(const struct profile *p, struct error *err)
{
	const struct key *failed = NULL;

	EACH(s, p->sources)
		EACH(v, (*s)->variants) {
			if (!text_is(v->key.device, UNTIMED_DEVICE))
				return 0;
			if (failed == NULL)
				failed = &v->key;
		}
	if (failed == NULL)
		return 0;
	return error_set(err, "nothing was timed: %s: %s", failed->name, failed->node);
}

static int
case_order(const void *a, const void *b)
{
	const struct bench_case *x = a, *y = b;

	return x->first != y->first ? ORDER(x->first, y->first) : ORDER(x->order, y->order);
}

struct gatherer {
	struct bench_cases *cases;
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
		*PUSH(g->cases->all) = (struct bench_case){ key->name, untimed ? NULL : key->device,
			key->inputs, pass != PASS_WALL ? key->category : NULL,
			untimed ? key->node : NULL, *first, *place, .then_ns = NAN };
	}
	if (!untimed)
		stats_add(&g->cases->all.at[*place - 1].passes[pass], &v->counts.stats, NULL);
}

static void
gather(struct bench_cases *cases, const struct profile *p, const struct query *q)
{
	struct gatherer g = { cases };

	*cases = (struct bench_cases){ 0 };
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

const struct bench_case *
bench_cases_find(const struct bench_cases *cases, const struct bench_case *like)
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
job_ns(const struct bench_case *c)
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
bench_cases_build(struct bench_cases *cases, const struct profile *p, const struct query *q,
    const struct profile *baseline)
{
	const struct bench_case *old;
	struct bench_cases then;

	gather(cases, p, q);
	if (baseline == NULL)
		return;
	gather(&then, baseline, &(struct query){ .window = WINDOW_ALL });
	cases->against_job = !profile_is_bench(baseline) && baseline->sources.n > 0 &&
	    !text_is(baseline->sources.at[0]->engine, "OpPerf");
	EACH(c, cases->all)
		if ((old = bench_cases_find(&then, c)) != NULL)
			c->then_ns = cases->against_job ? job_ns(old) : bench_case_ns(old);
	bench_cases_free(&then);
}

void
bench_cases_free(struct bench_cases *cases)
{
	EACH(c, cases->all)
		for (int i = 0; i < PASSES; i++)
			stats_free(&c->passes[i]);
	free(cases->all.at);
}

double
bench_case_pass_ns(const struct bench_case *c, enum pass pass)
{
	const struct stats *s = &c->passes[pass];

	return s->calls == UNKNOWN ? known(s->total_ns) : (double)stats_mean(s);
}

double
bench_case_ns(const struct bench_case *c)
{
	double ns = NAN;

	for (enum pass pass = 0; pass < PASSES; pass++)
		if (!isnan(bench_case_pass_ns(c, pass)))
			ns = (isnan(ns) ? 0 : ns) + bench_case_pass_ns(c, pass);
	return ns;
}

double
bench_case_alloc_bytes(const struct bench_case *c)
{
	double bytes = NAN;

	for (const struct stats *s = c->passes; s < c->passes + PASSES; s++)
		if (s->has_alloc)
			bytes = (isnan(bytes) ? 0 : bytes) +
			    (double)s->alloc_bytes / (double)(s->calls != UNKNOWN ? s->calls : 1);
	return bytes;
}
