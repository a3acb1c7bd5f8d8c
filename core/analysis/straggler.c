/*
 * Ranks that wait for one another have runs of one length, so run times cannot tell who is late.
 * It is the one that waits least: in communication, or where no op shows that, between ops.
 */
#include <math.h>
#include <stdlib.h>

#include "core/analysis/row_changes.h"
#include "core/base/filter.h"
#include "core/base/hash.h"
#include "core/analysis/straggler.h"

#define LEAST_RUNS 3
#define LEAST_SHARE 0.1 /* Of a run. */
#define WAITING "communication,allreduce,all_reduce,allgather,all_gather,barrier,mpi_"

/* Times are for one run. */
struct rank {
	const struct source *source;
	double run_ns, ops_ns, waiting_ns, data_ns;
	double own_ns;
};

/* Names are few beside variants, so each is looked at once. */
static bool
is_waiting(struct map *known, const struct key *key)
{
	uintptr_t *answer = map_at(known, hash_mix(text_hash(key->name), text_hash(key->category)));

	if (*answer == 0)
		*answer = 1 + filter_match(WAITING, key->name, NULL, key->category);
	return *answer == 2;
}

static bool
measure(struct rank *r, const struct series *series, int mark, const char *host, struct map *known)
{
	const struct source *s = r->source;
	const struct run_counts *then = source_runs_at(s, series, mark);
	double runs = (double)less(series->counts.recorded, then->recorded);
	double all_runs = (double)less(series->counts.stats.calls, then->stats.calls);

	if (runs < LEAST_RUNS)
		return false;
	r->run_ns = (double)less(series->counts.recorded_ns, then->recorded_ns) / runs;
	for (size_t i = 0; i < s->variants.n; i++) {
		const struct variant *v = &s->variants.at[i];
		const struct counts *before = source_counts_at(s, i, mark);
		double ns = (double)less(
		    counts_finished(&v->counts).self_ns, counts_finished(before).self_ns);

		if (v->key.device != host || text_is(v->key.name, GAPS_NAME))
			continue;
		/*
		 * A collective's own thread may report it just after the run.  Set-up has only a
		 * few.
		 */
		if (v->key.label == NULL && is_waiting(known, &v->key) &&
		    (double)less(v->counts.stats.calls, before->stats.calls) >=
			fmax(LEAST_RUNS, all_runs / 10))
			ns /= all_runs;
		else if (v->key.label == series->label)
			ns /= runs;
		else
			continue;
		*(is_waiting(known, &v->key) ? &r->waiting_ns : &r->ops_ns) += ns;
		r->data_ns += v->key.phase == PHASE_DATA ? ns : 0;
	}
	return true;
}

static int
rank_order(const void *a, const void *b)
{
	return ORDER(((const struct rank *)a)->own_ns, ((const struct rank *)b)->own_ns);
}

/* The op that explains half of the difference, or else the phase that explains most. */
static void
explain(struct straggler *found, struct profile *p, struct query q, const struct rank *late,
    const struct rank *usual)
{
	double phase_ns[PHASES] = { 0 }, most_ns = 0;
	struct op_table now, then;

	q.process = source_id(late->source);
	op_table_build(&now, p, &q);
	q.process = source_id(usual->source);
	op_table_build(&then, p, &q);
	row_changes_fill(&now, &then, "", false);
	EACH(row, now.rows)
		if (row->kind != ROW_DATA && row->change_ns > most_ns &&
		    !filter_match(WAITING, row->title, NULL, NULL)) {
			most_ns = found->excess_ns = row->change_ns;
			found->op = row->title;
		}
	for (int i = 0; i < PHASES; i++)
		phase_ns[i] =
		    (double)now.phase_ns[i] / now.units - (double)then.phase_ns[i] / then.units;
	phase_ns[PHASE_DATA] = late->data_ns - usual->data_ns;
	for (enum phase i = 0; i < PHASES; i++)
		if (phase_ns[i] > found->excess_ns &&
		    (i == PHASE_DATA || most_ns < (late->own_ns - usual->own_ns) / 2))
			*found = (struct straggler){ found->name, NULL, i, phase_ns[i] };
	op_table_free(&now);
	op_table_free(&then);
}

static struct straggler
judge(struct profile *p, const struct query *q, struct rank *ranks, size_t n)
{
	const struct rank *late = &ranks[n - 1], *usual = &ranks[(n - 2) / 2];
	struct straggler found = { NULL };
	bool communicates = false, launches = false;
	double excess_ns;

	for (size_t i = 0; i < n; i++) {
		communicates |= ranks[i].waiting_ns > LEAST_SHARE * ranks[i].run_ns;
		launches |= ranks[i].source->host_time;
	}
	/*
	 * On a GPU the host waits in whichever op needs a result, so only data time can be trusted.
	 */
	for (struct rank *r = ranks; r < ranks + n; r++)
		r->own_ns = launches ? r->data_ns :
		    communicates     ? r->run_ns - r->waiting_ns :
				       r->ops_ns;
	qsort(ranks, n, sizeof(*ranks), rank_order);
	excess_ns = late->own_ns - usual->own_ns;
	/* If the others' runs are shorter by as much, they are not waiting. */
	if (excess_ns > LEAST_SHARE * usual->run_ns &&
	    late->run_ns - usual->run_ns < excess_ns / 2) {
		found.name = late->source->name;
		explain(&found, p, *q, late, usual);
	}
	return found.excess_ns > LEAST_SHARE / 2 * usual->run_ns ? found :
								   (struct straggler){ NULL };
}

struct straggler
straggler_find(struct profile *p, const struct query *given)
{
	struct query q = { given->window, .label = given->label, .device = HOST_DEVICE,
		.pseudo = true, .brief = true };
	const char *host = text_of(&p->texts, HOST_DEVICE);
	struct straggler found = { NULL };
	VEC(struct rank) ranks = { 0 };
	struct map known = { 0 };

	if (p->sources.n < 2 || window_kept(q.window) != KEPT_RUNS)
		return found;
	if (q.label == NULL)
		q.label = labels_busiest(p, &q, NULL);
	EACH(s, p->sources)
		EACH(series, (*s)->series) {
			struct rank rank = { *s };

			if ((*s)->rank != UNKNOWN && text_is(series->label, q.label) &&
			    measure(&rank, series, window_range(p, q.window).from, host, &known))
				*PUSH(ranks) = rank;
		}
	if (ranks.n >= 2)
		found = judge(p, &q, ranks.at, ranks.n);
	map_free(&known);
	free(ranks.at);
	return found;
}
