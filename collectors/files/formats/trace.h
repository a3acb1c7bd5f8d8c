/* A Chrome trace as it is collected (trace.c), for its spans to be worked out (sweep.c). */
#ifndef TRACE_H
#define TRACE_H

#include "collectors/files/reader.h"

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
 * Until the sweep, a span's `variant` is its kind and its `run` is its place in the file; in our
 * own traces, its run's index, and then it has its `self_ns` already.  An edge is a B or E event:
 * its `duration_ns` is the hash of its name, and its `self_ns` says whether it is an E.
 */
struct track {
	uint64_t pid;
	const char *name;
	bool ours;
	VEC(struct span) spans, edges;
};

struct trace_run {
	struct run run;
	const char *label;
	const struct track *track;
	uint64_t latest_end_ns; /* Of this run and those that began before it. */
};

enum process_trait { PROCESS_REPEATS = 1, PROCESS_GPU = 2, PROCESS_HAS_RUNS = 4 };

struct trace {
	struct scanner scanner;
	VEC(struct kind) kinds;
	VEC(struct track *) tracks;
	struct map kind_index, track_index, processes;
	uint32_t events;
	uint64_t unusable,
	    unmatched; /* Events without a usable time, and edges without a partner. */
	bool ort, clang;
};

/* Turns every track into the source's variants, runs and spans. */
void sweep(struct file *f, struct trace *t);

#endif
