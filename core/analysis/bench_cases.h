/* A profile as a benchmark sees it: a case for each op and set of inputs, with one call's time. */
#ifndef BENCH_CASES_H
#define BENCH_CASES_H

#include "core/grid/grid.h"

#define BENCH_ENGINE "optop bench"

/* A variant on this device is a case without times.  If it failed, its node says why. */
#define UNTIMED_DEVICE "(none)"

enum pass { PASS_FORWARD, PASS_BACKWARD, PASS_WALL, PASSES };

struct one_case {
	const char *name, *device, *inputs, *category, *failure;
	size_t first, order; /* The places where its op, and it, were first met. */
	struct stats passes[PASSES];
	double then_ns; /* In the baseline, or NAN. */
};

struct cases {
	VEC(struct one_case) all;
	bool against_job; /* The baseline is no benchmark. */
};

/* Whether `optop bench` made it. */
bool profile_is_bench(const struct profile *p);

/*
 * They come by op, in the order in which they were met, those without times last.  The baseline may
 * be NULL.
 */
void cases_build(struct cases *cases, const struct profile *p, const struct query *q,
    const struct profile *baseline);
void cases_free(struct cases *cases);

/* The case with the same op, inputs and device, in any profile; or NULL.  One without times has no
 * device. */
const struct one_case *cases_find(const struct cases *cases, const struct one_case *like);

/* For one call: the mean of a pass, the sum of those, and the bytes allocated.  NAN if unknown. */
double case_pass_ns(const struct one_case *c, enum pass pass);
double case_ns(const struct one_case *c);
double case_alloc_bytes(const struct one_case *c);

struct grid grid_of_cases(const struct cases *cases);

#endif
