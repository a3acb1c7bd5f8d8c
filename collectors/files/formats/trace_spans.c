/* Works out a trace's spans: pairs B with E, gives each its self time, and finds its run. */
#include <sys/param.h>

#include <stdlib.h>

#include "collectors/files/formats/trace.h"
#include "core/base/hash.h"

#define OVERLAP_MAX 1024 /* Runs that are looked through for those open at one time. */

/* The runs that a label keeps, as their spans come. */
struct keeper {
	const struct trace_run *runs[KEPT_RUNS];
	struct breakdown ops[KEPT_RUNS];
	struct map places[KEPT_RUNS];
	uint64_t count;
};

/* A span that has begun, and the phase that it passes on to those inside it. */
struct active {
	struct span *span;
	enum phase phase;
};

struct sweeper {
	struct file *file;
	struct trace *trace;
	struct source *source;
	uint64_t origin_ns;
	VEC(struct trace_run) runs; /* By start. */
	VEC(struct keeper) keepers; /* By the source's series. */
	struct map variants, our_runs;
};

/* Parents come before their children; edges keep the order of the file. */
static inline bool
precedes(const struct span *a, const struct span *b, bool edges)
{
	if (a->start_ns != b->start_ns)
		return a->start_ns < b->start_ns;
	return edges || a->duration_ns == b->duration_ns ? a->run < b->run :
							   a->duration_ns > b->duration_ns;
}

/* Quicksort, since qsort(3) would take as much memory again.  Sorted input costs one pass. */
static void
sort_spans(struct span *spans, size_t n, bool edges)
{
	for (size_t sorted = 1; n > 1; sorted = 1) {
		struct span pivot = spans[hash_mix(n, spans[0].run) % n], swap;
		size_t i = 0, j = n - 1;

		while (sorted < n && precedes(&spans[sorted - 1], &spans[sorted], edges))
			sorted++;
		if (sorted == n)
			return;
		for (;; i++, j--) {
			while (precedes(&spans[i], &pivot, edges))
				i++;
			while (precedes(&pivot, &spans[j], edges))
				j--;
			if (i >= j)
				break;
			swap = spans[i];
			spans[i] = spans[j];
			spans[j] = swap;
		}
		/* The smaller side by recursion, so that the stack stays shallow. */
		if (i < n - j - 1) {
			sort_spans(spans, i, edges);
			spans += j + 1;
			n -= j + 1;
		} else {
			sort_spans(spans + j + 1, n - j - 1, edges);
			n = i;
		}
	}
}

/* An E closes the newest open B of its name, else the newest open B. */
static void
pair_edges(struct trace *t, struct track *track)
{
	VEC(struct span *) open = { 0 };
	/* By name: a B's place plus two.  A B's self_ns is the one before it. */
	struct map newest = { 0 };
	struct span *edges = track->edges.at;

	sort_spans(edges, track->edges.n, true);
	t->unmatched += track->edges.n;
	EACH(edge, track->edges) {
		uintptr_t known = map_get(&newest, edge->duration_ns);
		struct span *begin;

		if (edge->self_ns == 0) {
			edge->self_ns = MAX(known, 1);
			*map_at(&newest, edge->duration_ns) = (uintptr_t)(edge - edges) + 2;
			*PUSH(open) = edge;
			continue;
		}
		while (open.n > 0 && open.at[open.n - 1]->self_ns == 0)
			open.n--;
		if (open.n == 0)
			continue;
		begin = known > 1 ? &edges[known - 2] : open.at[open.n - 1];
		*map_at(&newest, begin->duration_ns) = begin->self_ns;
		begin->self_ns = 0;
		*PUSH(track->spans) = (struct span){ begin->start_ns,
			edge->start_ns - begin->start_ns, 0, begin->variant, begin->run };
		t->unmatched -= 2;
	}
	free(open.at);
	map_free(&newest);
	free(track->edges.at);
	memset(&track->edges, 0, sizeof(track->edges));
}

/* Takes out runs, and what does not count. */
static void
sift(struct sweeper *w, struct track *track)
{
	struct trace *t = w->trace;
	bool repeats = map_get(&t->processes, track->pid) & PROCESS_REPEATS;
	size_t kept = 0;

	EACH(span, track->spans) {
		const struct kind *kind = &t->kinds.at[span->variant];
		struct run run;

		if (repeats || kind->role == KIND_IGNORED || (t->ort && !kind->from_ort) ||
		    (t->clang && kind->clang_total))
			continue;
		w->origin_ns = MIN(w->origin_ns, span->start_ns);
		if (kind->role == KIND_OP) {
			track->spans.at[kept++] = *span;
			continue;
		}
		run = (struct run){ track->ours ? span->run : UNKNOWN, span->duration_ns,
			span->start_ns };
		*PUSH(w->runs) = (struct trace_run){ run, kind->key.label, track };
		*map_at(&t->processes, track->pid) |= PROCESS_HAS_RUNS;
	}
	track->spans.n = kept;
}

