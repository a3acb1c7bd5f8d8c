/*
 * The statistics of a set of durations.  They add and subtract exactly, and are empty when zeroed.
 */
#ifndef STATS_H
#define STATS_H

#include "core/profile/histogram.h"

#define SQUARES_UNKNOWN (~(unsigned __int128)0)

enum stated { STATED_MEAN, STATED_P50, STATED_P90, STATED_P99, STATED_KINDS };

struct tally {
	uint64_t calls, total_ns, self_ns;
};

/* Any figure may be UNKNOWN.  Read min, max and their indexes only when there are calls. */
struct stats {
	unsigned __int128 sum_squares;
	uint64_t calls, total_ns, self_ns;
	uint64_t alloc_bytes;
	uint64_t min_ns, min_index, max_ns, max_index;
	struct histogram histogram;	  /* Of no use unless it holds every call. */
	uint64_t stated_ns[STATED_KINDS]; /* What a file gave in place of samples; 0 if nothing. */
	bool has_alloc;
	bool approximate; /* A difference: min and max are only bounds. */
};

/* Statistics that hold these sums and nothing else. */
struct stats stats_of_tally(struct tally tally);

bool stats_empty(const struct stats *s);

/* Counts one sample, which happened in the run of this index, or UNKNOWN. */
void stats_record(struct stats *s, uint64_t ns, uint64_t self_ns, uint64_t index);

/* Adds what `now` has gained since it was `then`, which may be NULL. */
void stats_add(struct stats *s, const struct stats *now, const struct stats *then);

/* The same, leaving out the histogram, which is most of the work. */
void stats_add_sums(struct stats *s, const struct stats *now, const struct stats *then);

/* These give NAN or UNKNOWN for what cannot be known. */
long double stats_mean(const struct stats *s);
long double stats_std(const struct stats *s);
uint64_t stats_min(const struct stats *s);
uint64_t stats_max(const struct stats *s);
uint64_t stats_percentile(const struct stats *s, unsigned percent);

bool stats_has_histogram(const struct stats *s);
void stats_free(struct stats *s);

static inline void
tally_add(struct tally *t, struct tally other)
{
	t->calls = plus(t->calls, other.calls);
	t->total_ns = plus(t->total_ns, other.total_ns);
	t->self_ns = plus(t->self_ns, other.self_ns);
}

static inline struct tally
tally_less(struct tally t, struct tally other)
{
	return (struct tally){ less(t.calls, other.calls), less(t.total_ns, other.total_ns),
		less(t.self_ns, other.self_ns) };
}

static inline struct tally
stats_tally(const struct stats *s)
{
	return (struct tally){ s->calls, s->total_ns, s->self_ns };
}

#endif
