/*
 * A Chrome trace on its way into a profile.  trace.c collects its events into tracks, and
 * trace_kinds.c says what each one is.  At the end of the file, trace_order.c pairs and sorts them,
 * and trace_spans.c sweeps each track to work out self times and runs.
 */
#ifndef TRACE_H
#define TRACE_H

#include "collectors/files/formats/trace_scan.h"
#include "collectors/files/reader.h"
#include "core/base/hash.h"

#define TIME_BIAS (UINT64_C(1) << 62) /* Added to every time, since some are negative. */

/* What events with the same name, category and shapes are. */
struct kind {
	struct key key;
	enum { KIND_OP, KIND_RUN, KIND_IGNORED } role;
	bool from_ort;	  /* Once a trace has one of these, they are all that counts. */
	bool clang_total; /* In clang's traces, a repeat of other spans. */
	bool flat;	  /* A GPU kernel: its self time is its total. */
};

/*
 * An X event, or a B with its E.  Nearly all of a large trace's memory is in these, so they are no
 * larger than the `struct span` that each becomes in place.
 */
struct trace_span {
	uint64_t start_ns, duration_ns;
	uint64_t self_ns; /* Our own traces give it.  For others, the sweep adds it up. */
	union {
		uint32_t kind;	  /* In the trace's kinds, until the sweep counts the span. */
		uint32_t variant; /* From then on. */
	};
	union {
		uint32_t place; /* Among the file's events, to break ties in sorting. */
		uint32_t run;	/* An index, once it is counted.  Our own traces give it. */
	};
};

/* A B or E event. */
struct edge {
	uint64_t time_ns;
	uint64_t name_hash;
	uint32_t outer; /* Of a B, while pairing: a link to the open B of its name that it hides. */
	bool is_end;
	bool closed;   /* Of a B: its E has been found. */
	uint32_t kind; /* Of a B. */
	uint32_t place;
};

/* The events of one thread. */
struct track {
	uint64_t pid_hash;
	const char *name;
	bool ours; /* Written by optop. */
	VEC(struct trace_span) spans;
	VEC(struct edge) edges;
};

enum process_trait {
	PROCESS_REPEATS = 1, /* Its spans are copies of those of other processes. */
	PROCESS_GPU = 2,
	PROCESS_HAS_RUNS = 4
};

struct trace {
	struct scanner scanner;
	VEC(struct kind) kinds;
	struct map kinds_by_text, kinds_by_key; /* To an index plus one. */
	VEC(struct track *) tracks;
	struct map tracks_by_id;
	struct map traits_by_pid;
	uint32_t events;
	uint64_t unusable;  /* Events without a usable time. */
	uint64_t unmatched; /* Edges without a partner. */
	bool from_ort, from_clang;
};

static inline uint64_t
slice_hash(uint64_t hash, struct slice slice)
{
	return slice.size > 0 ? hash_bytes(hash, slice.at, slice.size) : hash + 1;
}

/* The index of an event's kind, which is added if it is new. */
uint32_t trace_kind_of(struct file *f, struct trace *t, const struct slice *members);

/* Turns a track's edges into spans.  Returns how many edges had no partner. */
size_t track_pair_edges(struct track *track);

/* By start, with parents before their children. */
void track_sort_spans(struct track *track);

/* Turns every track into the source's variants, runs and spans. */
void trace_sweep(struct file *f, struct trace *t);

#endif