static int
run_order(const void *a, const void *b)
{
	return ORDER(((const struct trace_run *)a)->run.start_ns,
	    ((const struct trace_run *)b)->run.start_ns);
}

static struct keeper *
keeper_of(struct sweeper *w, const char *label)
{
	const struct series *series = source_series(w->source, label);

	if (w->keepers.n < w->source->series.n)
		return PUSH(w->keepers);
	return &w->keepers.at[series - w->source->series.at];
}

static void
number_runs(struct sweeper *w)
{
	uint64_t latest_ns = 0;

	SORT(w->runs, run_order);
	EACH(r, w->runs) {
		struct keeper *keeper;

		if (w->source->series.n >= RUN_LABELS_MAX &&
		    map_get(&w->our_runs, text_hash(r->label)) == 0)
			r->label = text_of(&w->file->profile->texts, OTHER_NAME);
		*map_at(&w->our_runs, text_hash(r->label)) = 1;
		keeper = keeper_of(w, r->label);
		r->latest_end_ns = latest_ns = MAX(latest_ns, r->run.start_ns + r->run.duration_ns);
		if (r->run.index == UNKNOWN)
			r->run.index = keeper->count++;
		else
			*map_at(&w->our_runs, hash_mix(text_hash(r->label), r->run.index)) =
			    (uintptr_t)r;
		for (enum kept kind = 0; kind < KEPT_RUNS && r->run.index >= w->file->warmup;
		     kind++)
			if (keeper->runs[kind] == NULL ||
			    run_beats(&r->run, &keeper->runs[kind]->run, kind))
				keeper->runs[kind] = r;
	}
}

/* The run that is open on the span's own track when it ends, or else its process's only one. */
static struct trace_run *
run_around(
    const struct sweeper *w, const struct track *track, const struct span *span, bool own_process)
{
	uint64_t end_ns = span->start_ns + span->duration_ns;
	struct trace_run *other = NULL;
	size_t low = 0, high = w->runs.n, others = 0;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (w->runs.at[middle].run.start_ns < end_ns + (span->duration_ns == 0))
			low = middle + 1;
		else
			high = middle;
	}
	for (size_t i = low;
	     i-- > less(low, OVERLAP_MAX) && w->runs.at[i].latest_end_ns >= end_ns;) {
		struct trace_run *r = &w->runs.at[i];

		if (r->run.start_ns + r->run.duration_ns < end_ns ||
		    (own_process && r->track->pid != track->pid))
			continue;
		if (r->track == track)
			return r;
		other = r;
		others++;
	}
	return others == 1 ? other : NULL;
}

static void
add_to_run(struct sweeper *w, struct trace_run *r, const struct span *span)
{
	const struct key *key = &w->source->variants.at[span->variant].key;
	struct keeper *keeper = keeper_of(w, r->label);

	if (text_is(key->device, HOST_DEVICE) && !text_is(key->name, GAPS_NAME))
		r->run.phase_ns[key->phase] += span->self_ns;
	for (int i = 0; i < KEPT_RUNS; i++) {
		uintptr_t *place;

		if (keeper->runs[i] != r)
			continue;
		if (*(place = map_at(&keeper->places[i], span->variant)) == 0) {
			breakdown_add(&keeper->ops[i], span->variant, (struct tally){ 0 });
			*place = keeper->ops[i].parts.n;
		}
		tally_add(&keeper->ops[i].parts.at[*place - 1].tally,
		    (struct tally){ 1, span->duration_ns, span->self_ns });
	}
}

/* Counts a span, and turns its kind into its variant.  One that is dropped gets UINT32_MAX. */
static void
commit(struct sweeper *w, const struct track *track, unsigned traits, struct span *span,
    enum phase phase)
{
	struct key key = w->trace->kinds.at[span->variant].key;
	struct trace_run *r = track->ours ?
	    (struct trace_run *)map_get(&w->our_runs, hash_mix(text_hash(key.label), span->run)) :
	    run_around(w, track, span, traits & PROCESS_HAS_RUNS);
	uint64_t index = r != NULL ? r->run.index : key.label != NULL ? span->run : UNKNOWN;
	struct counts *counts;
	uintptr_t *variant;

