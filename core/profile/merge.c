#include <sys/param.h>

#include <stdlib.h>

#include "core/profile/merge.h"

#define ENDED_MAX 256

static size_t
variant_like(struct profile *p, struct source *s, struct key key)
{
	key = key_intern(&p->texts, key);
	return source_variant(s, &key);
}

static void
add_counts(struct counts *c, const struct counts *now, const struct counts *then)
{
	stats_add(&c->stats, &now->stats, &then->stats);
	tally_add(&c->unfinished, now->unfinished);
}

static void
add_series(struct profile *p, struct source *s, const struct source *from,
    const struct series *other, int mark)
{
	struct series *series = source_series(s, text_of(&p->texts, other->label));
	const struct run_counts *then = source_runs_at(from, other, mark);

	run_counts_add(&series->counts, &other->counts, then);
	for (size_t i = less(other->history.n, less(other->counts.stats.calls, then->stats.calls));
	     i < other->history.n; i++)
		*PUSH(series->history) = other->history.at[i];
	if (!s->crowd)
		EACH(iteration, other->iterations)
			*PUSH(series->iterations) = *iteration;
	series_trim(series);
	for (enum kept kind = 0; kind < KEPT_RUNS; kind++) {
		const struct breakdown *theirs = &other->kept[kind];
		struct breakdown *ours = &series->kept[kind];

		if (!theirs->valid || (ours->valid && !run_beats(&theirs->run, &ours->run, kind)))
			continue;
		ours->valid = true;
		ours->run = theirs->run;
		ours->parts.n = 0;
		EACH(part, theirs->parts)
			breakdown_add(ours,
			    variant_like(p, s, from->variants.at[part->variant].key), part->tally);
	}
}

static void
add_source(struct profile *p, struct source *s, const struct source *from, int mark)
{
	for (size_t i = 0; i < from->variants.n; i++) {
		const struct counts *then = source_counts_at(from, i, mark);
		size_t index = variant_like(p, s, from->variants.at[i].key);
		struct counts *c = &s->variants.at[index].counts;

		add_counts(c, &from->variants.at[i].counts, then);
		tally_add(&c->earlier, then->unfinished);
	}
	EACH(series, from->series)
		add_series(p, s, from, series, mark);
	for (int i = 0; i < LOST_KINDS; i++)
		s->lost[i] += from->lost[i];
	s->host_time |= from->host_time;
}

void
merge_profile(struct profile *p, const struct profile *from, int mark)
{
	EACH(each, from->sources) {
		const struct source *other = *each;
		struct source *s = profile_add_source(p, other->command);

		s->host = text_of(&p->texts, other->host);
		s->engine = text_of(&p->texts, other->engine);
		s->name = text_of(&p->texts, other->name);
		s->pid = other->pid;
		s->rank = other->rank;
		s->started = other->started;
		s->sample = other->sample;
		s->standby = other->standby;
		s->span_cost_ns = other->span_cost_ns;
		s->run_cost = other->run_cost;
		s->elapsed_ns = other->elapsed_ns;
		if (mark != MARK_NONE &&
		    from->marks.now_ns - from->marks.at_ns[mark] < s->elapsed_ns)
			s->elapsed_ns = from->marks.now_ns - from->marks.at_ns[mark];
		add_source(p, s, other, mark);
	}
	EACH(note, from->notes)
		profile_note(p, "%s", *note);
	p->lost_processes += from->lost_processes;
}

static void
add_mark(struct profile *p, struct source *s, const struct source *from, int mark)
{
	static const struct counts zero;
	struct mark *ours = &s->marks[mark];
	const struct mark *theirs = &from->marks[mark];

	while (ours->variants.n < s->variants.n)
		(void)PUSH(ours->variants);
	while (ours->series.n < s->series.n)
		(void)PUSH(ours->series);
	for (size_t i = 0; i < theirs->variants.n; i++)
		add_counts(&ours->variants.at[variant_like(p, s, from->variants.at[i].key)],
		    &theirs->variants.at[i], &zero);
	for (size_t i = 0; i < theirs->series.n; i++)
		run_counts_add(
		    &ours->series.at[source_series(s, from->series.at[i].label) - s->series.at],
		    &theirs->series.at[i], NULL);
}

void
merge_into_crowd(struct profile *p, struct source *ended)
{
	struct source *crowd = NULL;

	EACH(s, p->sources)
		if ((*s)->crowd)
			crowd = *s;
	if (crowd == NULL) {
		crowd = profile_add_source(p, "(ended processes)");
		crowd->crowd = true;
	}
	add_source(p, crowd, ended, MARK_NONE);
	crowd->sample = MAX(crowd->sample, ended->sample);
	crowd->standby |= ended->standby;
	for (int mark = 0; mark < MARKS; mark++)
		add_mark(p, crowd, ended, mark);
	profile_drop_source(p, ended);
}

void
merge_ended(struct profile *p)
{
	size_t ended = 0;

	for (size_t i = p->sources.n; i-- > 0;)
		if (!p->sources.at[i]->live && !p->sources.at[i]->crowd && ++ended > ENDED_MAX)
			merge_into_crowd(p, p->sources.at[i]);
}
