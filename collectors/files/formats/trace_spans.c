/* The sweep: gives each span of a trace its self time, its phase and its run, and counts it. */
#include <sys/param.h>

#include <stdlib.h>

#include "collectors/files/builder.h"
#include "collectors/files/formats/trace.h"

#define OVERLAP_MAX 1024	   /* Runs that are looked through for those open at one time. */
#define VARIANT_DROPPED UINT32_MAX /* For a span of the warm-up. */

_Static_assert(sizeof(struct trace_span) == sizeof(struct span), "spans are converted in place");

struct trace_run {
	struct run run;
	const char *label;
	const struct track *track;
	uint64_t latest_end_ns; /* Of this run and those that began before it. */
};

/* The runs that a label keeps, as their spans come. */
struct keeper {
	const struct trace_run *runs[KEPT_RUNS];
	struct breakdown ops[KEPT_RUNS];
	struct map parts_by_variant[KEPT_RUNS]; /* To an index in `ops`, plus one. */
	uint64_t next_index;
};

/* A span that has begun, and the phase that it passes on to those inside it. */
struct active {
	struct trace_span *span;
	enum phase phase;
};

struct stack {
	VEC(struct active) active;
};

struct sweeper {
	struct file *file;
	struct trace *trace;
	struct source *source;
	uint64_t origin_ns;
	VEC(struct trace_run) runs; /* By start. */
	VEC(struct keeper) keepers; /* By the source's series. */
	struct map labels;	    /* Those that are within the limit. */
	struct map our_runs;	    /* By label and index, which our own traces give. */

	/* For the track that is being swept. */
	const struct track *track;
	unsigned traits;
	struct map variants; /* By kind, phase and label: an index plus one. */
};

static bool
is_wanted(const struct trace *t, const struct kind *kind)
{
	if (t->from_ort && !kind->from_ort)
		return false;
	if (t->from_clang && kind->clang_total)
		return false;
	return kind->role != KIND_IGNORED;
}

static void
add_run(struct sweeper *w, const struct track *track, const struct trace_span *span)
{
	struct trace_run *r = PUSH(w->runs);

	r->run.index = track->ours ? span->run : UNKNOWN;
	r->run.start_ns = span->start_ns;
	r->run.duration_ns = span->duration_ns;
	r->label = w->trace->kinds.at[span->kind].key.label;
	r->track = track;
	*map_at(&w->trace->traits_by_pid, track->pid_hash) |= PROCESS_HAS_RUNS;
}

