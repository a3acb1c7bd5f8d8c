#include <sys/param.h>

#include <math.h>
#include <string.h>

#include "core/profile/stats.h"

static const struct stats nothing;

struct stats
stats_of_tally(struct tally tally)
{
	return (struct stats){ SQUARES_UNKNOWN, tally.calls, tally.total_ns, tally.self_ns,
		.min_ns = UNKNOWN, .min_index = UNKNOWN, .max_ns = UNKNOWN, .max_index = UNKNOWN };
}

bool
stats_empty(const struct stats *s)
{
	return s->calls == 0 && s->total_ns == 0 && s->self_ns == 0;
}

/* An unknown extreme beats any other, and a tie goes to the earlier run. */
static bool
beats_min(const struct stats *s, uint64_t ns, uint64_t index)
{
	if (s->calls == 0 || ns == UNKNOWN)
		return true;
	if (s->min_ns == UNKNOWN)
		return false;
	return ns < s->min_ns || (ns == s->min_ns && index < s->min_index);
}

static bool
beats_max(const struct stats *s, uint64_t ns, uint64_t index)
{
	return s->calls == 0 || ns > s->max_ns || (ns == s->max_ns && index < s->max_index);
}

static void
widen(struct stats *s, uint64_t min_ns, uint64_t min_index, uint64_t max_ns, uint64_t max_index)
{
	if (beats_min(s, min_ns, min_index)) {
		s->min_ns = min_ns;
		s->min_index = min_index;
	}
	if (beats_max(s, max_ns, max_index)) {
		s->max_ns = max_ns;
		s->max_index = max_index;
	}
}

static void
add_squares(struct stats *s, unsigned __int128 squares)
{
	if (__builtin_add_overflow(s->sum_squares, squares, &s->sum_squares))
		s->sum_squares = SQUARES_UNKNOWN;
}

void
stats_record(struct stats *s, uint64_t ns, uint64_t self_ns, uint64_t index)
{
	unsigned bucket = bucket_of(ns);

	widen(s, ns, index, ns, index);
	s->calls = plus(s->calls, 1);
	s->total_ns = plus(s->total_ns, ns);
	s->self_ns = plus(s->self_ns, self_ns);
	add_squares(s, (unsigned __int128)ns * ns);
	++*histogram_cover(&s->histogram, bucket, bucket);
}

static bool
gained(const struct stats *now, const struct stats *then)
{
	return now->calls > then->calls || now->total_ns > then->total_ns;
}

void
stats_add_sums(struct stats *s, const struct stats *now, const struct stats *then)
{
	struct tally gain;

	if (then == NULL)
		then = &nothing;
	if (!gained(now, then))
		return;
	if (stats_empty(s) && then->calls == 0)
		memcpy(s->stated_ns, now->stated_ns, sizeof(s->stated_ns));
	else
		memset(s->stated_ns, 0, sizeof(s->stated_ns));
	widen(s, now->min_ns, now->min_index, now->max_ns, now->max_index);
	s->approximate |= now->approximate || then->calls > 0;
	if (s->approximate)
		s->min_index = s->max_index = UNKNOWN;
	gain = tally_less(stats_tally(now), stats_tally(then));
	s->calls = plus(s->calls, gain.calls);
	s->total_ns = plus(s->total_ns, gain.total_ns);
	s->self_ns = plus(s->self_ns, gain.self_ns);
	s->alloc_bytes += less(now->alloc_bytes, then->alloc_bytes);
	s->has_alloc |= now->has_alloc;
	if (now->sum_squares == SQUARES_UNKNOWN)
		s->sum_squares = SQUARES_UNKNOWN;
	else
		add_squares(s, now->sum_squares - then->sum_squares);
}

void
stats_add(struct stats *s, const struct stats *now, const struct stats *then)
{
	if (then == NULL)
		then = &nothing;
	if (!gained(now, then))
		return;
	stats_add_sums(s, now, then);
	histogram_add(&s->histogram, &now->histogram);
	histogram_subtract(&s->histogram, &then->histogram);
}

long double
stats_mean(const struct stats *s)
{
	if (s->stated_ns[STATED_MEAN] != 0)
		return s->stated_ns[STATED_MEAN];
	if (s->calls == 0 || s->calls == UNKNOWN || s->total_ns == UNKNOWN)
		return NAN;
	return (long double)s->total_ns / s->calls;
}

/*
 * With the mean split as q + r/n, the sum of (x - q)^2 is a whole number that fits, so nothing is
 * rounded until the large parts have cancelled.
 */
long double
stats_std(const struct stats *s)
{
	uint64_t n = s->calls, q, r;
	unsigned __int128 shift;

	if (n < 2 || n == UNKNOWN || s->total_ns == UNKNOWN || s->sum_squares == SQUARES_UNKNOWN)
		return NAN;
	q = s->total_ns / n;
	r = s->total_ns % n;
	shift = (unsigned __int128)q * s->total_ns + (unsigned __int128)q * r;
	if (s->sum_squares < shift)
		return NAN;
	return sqrtl(
	    MAX(0, (long double)(s->sum_squares - shift) - (long double)r * r / n) / (n - 1));
}

bool
stats_has_histogram(const struct stats *s)
{
	return s->calls > 0 && histogram_total(&s->histogram) == s->calls;
}

uint64_t
stats_min(const struct stats *s)
{
	if (s->calls == 0 || (s->approximate && !stats_has_histogram(s)))
		return UNKNOWN;
	if (!s->approximate)
		return s->min_ns;
	return MAX(s->min_ns, bucket_low(histogram_bucket_at(&s->histogram, 1)));
}

uint64_t
stats_max(const struct stats *s)
{
	if (s->calls == 0 || (s->approximate && !stats_has_histogram(s)))
		return UNKNOWN;
	if (!s->approximate)
		return s->max_ns;
	return MIN(s->max_ns, bucket_low(histogram_bucket_at(&s->histogram, s->calls) + 1) - 1);
}

/* What a file gave in place of samples. */
static uint64_t
stated_percentile(const struct stats *s, unsigned percent)
{
	static const unsigned percents[] = {
		[STATED_P50] = 50, [STATED_P90] = 90, [STATED_P99] = 99
	};

	for (int i = STATED_P50; i <= STATED_P99; i++)
		if (percents[i] == percent && s->stated_ns[i] != 0)
			return s->stated_ns[i];
	return s->calls > 0 && s->total_ns == 0 ? 0 : UNKNOWN;
}

uint64_t
stats_percentile(const struct stats *s, unsigned percent)
{
	uint64_t rank, middle;
	unsigned bucket;

	if (!stats_has_histogram(s))
		return stated_percentile(s, percent);
	rank = (uint64_t)(((unsigned __int128)s->calls * percent + 99) / 100);
	if (s->calls == 1)
		return s->total_ns;
	if (!s->approximate && rank <= 1)
		return s->min_ns;
	if (!s->approximate && rank == s->calls)
		return s->max_ns;
	bucket = histogram_bucket_at(&s->histogram, rank);
	middle = bucket_low(bucket) + (bucket_low(bucket + 1) - bucket_low(bucket)) / 2;
	return MAX(s->min_ns, MIN(middle, s->max_ns));
}

void
stats_free(struct stats *s)
{
	histogram_free(&s->histogram);
	*s = nothing;
}
