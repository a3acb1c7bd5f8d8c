/*
 * What version 1 of the snapshot, the segment and the stream say in a roundabout way, and cannot
 * stop saying so.  A source's kind follows from its engine's name.  A case without a time is a
 * variant on a device of its own, with its failure for a node.  Metrics without names are Ignite's.
 */
#ifndef RELEASED_H
#define RELEASED_H

#include "core/profile/profile.h"

#define BENCH_ENGINE "optop bench"
#define OPPERF_ENGINE "OpPerf"

/* What PyTorch-Ignite's profiler has for an iteration: processing, dataflow, then eight events. */
#define IGNITE_TIMES 10

extern const char *const ignite_times[IGNITE_TIMES];

enum source_kind released_kind(const char *engine);

/* Gives a source that has been read whole its kind and its untimed cases. */
void released_upgrade(struct source *s);

/* The variant that stands for an untimed case. */
struct variant released_untimed(struct texts *pool, const struct untimed_case *untimed);

/* Names a series' metrics as Ignite's times, and tells whether they are just those. */
void released_name_metrics(struct texts *pool, struct series *series);
bool released_has_metrics(const struct series *series);

#endif
