#include <sys/param.h>

#include <math.h>
#include <stdlib.h>

#include "core/analysis/calls.h"

#define CALL(field) offsetof(struct call, field)

static const struct key *
key_of(const struct source *s, const struct span *span)
{
	return &s->variants.at[span->variant].key;
}

static void
find_run(struct past_run *found, const struct source *s, const struct query *q)
{
	struct map seen = { 0 };

	EACH(span, s->spans)
		*map_at(&seen, text_hash(key_of(s, span)->label) + span->run) = 1;
	EACH(series, s->series)
		for (size_t i = series->history.n; query_has_label(q, series->label) && i-- > 0;) {
			const struct run *run = &series->history.at[i];

			if (run->start_ns == UNKNOWN || run->start_ns < s->spans_whole_ns)
				break;
			if (!map_get(&seen, text_hash(series->label) + SPAN_RUN(run->index)))
				continue;
			if (found->source == NULL || run_beats(run, &found->run, KEPT_LAST))
				*found = (struct past_run){ s, series->label, *run };
			break;
		}
	map_free(&seen);
}

/* A span keeps only the low bits of its run's index, and that run is one of the latest. */
uint64_t
span_run_index(const struct source *s, const struct span *span)
{
	uint64_t latest = 0;

	if (key_of(s, span)->label == NULL)
		return UNKNOWN;
	EACH(series, s->series)
		if (series->label == key_of(s, span)->label && series->history.n > 0)
			latest = series->history.at[series->history.n - 1].index;
	latest += SPAN_RUN(UINT32_MAX) / 2;
	return latest - SPAN_RUN(latest - span->run);
}

static void
add_spans(struct calls *calls, const struct source *s, const struct query *q, size_t most)
{
	const struct past_run *run = &calls->run;

	for (size_t i = s->spans.n, before = calls->list.n;
	     i-- > 0 && calls->list.n - before < most;) {
		const struct span *span = &s->spans.at[i];
		const struct key *key = key_of(s, span);

		if (run->source != NULL ? s != run->source || key->label != run->label ||
			    span->run != SPAN_RUN(run->run.index) :
					  !query_has_label(q, key->label))
			continue;
		if (!text_is(key->name, GAPS_NAME) && query_selects(q, s, key))
			*PUSH(calls->list) = (struct call){ s, *key, span->start_ns,
				span->duration_ns, i, span_run_index(s, span), 0, span->self_ns };
	}
}

static int
track_order(const struct call *x, const struct call *y)
{
	int order = x->source == y->source ? 0 : text_order(x->source->name, y->source->name);

	order = order != 0 ? order : text_order(x->key.device, y->key.device);
	return order != 0 ? order : text_order(x->key.thread, y->key.thread);
}

/* Parents first.  Until the offsets are set, they hold the order in which the spans ended. */
static int
call_order(const void *a, const void *b)
{
	const struct call *x = a, *y = b;
	int order = track_order(x, y);

	order = order != 0 ? order : ORDER(x->start_ns, y->start_ns);
	order = order != 0 ? order : ORDER(y->duration_ns, x->duration_ns);
	return order != 0 ? order : ORDER(y->offset_ns, x->offset_ns);
}

static void
place_calls(struct calls *calls)
{
	VEC(uint64_t) ends = { 0 };
	uint64_t start_ns = UNKNOWN, end_ns = 0;

	if (calls->run.source != NULL) {
		start_ns = calls->run.run.start_ns;
		end_ns = start_ns + calls->run.run.duration_ns;
	}
	EACH(call, calls->list) {
		start_ns = MIN(start_ns, call->start_ns);
		end_ns = MAX(end_ns, call->start_ns + call->duration_ns);
	}
	EACH(call, calls->list) {
		if (call > calls->list.at && track_order(call - 1, call) != 0)
			ends.n = 0;
		while (ends.n > 0 && ends.at[ends.n - 1] <= call->start_ns)
			ends.n--;
		call->depth = ends.n;
		call->offset_ns = call->start_ns - start_ns;
		*PUSH(ends) = call->start_ns + call->duration_ns;
	}
	calls->start_ns = start_ns;
	calls->duration_ns = less(end_ns, start_ns);
	free(ends.at);
}

void
calls_build(
    struct calls *calls, const struct profile *p, const struct query *q, bool one_run, size_t most)
{
	*calls = (struct calls){ 0 };
	EACH(s, p->sources)
		if (one_run && query_has_source(q, *s))
			find_run(&calls->run, *s, q);
	EACH(s, p->sources)
		if (query_has_source(q, *s))
			add_spans(calls, *s, q, most);
	SORT(calls->list, call_order);
	place_calls(calls);
}

static struct value
call_name(const struct grid *grid, const void *row, size_t arg)
{
	const struct call *call = row;

	(void)grid, (void)arg;
	return (struct value){ NAN, .text = call->key.name, .indent = (int)MIN(call->depth, 8) };
}

static struct value
call_phase(const struct grid *grid, const void *row, size_t arg)
{
	(void)grid, (void)arg;
	return (struct value){ NAN, .text = phase_names[((const struct call *)row)->key.phase] };
}

static struct value
call_process(const struct grid *grid, const void *row, size_t arg)
{
	(void)grid, (void)arg;
	return (struct value){ NAN, .text = ((const struct call *)row)->source->name };
}

/* clang-format off */
static const struct column call_columns[] = {
	{ "name",        "OP",       UNIT_TEXT,    22, 0, EVERYWHERE, call_name, 0 },
	{ "offset_ns",   "AT",       UNIT_FINE_NS,  7, 3, EVERYWHERE, column_integer, CALL(offset_ns) },
	{ "duration_ns", "TOOK",     UNIT_NS,       7, 0, EVERYWHERE, column_integer, CALL(duration_ns) },
	{ "self_ns",     "SELF",     UNIT_NS,       7, 6, EVERYWHERE, column_integer, CALL(self_ns) },
	{ "node",        "NODE",     UNIT_TEXT,    16, 1, EVERYWHERE, column_text, CALL(key.node) },
	{ "inputs",      "INPUTS",   UNIT_TEXT,    22, 2, EVERYWHERE, column_text, CALL(key.inputs) },
	{ "phase",       "PHASE",    UNIT_TEXT,     9, 4, EVERYWHERE, call_phase, 0 },
	{ "thread",      "THREAD",   UNIT_TEXT,    12, 5, EVERYWHERE, column_text, CALL(key.thread) },
	{ "label",       "LABEL",    UNIT_TEXT,     8, 7, IN_REPORTS, column_text, CALL(key.label) },
	{ "index",       "RUN",      UNIT_INDEX,    6, 6, IN_REPORTS, column_integer, CALL(run) },
	{ "device",      "DEVICE",   UNIT_TEXT,     6, 8, IF_VARIED,  column_text, CALL(key.device) },
	{ "process",     "PROCESS",  UNIT_TEXT,    12, 9, IF_VARIED,  call_process, 0 },
	{ "depth",       "DEPTH",    UNIT_INDEX,    5, 9, IN_CSV,     column_integer, CALL(depth) },
	{ "start_ns",    "START",    UNIT_NS,       7, 9, IN_CSV,     column_integer, CALL(start_ns) },
};
/* clang-format on */

struct grid
grid_of_calls(const struct calls *calls)
{
	return (struct grid){ call_columns, COUNT(call_columns), calls->list.at, calls->list.n,
		sizeof(struct call), .table = NULL };
}
