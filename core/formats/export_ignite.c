/* Ignite's iterations as its BasicTimeProfiler writes them. */
#include "core/formats/export.h"

/*
 * The label that was asked for, or else the trainer: the one whose iterations take longest in all.
 */
static const struct series *
choose_series(const struct profile *p, const struct query *q)
{
	const struct series *chosen = NULL;

	EACH(s, p->sources)
		EACH(series, (*s)->series)
			if (series->iterations.n > 0 && query_has_label(q, series->label) &&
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
		fprintf(file, i < 2 ? ",%s_stats" : ",Event_%s", ignite_names[i]);
	EACH(it, series->iterations) {
		fprintf(file, "\n%ju.0,%ju.0", (uintmax_t)it->epoch, (uintmax_t)it->index + 1);
		for (int i = 0; i < IGNITE_TIMES; i++)
			fprintf(file, ",%ju.%09ju", (uintmax_t)(it->ns[i] / SECOND_NS),
			    (uintmax_t)(it->ns[i] % SECOND_NS));
	}
	fputc('\n', file);
	return 0;
}
