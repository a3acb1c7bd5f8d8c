/* Chrome traces: what each event is, by the rules of whatever wrote it. */
#include <stdio.h>
#include <stdlib.h>

#include "collectors/files/formats/trace.h"
#include "core/base/hash.h"

#define KINDS_REMEMBERED 262144
#define THREADS_NAMED 1024

static bool
among(const char *text, const char *const *list)
{
	while (*list != NULL && !text_is(text, *list))
		list++;
	return *list != NULL;
}

static uint64_t
slice_hash(uint64_t hash, struct slice slice)
{
	return slice.size > 0 ? hash_bytes(hash, slice.at, slice.size) : hash + 1;
}

static bool
read_number(struct slice slice, int shift, int64_t *value)
{
	return slice.size > 0 &&
	    parse_decimal(slice.at, shift, false, value) == slice.at + slice.size;
}

/* Room for a kind's texts until they are interned. */
struct texts_buffer {
	char name[TEXT_MAX + 8], node[TEXT_MAX + 8], inputs[TEXT_MAX + 8], category[256],
	    device[64], label[256];
};

#define TEXT(member, field) slice_text(m[member], b->field, sizeof(b->field))

static void
describe_ours(struct kind *k, const struct slice *m, struct texts_buffer *b)
{
	const char *phase = TEXT(ARG_PHASE, device);

	while (k->key.phase + 1 < PHASES && phase != NULL &&
	    !text_is(phase, phase_names[k->key.phase]))
		k->key.phase++;
	k->key.device = TEXT(ARG_DEVICE, device);
	k->key.node = TEXT(ARG_NODE, node);
	k->key.inputs = TEXT(ARG_INPUTS, inputs);
	k->key.category = TEXT(ARG_CATEGORY, category);
	k->key.label = TEXT(ARG_LABEL, label);
}

static void
describe_ort(struct kind *k, const struct slice *m, struct texts_buffer *b)
{
	k->from_ort = true;
	k->key.node = event_ort_node_name(m, b->node, sizeof(b->node));
	k->key.name = m[ARG_OP_NAME].size > 0 ? TEXT(ARG_OP_NAME, name) : b->node;
	k->key.category = TEXT(ARG_PROVIDER, category);
	k->key.inputs = slice_shapes(m[ARG_SHAPES], b->inputs, sizeof(b->inputs));
}

/* Phases that come from the spans around one are left to the sweep. */
static void
describe_pytorch(struct kind *k, const struct slice *m, struct texts_buffer *b)
{
	static const char *const kernels[] = { "kernel", "gpu_memcpy", "gpu_memset", "Kernel",
		"Memcpy", "Memset", NULL };
	static const char *const ignored[] = { "Trace", "python_function", "gpu_user_annotation",
		"cuda_sync", "cuda_profiler_range", "overhead", NULL };
	const char *name = k->key.name;

	k->key.inputs = slice_shapes(m[ARG_DIMS], b->inputs, sizeof(b->inputs));
	if (among(k->key.category, ignored)) {
		k->role = KIND_IGNORED;
	} else if ((k->flat = among(k->key.category, kernels))) {
		k->key.device = "gpu";
	} else if (text_starts(name, "ProfilerStep#")) {
		k->role = KIND_RUN;
		k->key.label = "step";
	} else if (text_starts(name, "autograd::engine::evaluate_function: ")) {
		k->key.phase = PHASE_BACKWARD;
	} else if (text_starts(name, "Optimizer.step#") ||
	    text_starts(name, "Optimizer.zero_grad#")) {
		k->key.phase = PHASE_OPTIMIZER;
	} else if (text_starts(name, "enumerate(DataLoader)#")) {
		k->key.phase = PHASE_DATA;
	}
}

static struct kind
describe(struct file *f, const struct slice *m)
{
	struct texts_buffer buffer, *b = &buffer;
	struct kind k = { .key.name = TEXT(EVENT_NAME, name) };

	k.key.category = TEXT(EVENT_CAT, category);
	if (k.key.name == NULL)
		k.key.name = "(unnamed)";
	if (text_is(k.key.category, "optop")) {
		describe_ours(&k, m, b);
	} else if (text_is(k.key.category, "optop_run")) {
		k = (struct kind){ .key.label = k.key.name, .role = KIND_RUN };
	} else if (event_is_ort_node(m)) {
		describe_ort(&k, m, b);
	} else if (text_is(k.key.category, "Session") && text_is(k.key.name, "model_run")) {
		k = (struct kind){ .key.label = "run", .role = KIND_RUN, .from_ort = true };
	} else if (text_is(k.key.category, "Node") && m[ARG_OP_NAME].at != NULL) {
		k.role = KIND_IGNORED; /* Its fences, which would use up the limit on names. */
	} else {
		describe_pytorch(&k, m, b);
		k.clang_total = text_starts(k.key.name, "Total ");
		if (text_is(k.key.category, "Op"))
			k.key.node = TEXT(ARG_NAME, node);
	}
	if (k.role == KIND_OP)
		k.key = file_admit(f, k.key);
	else
		k.key = (struct key){ .label = text_of(&f->profile->texts, k.key.label) };
	return k;
}

