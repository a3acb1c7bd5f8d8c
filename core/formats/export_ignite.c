/* Ignite's iterations as its BasicTimeProfiler writes them. */
#include "core/formats/export.h"
#include "core/formats/released.h"

#define STAGES 2 /* Of Ignite's times, those before the events. */

static bool
has_times(const struct series *series)
{
	return series->metrics.n > 0 && series_find_metric(series, ignite_times[0]) != METRICS_MAX;
}

/*
 * The label that was asked for, or else the trainer: the one whose iterations take longest in all.
 */
static const struct series *
choose_series(const struct profile *p, const struct query *q)
{
	const struct series *chosen = NULL;

	EACH(s, p->sources)
		EACH(series, (*s)->series)
			if (has_times(series) && query_has_label(q, series->label) &&
			    (chosen == NULL ||
				series->counts.stats.total_ns > chosen->counts.stats.total_ns))
				chosen = series;
	return chosen;
}

int
export_ignite(FILE *file, struct profile *p, const struct query *q, struct error *err)
{
	const struct series *series = choose_series(p, q);

	if (series == NULL)
		return error_set(err,
		    "there are no Ignite iterations to write: this format is for Ignite's engines");
	fputs("epoch,iteration", file);
	for (int i = 0; i < IGNITE_TIMES; i++)
		fprintf(file, i < STAGES ? ",%s_stats" : ",Event_%s", ignite_times[i]);
	EACH(run, series->metrics) {
		fprintf(file, "\n%ju.0,%ju.0", (uintmax_t)run->epoch, (uintmax_t)run->index + 1);
		for (int i = 0; i < IGNITE_TIMES; i++) {
			size_t place = series_find_metric(series, ignite_times[i]);
			uint64_t ns = place != METRICS_MAX ? run->values[place] : 0;

			fprintf(file, ",%ju.%09ju", (uintmax_t)(ns / SECOND_NS),
			    (uintmax_t)(ns % SECOND_NS));
		}
	}
	fputc('\n', file);
	return 0;
}