/* Leaves only ops in a track: takes out its runs, and what does not count. */
static void
sift(struct sweeper *w, struct track *track)
{
	const struct trace *t = w->trace;
	size_t kept = 0;

	if (map_get(&t->traits_by_pid, track->pid_hash) & PROCESS_REPEATS)
		track->spans.n = 0;
	EACH(span, track->spans) {
		const struct kind *kind = &t->kinds.at[span->kind];

		if (!is_wanted(t, kind))
			continue;
		w->origin_ns = MIN(w->origin_ns, span->start_ns);
		if (kind->role == KIND_OP)
			track->spans.at[kept++] = *span;
		else
			add_run(w, track, span);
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

static const char *
admit_label(struct sweeper *w, const char *label)
{
	if (w->source->series.n >= RUN_LABELS_MAX && map_get(&w->labels, text_hash(label)) == 0)
		label = text_of(&w->file->profile->texts, OTHER_NAME);
	*map_at(&w->labels, text_hash(label)) = 1;
	return label;
}

static uint64_t
our_run_hash(const char *label, uint64_t index)
{
	return hash_mix(text_hash(label), index);
}

static void
offer_run(struct keeper *keeper, const struct trace_run *r)
{
	for (int i = 0; i < KEPT_RUNS; i++)
		if (keeper->runs[i] == NULL || run_beats(&r->run, &keeper->runs[i]->run, i))
			keeper->runs[i] = r;
}

/* Sorts and numbers the runs, and chooses those that each label keeps. */
static void
number_runs(struct sweeper *w)
{
	uint64_t latest_end_ns = 0;

	SORT(w->runs, run_order);
	EACH(r, w->runs) {
		struct keeper *keeper;

		r->label = admit_label(w, r->label);
		keeper = keeper_of(w, r->label);
		latest_end_ns = MAX(latest_end_ns, r->run.start_ns + r->run.duration_ns);
		r->latest_end_ns = latest_end_ns;
		if (r->run.index == UNKNOWN)
			r->run.index = keeper->next_index++;
		else
			*map_at(&w->our_runs, our_run_hash(r->label, r->run.index)) = (uintptr_t)r;
		if (r->run.index >= w->file->warmup)
			offer_run(keeper, r);
	}
}

static size_t
count_runs_before(const struct sweeper *w, uint64_t time_ns)
{
	size_t low = 0, high = w->runs.n;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (w->runs.at[middle].run.start_ns < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/*
 * The run that is open on the span's own track when the span ends, or else the only one that is
 * open then.  A process that has runs of its own is never given another's.
 */
static struct trace_run *
run_around(const struct sweeper *w, const struct trace_span *span)
{
	uint64_t end_ns = span->start_ns + span->duration_ns;
	/* A span of no length belongs to a run that starts with it. */
	size_t begun = count_runs_before(w, span->duration_ns > 0 ? end_ns : end_ns + 1);
	size_t oldest = less(begun, OVERLAP_MAX), others = 0;
	bool own_process_only = w->traits & PROCESS_HAS_RUNS;
	struct trace_run *other = NULL;

	if (w->runs.at == NULL)
		return NULL;
	for (size_t i = begun; i > oldest; i--) {
		struct trace_run *r = &w->runs.at[i - 1];

		if (r->latest_end_ns < end_ns)
			break;
		if (r->run.start_ns + r->run.duration_ns < end_ns)
			continue;
		if (r->track == w->track)
			return r;
		if (own_process_only && r->track->pid_hash != w->track->pid_hash)
			continue;
		other = r;
		others++;
	}
	return others == 1 ? other : NULL;
}

static struct trace_run *
run_of(const struct sweeper *w, const struct trace_span *span, const char *label)
{
	if (w->track->ours)
		return (struct trace_run *)map_get(&w->our_runs, our_run_hash(label, span->run));
	return run_around(w, span);
}

static struct tally
tally_of_span(const struct trace_span *span)
{
	return (struct tally){ 1, span->duration_ns, span->self_ns };
}

static void
add_to_run(struct sweeper *w, struct trace_run *r, const struct trace_span *span)
{
	const struct key *key = &w->source->variants.at[span->variant].key;
	struct keeper *keeper = keeper_of(w, r->label);

	if (text_is(key->device, HOST_DEVICE) && !text_is(key->name, GAPS_NAME))
		r->run.phase_ns[key->phase] += span->self_ns;
	for (int i = 0; i < KEPT_RUNS; i++) {
		struct breakdown *ops = &keeper->ops[i];
		uintptr_t *part;

		if (keeper->runs[i] != r)
			continue;
		part = map_at(&keeper->parts_by_variant[i], span->variant);
		if (*part == 0) {
			breakdown_add(ops, span->variant, (struct tally){ 0 });
			*part = ops->parts.n;
		}
		tally_add(&ops->parts.at[*part - 1].tally, tally_of_span(span));
	}
}

static uint32_t
variant_of(struct sweeper *w, uint32_t kind, enum phase phase, const char *label)
{
	uint64_t hash = text_hash(label) + (uint64_t)kind * PHASES + phase;
	uintptr_t *known = map_at(&w->variants, hash);

	if (*known == 0) {
		struct key key = w->trace->kinds.at[kind].key;

		key.label = label;
		key.thread = w->track->name;
		key.phase = phase;
		if (w->traits & PROCESS_GPU)
			key.device = text_of(&w->file->profile->texts, "gpu");
		*known = source_variant(w->source, &key) + 1;
	}
	return (uint32_t)*known - 1;
}

/* Counts a span whose self time is complete, and gives it its variant and its run. */
static void
count_span(struct sweeper *w, struct trace_span *span, enum phase phase)
{
	const char *label = w->trace->kinds.at[span->kind].key.label;
	struct trace_run *r = run_of(w, span, label);
	uint64_t index = UNKNOWN;
	struct counts *counts;

	if (r != NULL) {
		index = r->run.index;
		label = r->label;
	} else if (label != NULL) {
		index = span->run; /* A span of ours, in a run that had not ended. */
	}
	if (index < w->file->warmup) {
		span->variant = VARIANT_DROPPED;
		return;
	}
	span->variant = variant_of(w, span->kind, phase, label);
	span->run = SPAN_RUN(index);
	counts = &w->source->variants.at[span->variant].counts;
	stats_record(&counts->stats, span->duration_ns, span->self_ns, index);
	if (r != NULL)
		add_to_run(w, r, span);
	else if (label != NULL)
		tally_add(&counts->unfinished, tally_of_span(span));
}

/*
 * Moves from one time to a later one, and counts the spans that end on the way.  Each instant is
 * self time of the active span that began last, which is the top of the stack.
 */
static inline void
advance(struct sweeper *w, struct stack *stack, uint64_t now_ns, uint64_t until_ns)
{
	for (; stack->active.n > 0; stack->active.n--) {
		struct active top = stack->active.at[stack->active.n - 1];
		uint64_t end_ns = top.span->start_ns + top.span->duration_ns;
		uint64_t stop_ns = MIN(end_ns, until_ns);

		top.span->self_ns += less(stop_ns, now_ns);
		now_ns = MAX(now_ns, stop_ns);
		if (end_ns > until_ns)
			break;
		count_span(w, top.span, top.phase);
	}
}

/* A span without a phase of its own takes its parent's.  All that loading data calls is data. */
static enum phase
phase_within(const struct stack *stack, enum phase own)
{
	enum phase outer;

	if (stack->active.n == 0)
		return own;
	outer = stack->active.at[stack->active.n - 1].phase;
	return own == PHASE_FORWARD || outer == PHASE_DATA ? outer : own;
}

static void
sweep_track(struct sweeper *w, struct track *track)
{
	struct stack stack = { 0 };
	uint64_t now_ns = 0;

	w->track = track;
	w->traits = (unsigned)map_get(&w->trace->traits_by_pid, track->pid_hash);
	EACH(span, track->spans) {
		const struct kind *kind = &w->trace->kinds.at[span->kind];
		enum phase phase;

		advance(w, &stack, now_ns, span->start_ns);
		now_ns = span->start_ns;
		phase = phase_within(&stack, kind->key.phase);
		if (kind->flat)
			span->self_ns = span->duration_ns;
		if (kind->flat || track->ours)
			count_span(w, span, phase);
		else
			*PUSH(stack.active) = (struct active){ span, phase };
	}
	advance(w, &stack, now_ns, UINT64_MAX);
	free(stack.active.at);
	map_free(&w->variants);
}

/* Rewrites a track's counted spans as the profile's, in the same memory.  Returns how many. */
static size_t
convert_spans(const struct sweeper *w, struct track *track)
{
	size_t n = 0;

	EACH(from, track->spans) {
		struct span to = { .start_ns = from->start_ns - w->origin_ns,
			.duration_ns = from->duration_ns,
			.self_ns = from->self_ns,
			.variant = from->variant,
			.run = from->run };

		if (from->variant != VARIANT_DROPPED)
			memcpy(&track->spans.at[n++], &to, sizeof(to));
	}
	return n;
}

/* Moves a track's spans to the source.  The longer list stays where it is, to spare memory. */
static void
keep_spans(struct sweeper *w, struct track *track)
{
	struct source *s = w->source;
	__typeof__(s->spans) added = { .at = (struct span *)track->spans.at,
		.n = convert_spans(w, track),
		.room = track->spans.room };

	memset(&track->spans, 0, sizeof(track->spans));
	if (added.n > s->spans.n) {
		__typeof__(s->spans) shorter = s->spans;

		s->spans = added;
		added = shorter;
	}
	EACH(span, added)
		*PUSH(s->spans) = *span;
	free(added.at);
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
	EACH(keeper, w->keepers) {
		struct series *series = &w->source->series.at[keeper - w->keepers.at];

		for (int i = 0; i < KEPT_RUNS; i++) {
			series->kept[i].parts = keeper->ops[i].parts;
			map_free(&keeper->parts_by_variant[i]);
		}
	}
	w->file->warmed_up = w->runs.n > 0;
}

void
trace_sweep(struct file *f, struct trace *t)
{
	struct sweeper w = {
		.file = f, .trace = t, .source = file_source(f), .origin_ns = UINT64_MAX
	};

	EACH(track, t->tracks) {
		t->unmatched += track_pair_edges(*track);
		sift(&w, *track);
	}
	number_runs(&w);
	EACH(track, t->tracks) {
		if (!(*track)->ours)
			track_sort_spans(*track);
		sweep_track(&w, *track);
		keep_spans(&w, *track);
	}
	finish_runs(&w);
	free(w.runs.at);
	free(w.keepers.at);
	map_free(&w.labels);
	map_free(&w.our_runs);
}
