/* Profiles in other tools' formats.  The caller checks the stream for errors. */
#ifndef EXPORT_H
#define EXPORT_H

#include <stdio.h>

#include "core/analysis/query.h"

/* Each returns 0, or -1 if the profile has nothing that the format could hold. */
int export_trace(FILE *file, struct profile *p, const struct query *q, struct error *err);
int export_opperf(FILE *file, struct profile *p, const struct query *q, struct error *err);
int export_opperf_md(FILE *file, struct profile *p, const struct query *q, struct error *err);
int export_ignite(FILE *file, struct profile *p, const struct query *q, struct error *err);

/*
 * What repeated exports remember, so that series stay few and counters never fall.  Zero it first.
 */
struct exported {
	struct map ops, run_ops, labels, buckets;
	const char *user; /* A label for every series, or NULL. */
	size_t most;	  /* Series of ops, or 0 for the usual number. */
};

void export_prometheus(
    FILE *file, struct profile *p, const struct query *q, struct exported *memory);
void exported_free(struct exported *memory);

#endif
