#include "core/formats/released.h"

#define UNTIMED_DEVICE "(none)"

const char *const ignite_times[] = { "processing", "dataflow", "STARTED", "COMPLETED",
	"EPOCH_STARTED", "EPOCH_COMPLETED", "ITERATION_STARTED", "ITERATION_COMPLETED",
	"GET_BATCH_STARTED", "GET_BATCH_COMPLETED" };

enum source_kind
released_kind(const char *engine)
{
	if (text_starts(engine, BENCH_ENGINE))
		return SOURCE_BENCH;
	return text_is(engine, OPPERF_ENGINE) ? SOURCE_OTHER_BENCH : SOURCE_JOB;
}

/* Runs refer to variants by index, so one that is taken out is left empty. */
void
released_upgrade(struct source *s)
{
	if (s->kind == SOURCE_JOB)
		s->kind = released_kind(s->engine);
	EACH(v, s->variants) {
		const struct key *key = &v->key;

		if (!text_is(key->device, UNTIMED_DEVICE) || v->counts.stats.calls != UNKNOWN)
			continue;
		source_add_untimed(
		    s, (struct untimed_case){ key->name, key->inputs, key->category, key->node });
		stats_free(&v->counts.stats);
	}
}

struct variant
released_untimed(struct texts *pool, const struct untimed_case *untimed)
{
	struct key key = { untimed->name, text_of(pool, UNTIMED_DEVICE), untimed->failure,
		untimed->category, untimed->inputs };

	return (struct variant){ key,
		.counts.stats = stats_of_tally((struct tally){ UNKNOWN, UNKNOWN, UNKNOWN }) };
}

void
released_name_metrics(struct texts *pool, struct series *series)
{
	for (size_t i = 0; i < IGNITE_TIMES; i++)
		series->metric_names[i] = text_of(pool, ignite_times[i]);
	series->nmetrics = IGNITE_TIMES;
}

bool
released_has_metrics(const struct series *series)
{
	for (size_t i = 0; i < IGNITE_TIMES; i++)
		if (series_find_metric(series, ignite_times[i]) != i)
			return false;
	return true;
}