/* Most events are of a kind that has been seen, which a hash of their raw text finds. */
static uint32_t
kind_of(struct file *f, struct trace *t, const struct slice *m)
{
	uint64_t raw =
	    slice_hash(slice_hash(slice_hash(0, m[EVENT_NAME]), m[EVENT_CAT]), m[ARG_DIMS]);
	enum member last = SLICE_IS(m[EVENT_CAT], "optop") ? ARG_LABEL :
	    SLICE_IS(m[EVENT_CAT], "Op")		   ? ARG_NAME :
							     ARG_PROVIDER;
	uintptr_t index, *same;
	struct kind kind;

	for (enum member i = ARG_OP_NAME; i <= last; i++)
		raw = slice_hash(raw, m[i]);
	if ((index = map_get(&t->kind_index, raw)) != 0)
		return (uint32_t)index - 1;
	kind = describe(f, m);
	t->ort |= kind.from_ort;
	t->clang |= text_is(kind.key.name, "Total ExecuteCompiler") ||
	    text_is(kind.key.name, "Total Frontend");
	same =
	    map_at(&t->kind_index, key_hash(&kind.key) + kind.role + (uint64_t)kind.from_ort * 4);
	if (*same == 0) {
		*PUSH(t->kinds) = kind;
		*same = t->kinds.n;
	}
	index = *same;
	if (t->kind_index.n < KINDS_REMEMBERED)
		*map_at(&t->kind_index, raw) = index;
	return (uint32_t)index - 1;
}

static struct track *
track_of(struct file *f, struct trace *t, const struct slice *m)
{
	uint64_t pid = slice_hash(0, m[EVENT_PID]);
	uintptr_t *known = map_at(&t->track_index, slice_hash(pid, m[EVENT_TID]));
	char name[64];

	if (*known == 0) {
		struct track *track = *PUSH(t->tracks) = xcalloc(1, sizeof(*track));

		track->pid = pid;
		track->name = text_of(&f->profile->texts,
		    t->tracks.n > THREADS_NAMED ? OTHER_NAME :
						  slice_text(m[EVENT_TID], name, sizeof(name)));
		*known = (uintptr_t)track;
	}
	return (struct track *)*known;
}

/* TensorFlow and MXNet say which device a span was on by the name of its process. */
static void
read_metadata(struct file *f, struct trace *t, const struct slice *m)
{
	char buffer[256];
	const char *name = slice_text(m[ARG_NAME], buffer, sizeof(buffer));
	unsigned traits = 0;

	if (name != NULL && SLICE_IS(m[EVENT_NAME], "thread_name") && t->tracks.n < THREADS_NAMED)
		track_of(f, t, m)->name = text_of(&f->profile->texts, name);
	if (name == NULL || !SLICE_IS(m[EVENT_NAME], "process_name"))
		return;
	t->clang |= text_starts(name, "clang");
	if (strstr(name, "/stream:all") != NULL)
		traits = PROCESS_REPEATS;
	else if (text_starts(name, "gpu/") || text_starts(name, "/gpu:") ||
	    text_starts(name, "/device:GPU:"))
		traits = PROCESS_GPU;
	if (traits != 0)
		*map_at(&t->processes, slice_hash(0, m[EVENT_PID])) = traits;
}

/* Our own traces say what others leave to be worked out. */
static void
read_our_span(struct track *track, struct span *span, const struct slice *m)
{
	int64_t self_ns, index = 0;

	track->ours = true;
	span->self_ns = read_number(m[ARG_SELF], 0, &self_ns) && self_ns >= 0 ? (uint64_t)self_ns :
										span->duration_ns;
	read_number(m[ARG_RUN], 0, &index);
	span->run = (uint32_t)index;
}

static void
read_event(struct file *f, struct trace *t, const struct slice *m)
{
	char type = (char)(m[EVENT_PH].size == 1 ? *m[EVENT_PH].at : 0);
	int64_t start, duration = 0, rank;
	struct track *track;
	struct span span;

	if (type == 0 && m[EVENT_PH].at == NULL && read_number(m[ARG_RANK], 0, &rank) &&
	    rank >= 0) {
		file_source(f)->rank = (uint64_t)rank;
		source_set_name(f->profile, f->source);
	}
	if (type == 'M')
		read_metadata(f, t, m);
	if (type != 'X' && type != 'B' && type != 'E')
		return;
	if (!read_number(m[EVENT_TS], 3, &start) ||
	    (type == 'X' && (!read_number(m[EVENT_DUR], 3, &duration) || duration < 0))) {
		t->unusable++;
		return;
	}
	span = (struct span){ (uint64_t)start + TIME_BIAS, (uint64_t)duration, type == 'E',
		type != 'E' ? kind_of(f, t, m) : 0, t->events++ };
	if (type == 'X' && t->kinds.at[span.variant].role == KIND_IGNORED)
		return;
	track = track_of(f, t, m);
	if (type != 'X') {
		span.duration_ns = slice_hash(0, m[EVENT_NAME]);
		*PUSH(track->edges) = span;
		return;
	}
	if (SLICE_IS(m[EVENT_CAT], "optop") || SLICE_IS(m[EVENT_CAT], "optop_run"))
		read_our_span(track, &span, m);
	*PUSH(track->spans) = span;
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

static int
trace_finish(struct file *f, void *state)
{
	struct trace *t = state;

	sweep(f, t);
	file_set_engine(f, t->ort ? "ONNX Runtime" : t->clang ? "clang" : NULL);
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
	map_free(&t->kind_index);
	map_free(&t->track_index);
	map_free(&t->processes);
}

const struct file_format trace_format = { "Chrome traces",
	(const char *const[]){ "traceEvents", "ph", NULL }, sizeof(struct trace),
	.stream = trace_stream, .finish = trace_finish, .release = trace_release };
