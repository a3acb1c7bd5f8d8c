/* Chrome traces: collects the events of each thread, as the scanner finds them. */
#include <stdlib.h>

#include "collectors/files/builder.h"
#include "collectors/files/formats/trace.h"
#include "collectors/files/parse.h"

#define THREADS_NAMED 1024

/* Whether the whole slice is a number.  See parse_decimal(). */
static bool
read_number(struct slice slice, int shift, int64_t *value)
{
	return slice.size > 0 &&
	    parse_decimal(slice.at, shift, false, value) == slice.at + slice.size;
}

static bool
read_microseconds(struct slice slice, int64_t *ns)
{
	return read_number(slice, 3, ns);
}

static struct track *
add_track(struct file *f, struct trace *t, uint64_t pid_hash, struct slice tid)
{
	struct track *track = xcalloc(1, sizeof(*track));
	const char *name = OTHER_NAME;
	char buffer[64];

	if (t->tracks.n < THREADS_NAMED)
		name = slice_text(tid, buffer, sizeof(buffer));
	track->pid_hash = pid_hash;
	track->name = text_of(&f->profile->texts, name);
	*PUSH(t->tracks) = track;
	return track;
}

static struct track *
track_of(struct file *f, struct trace *t, const struct slice *members)
{
	uint64_t pid_hash = slice_hash(0, members[EVENT_PID]);
	uintptr_t *known = map_at(&t->tracks_by_id, slice_hash(pid_hash, members[EVENT_TID]));

	if (*known == 0)
		*known = (uintptr_t)add_track(f, t, pid_hash, members[EVENT_TID]);
	return (struct track *)*known;
}

/* TensorFlow and MXNet say which device a span was on by the name of its process. */
static unsigned
traits_of_process(const char *name)
{
	if (strstr(name, "/stream:all") != NULL)
		return PROCESS_REPEATS;
	if (text_starts(name, "gpu/") || text_starts(name, "/gpu:") ||
	    text_starts(name, "/device:GPU:"))
		return PROCESS_GPU;
	return 0;
}

static void
read_metadata(struct file *f, struct trace *t, const struct slice *members)
{
	char buffer[256];
	const char *name = slice_text(members[ARG_NAME], buffer, sizeof(buffer));

	if (name == NULL)
		return;
	if (SLICE_IS(members[EVENT_NAME], "thread_name") && t->tracks.n < THREADS_NAMED) {
		track_of(f, t, members)->name = text_of(&f->profile->texts, name);
	} else if (SLICE_IS(members[EVENT_NAME], "process_name")) {
		unsigned traits = traits_of_process(name);

		if (traits != 0)
			*map_at(&t->traits_by_pid, slice_hash(0, members[EVENT_PID])) = traits;
		if (text_starts(name, "clang"))
			t->from_clang = true;
	}
}

/* PyTorch gives its rank in the outermost object, which the scanner takes for an event. */
static void
read_rank(struct file *f, const struct slice *members)
{
	int64_t rank;

	if (read_number(members[ARG_RANK], 0, &rank) && rank >= 0) {
		file_source(f)->rank = (uint64_t)rank;
		source_set_name(f->profile, f->source);
	}
}

/* Our own traces say what others leave to be worked out. */
static void
read_our_span(struct trace_span *span, const struct slice *members)
{
	int64_t self_ns, index = 0;

	if (read_number(members[ARG_SELF], 0, &self_ns) && self_ns >= 0)
		span->self_ns = (uint64_t)self_ns;
	else
		span->self_ns = span->duration_ns;
	read_number(members[ARG_RUN], 0, &index);
	span->run = (uint32_t)index;
}

