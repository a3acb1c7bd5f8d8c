/* `optop bench`: a Python process times operators, and is watched like any other. */
#ifndef BENCH_H
#define BENCH_H

#include "collectors/collector.h"

/* Texts are NULL and numbers 0 where the user has not said. */
struct bench {
	VEC(const char *) ops;
	const char *python, *inputs, *category, *dtype, *device, *from;
	long runs, batch, threads, top;
	int profiler; /* Among profiler_names, or negative. */
	bool backward, all, list;
	struct profile *job; /* What `from` holds. */
};

extern const char *const profiler_names[];

extern const struct collector bench_collector;

#endif