	if (index < w->file->warmup) {
		span->variant = UINT32_MAX;
		return;
	}
	key.label = r != NULL ? r->label : key.label;
	variant = map_at(&w->variants, (uint64_t)span->variant * 8 + phase + text_hash(key.label));
	if (*variant == 0) {
		key.thread = track->name;
		key.phase = phase;
		if (traits & PROCESS_GPU)
			key.device = text_of(&w->file->profile->texts, "gpu");
		*variant = source_variant(w->source, &key) + 1;
	}
	span->variant = (uint32_t)*variant - 1;
	span->run = SPAN_RUN(index);
	counts = &w->source->variants.at[span->variant].counts;
	stats_record(&counts->stats, span->duration_ns, span->self_ns, index);
	if (r != NULL)
		add_to_run(w, r, span);
	else if (key.label != NULL)
		tally_add(
		    &counts->unfinished, (struct tally){ 1, span->duration_ns, span->self_ns });
}

/* Each instant is self time of the active span that began last: the top of the stack. */
static void
sweep_track(struct sweeper *w, struct track *track)
{
	VEC(struct active) stack = { 0 };
	unsigned traits = (unsigned)map_get(&w->trace->processes, track->pid);
	uint64_t now_ns = 0;

	for (size_t i = 0; i <= track->spans.n; i++) {
		struct span *next = i < track->spans.n ? &track->spans.at[i] : NULL;
		uint64_t until_ns = next != NULL ? next->start_ns : UINT64_MAX;
		const struct kind *kind;
		enum phase phase = PHASE_FORWARD;

		for (; stack.n > 0; stack.n--) {
			struct active top = stack.at[stack.n - 1];
			uint64_t end_ns = top.span->start_ns + top.span->duration_ns;

			top.span->self_ns += less(MIN(end_ns, until_ns), now_ns);
			now_ns = MAX(now_ns, MIN(end_ns, until_ns));
			if (end_ns > until_ns) {
				phase = top.phase;
				break;
			}
			commit(w, track, traits, top.span, top.phase);
		}
		if (next == NULL)
			break;
		now_ns = until_ns;
		kind = &w->trace->kinds.at[next->variant];
		if (kind->key.phase != PHASE_FORWARD && phase != PHASE_DATA)
			phase = kind->key.phase;
		if (kind->flat)
			next->self_ns = next->duration_ns;
		if (kind->flat || track->ours)
			commit(w, track, traits, next, phase);
		else
			*PUSH(stack) = (struct active){ next, phase };
	}
	free(stack.at);
	map_free(&w->variants);
}

/* The longer of the two lists stays where it is, to spare memory. */
static void
keep_spans(struct sweeper *w, struct track *track)
{
	struct source *s = w->source;
	__typeof__(track->spans) shorter = { s->spans.at, s->spans.n, s->spans.room };
	size_t kept = 0;

	EACH(span, track->spans)
		if (span->variant != UINT32_MAX) {
			span->start_ns -= w->origin_ns;
			track->spans.at[kept++] = *span;
		}
	if ((track->spans.n = kept) > s->spans.n) {
		memcpy(&s->spans, &track->spans, sizeof(s->spans));
		track->spans = shorter;
	}
	EACH(span, track->spans)
		*PUSH(s->spans) = *span;
	free(track->spans.at);
	memset(&track->spans, 0, sizeof(track->spans));
}

static void
finish_runs(struct sweeper *w)
{
	EACH(r, w->runs) {
		r->run.start_ns -= w->origin_ns;
		if (r->run.index >= w->file->warmup)
			series_add_run(source_series(w->source, r->label), &r->run,
			    &(struct breakdown){ .valid = true });
	}
	EACH(keeper, w->keepers)
		for (int i = 0; i < KEPT_RUNS; i++) {
			w->source->series.at[keeper - w->keepers.at].kept[i].parts =
			    keeper->ops[i].parts;
			map_free(&keeper->places[i]);
		}
	w->file->warmed_up = w->runs.n > 0;
}

void
sweep(struct file *f, struct trace *t)
{
	struct sweeper w = { f, t, file_source(f), UINT64_MAX };

	EACH(track, t->tracks) {
		pair_edges(t, *track);
		sift(&w, *track);
	}
	number_runs(&w);
	EACH(track, t->tracks) {
		if (!(*track)->ours)
			sort_spans((*track)->spans.at, (*track)->spans.n, false);
		sweep_track(&w, *track);
		keep_spans(&w, *track);
	}
	finish_runs(&w);
	free(w.runs.at);
	free(w.keepers.at);
	map_free(&w.our_runs);
}
