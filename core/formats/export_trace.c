/* The spans that a profile still has, as a Chrome trace for Perfetto. */
#include "core/analysis/calls.h"
#include "core/formats/export.h"
#include "core/base/hash.h"
#include "core/base/json_writer.h"

static void
write_event(struct json_writer *j, const char *type, const char *name, size_t pid, size_t tid)
{
	json_open(j, NULL, '{');
	json_string(j, "ph", type);
	json_string(j, "name", name != NULL ? name : "");
	json_integer(j, "pid", pid);
	json_integer(j, "tid", tid);
}

static void
write_name(struct json_writer *j, const char *what, const char *name, size_t pid, size_t tid)
{
	write_event(j, "M", what, pid, tid);
	json_open(j, "args", '{');
	json_string(j, "name", name);
	json_close(j, '}');
	json_close(j, '}');
}

/* Leaves "args" open. */
static void
write_times(struct json_writer *j, const char *category, uint64_t start_ns, uint64_t duration_ns,
    uint64_t index)
{
	json_string(j, "cat", category);
	json_raw(j, "ts", "%ju.%03u", (uintmax_t)start_ns / 1000, (unsigned)(start_ns % 1000));
	json_raw(
	    j, "dur", "%ju.%03u", (uintmax_t)duration_ns / 1000, (unsigned)(duration_ns % 1000));
	json_open(j, "args", '{');
	if (index != UNKNOWN)
		json_integer(j, "run", index);
}

static void
write_span(
    struct json_writer *j, const struct source *s, const struct span *span, size_t pid, size_t tid)
{
	const struct key *key = &s->variants.at[span->variant].key;
	const char *const args[][2] = { { "label", key->label }, { "node", key->node },
		{ "inputs", key->inputs }, { "category", key->category }, { "device", key->device },
		{ "phase", phase_names[key->phase] } };

	write_event(j, "X", key->name, pid, tid);
	write_times(j, "optop", span->start_ns, span->duration_ns, span_run_index(s, span));
	json_integer(j, "self_ns", span->self_ns);
	for (size_t i = 0; i < COUNT(args); i++)
		if (args[i][1] != NULL)
			json_string(j, args[i][0], args[i][1]);
	json_close(j, '}');
	json_close(j, '}');
}

/* A track for each thread and device, and track 0 for the runs that are whole. */
static void
write_source(struct json_writer *j, const struct source *s, const struct query *q, size_t pid)
{
	struct map tracks = { 0 };

	write_name(j, "process_name", s->name, pid, 0);
	write_name(j, "thread_name", "runs", pid, 0);
	EACH(span, s->spans) {
		const struct key *key = &s->variants.at[span->variant].key;
		uintptr_t *tid;

		if (!query_has_label(q, key->label) || !query_selects(q, s, key))
			continue;
		if (*(tid = map_at(
			  &tracks, hash_mix(text_hash(key->thread), text_hash(key->device)))) == 0)
			write_name(j, "thread_name", key->thread != NULL ? key->thread : "main",
			    pid, *tid = tracks.n);
		write_span(j, s, span, pid, *tid);
	}
	EACH(series, s->series)
		EACH(run, series->history)
			if (query_has_label(q, series->label) && run->phase_ns[0] != UNKNOWN &&
			    run->start_ns != UNKNOWN && run->start_ns >= s->spans_whole_ns) {
				write_event(j, "X", series->label, pid, 0);
				write_times(
				    j, "optop_run", run->start_ns, run->duration_ns, run->index);
				json_close(j, '}');
				json_close(j, '}');
			}
	map_free(&tracks);
}

int
export_trace(FILE *file, struct profile *p, const struct query *q, struct error *err)
{
	struct json_writer j = { file, 3, 0, false };
	size_t spans = 0;

	EACH(s, p->sources)
		spans += (*s)->spans.n;
	if (spans == 0)
		return error_set(err,
		    "there are no spans for a trace: only running processes and traces have them");
	json_open(&j, NULL, '{');
	json_open(&j, "traceEvents", '[');
	for (size_t i = 0; i < p->sources.n; i++)
		if (p->sources.at[i]->spans.n > 0)
			write_source(&j, p->sources.at[i], q, i + 1);
	json_close(&j, ']');
	json_string(&j, "displayTimeUnit", "ns");
	json_close(&j, '}');
	return 0;
}
