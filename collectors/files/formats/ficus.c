/*
 * Ficus's output:
 *
 *	TIME ("node", "op"): 1.25ms			one span
 *	3. op: 12.40					the best run's time in an op, by rank
 *	execution time: gmean=31.20ms, mintime=30.90ms
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "collectors/files/reader.h"

#define RANKS_MAX 16384

struct rank {
	const char *name;
	uint64_t ns;
};

struct summary {
	VEC(struct rank) ranks;
	uint64_t gmean_ns, min_ns;
	long first_rank;
	bool timed, has_spans;
	size_t count; /* Of those that have ended. */
};

/* Without spans, the best run is all that there is to show. */
static void
add_summary(struct file *f, struct summary *s)
{
	char label[24];
	struct series *series;
	struct breakdown *best;

	snprintf(label, sizeof(label), s->count > 1 ? "run %zu" : "run", s->count);
	series = file_series(f, label);
	series->counts =
	    (struct run_counts){ stats_of_tally((struct tally){ UNKNOWN, UNKNOWN, UNKNOWN }),
		    !s->has_spans, s->has_spans ? 0 : s->min_ns, 1,
		    log2(fmax((double)s->gmean_ns, 1)) };
	series->counts.stats.min_ns = s->min_ns;
	best = &series->kept[KEPT_BEST];
	*best = (struct breakdown){ true, file_bare_run(UNKNOWN, s->min_ns) };
	EACH(rank, s->ranks) {
		struct key key = { rank->name, .label = label };
		struct stats stats = stats_of_tally((struct tally){ UNKNOWN, rank->ns, rank->ns });

		breakdown_add(best, file_variant(f, key), stats_tally(&stats));
		if (!s->has_spans)
			file_add_stats(f, key, &stats);
	}
	file_set_engine(f, "Ficus");
}

/* The ranks may come before the execution time or after it, so only the next of either ends one. */
static void
end_summary(struct file *f, struct summary *s)
{
	if (s->timed && ++s->count <= RUN_LABELS_MAX)
		add_summary(f, s);
	s->ranks.n = 0;
	s->timed = false;
}

static bool
read_span(struct file *f, char *node)
{
	char *close = strstr(node, "\"):"), *op = NULL;
	uint64_t ns;

	if (close == NULL || parse_time(close + 3, &ns) == NULL)
		return false;
	for (char *p = node; (p = strstr(p, "\", \"")) != NULL && p + 4 <= close; p++)
		op = p;
	if (op == NULL)
		return false;
	*op = *close = '\0';
	file_add_span(f, (struct key){ op + 4, .node = node }, ns, UNKNOWN);
	return true;
}

/* Other programs number their lines too, so these prove nothing without the execution time. */
static void
read_rank(struct file *f, struct summary *s, const char *line)
{
	char *name;
	long rank = strtol(line, &name, 10);
	const char *colon = strrchr(name, ':'), *end;
	int64_t ns;

	if (!text_starts(name, ". ") || colon == NULL || colon <= name + 2 ||
	    (end = parse_decimal(colon + 1 + strspn(colon + 1, " \t"), 6, true, &ns)) == NULL ||
	    ns < 0 ||
	    (*(end += strspn(end, " \t")) != '\0' && !text_starts(end, "ms") && *end != '('))
		return;
	if (s->ranks.n > 0 && rank <= s->first_rank)
		end_summary(f, s);
	if (s->ranks.n == 0)
		s->first_rank = rank;
	if (s->ranks.n < RANKS_MAX)
		*PUSH(s->ranks) = (struct rank){ text_intern(&f->profile->texts, name + 2,
						     (size_t)(colon - name - 2)),
			(uint64_t)ns };
}

static int
ficus_line(struct file *f, void *state, char *line)
{
	struct summary *s = state;
	char *span = strstr(line, "TIME (\"");

	if (span != NULL && read_span(f, span + strlen("TIME (\"")))
		return s->has_spans = true;
	if (strstr(line, "execution time:") == NULL || time_after(line, "gmean=") == UNKNOWN ||
	    time_after(line, "mintime=") == UNKNOWN) {
		read_rank(f, s, line);
		return 0;
	}
	if (s->timed)
		end_summary(f, s);
	s->gmean_ns = time_after(line, "gmean=");
	s->min_ns = time_after(line, "mintime=");
	return s->timed = true;
}

static int
ficus_finish(struct file *f, void *state)
{
	struct summary *s = state;

	end_summary(f, s);
	if (s->count > RUN_LABELS_MAX)
		file_note(f, "only the first %d of its %zu execution times are read",
		    RUN_LABELS_MAX, s->count);
	return 0;
}

static void
ficus_release(void *state)
{
	free(((struct summary *)state)->ranks.at);
}

const struct file_format ficus_format = { "Ficus output", .state_size = sizeof(struct summary),
	.line = ficus_line, .finish = ficus_finish, .release = ficus_release };