static void
read_span(struct file *f, struct trace *t, const struct slice *members)
{
	int64_t start_ns, duration_ns;
	struct trace_span span = { 0 };
	struct track *track;

	if (!read_microseconds(members[EVENT_TS], &start_ns) ||
	    !read_microseconds(members[EVENT_DUR], &duration_ns) || duration_ns < 0) {
		t->unusable++;
		return;
	}
	span.start_ns = (uint64_t)start_ns + TIME_BIAS;
	span.duration_ns = (uint64_t)duration_ns;
	span.kind = trace_kind_of(f, t, members);
	span.place = t->events++;
	if (t->kinds.at[span.kind].role == KIND_IGNORED)
		return;
	track = track_of(f, t, members);
	if (SLICE_IS(members[EVENT_CAT], "optop") || SLICE_IS(members[EVENT_CAT], "optop_run")) {
		track->ours = true;
		read_our_span(&span, members);
	}
	*PUSH(track->spans) = span;
}

static void
read_edge(struct file *f, struct trace *t, const struct slice *members, bool is_end)
{
	int64_t time_ns;
	struct edge edge = { .is_end = is_end };
	struct track *track;

	if (!read_microseconds(members[EVENT_TS], &time_ns)) {
		t->unusable++;
		return;
	}
	edge.time_ns = (uint64_t)time_ns + TIME_BIAS;
	edge.name_hash = slice_hash(0, members[EVENT_NAME]);
	edge.place = t->events++;
	if (!is_end)
		edge.kind = trace_kind_of(f, t, members);
	track = track_of(f, t, members);
	*PUSH(track->edges) = edge;
}

static void
read_event(struct file *f, struct trace *t, const struct slice *members)
{
	struct slice type = members[EVENT_PH];

	if (SLICE_IS(type, "X"))
		read_span(f, t, members);
	else if (SLICE_IS(type, "B") || SLICE_IS(type, "E"))
		read_edge(f, t, members, SLICE_IS(type, "E"));
	else if (SLICE_IS(type, "M"))
		read_metadata(f, t, members);
	else if (type.at == NULL)
		read_rank(f, members);
}

static ssize_t
trace_stream(struct file *f, void *state, const char *text, size_t size, bool end)
{
	struct trace *t = state;
	struct event event;
	enum scanned result;

	t->scanner.at = text;
	t->scanner.end = text + size;
	t->scanner.last = end;
	while ((result = scan_event(&t->scanner, &event)) == SCAN_EVENT)
		read_event(f, t, event.members);
	if (result == SCAN_DEEP)
		return file_error(f, "JSON is nested deeper than the limit of %d", NESTING_MAX);
	if (result == SCAN_HUGE)
		return file_error(f, "an event is larger than the limit of 16 MiB");
	return t->scanner.at - text;
}

static const char *
engine_of(const struct trace *t)
{
	if (t->from_ort)
		return "ONNX Runtime";
	return t->from_clang ? "clang" : NULL;
}

static int
trace_finish(struct file *f, void *state)
{
	struct trace *t = state;

	trace_sweep(f, t);
	file_set_engine(f, engine_of(t));
	f->source->lost[LOST_SPANS] = t->scanner.damaged + t->unusable;
	f->source->lost[LOST_MISMATCHED] = t->unmatched;
	if (t->scanner.damaged > 0)
		file_note(f, "skipped %ju damaged or cut event(s)", (uintmax_t)t->scanner.damaged);
	if (t->unusable > 0)
		file_note(
		    f, "skipped %ju event(s) without a usable ts or dur", (uintmax_t)t->unusable);
	if (t->unmatched > 0)
		file_note(
		    f, "skipped %ju B or E event(s) without a partner", (uintmax_t)t->unmatched);
	return 0;
}

static void
trace_release(void *state)
{
	struct trace *t = state;

	EACH(track, t->tracks) {
		free((*track)->spans.at);
		free((*track)->edges.at);
		free(*track);
	}
	free(t->tracks.at);
	free(t->kinds.at);
	map_free(&t->kinds_by_text);
	map_free(&t->kinds_by_key);
	map_free(&t->tracks_by_id);
	map_free(&t->traits_by_pid);
}

const struct file_format trace_format = {
	.name = "Chrome traces",
	.signs = (const char *const[]){ "traceEvents", "ph", NULL },
	.state_size = sizeof(struct trace),
	.stream = trace_stream,
	.finish = trace_finish,
	.release = trace_release,
};
