#include <math.h>
#include <stdlib.h>

#include "core/base/hash.h"
#include "tests/unit/unit.h"

uint64_t
random_below(uint64_t *seed, uint64_t n)
{
	return (*seed = hash_mix(*seed, 1)) % n;
}

uint64_t
random_duration(uint64_t *seed)
{
	return random_below(seed, UINT64_C(2) << random_below(seed, 39));
}

static int
ns_order(const void *a, const void *b)
{
	return ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void
assert_percentiles(const struct stats *s, const struct sample *samples, size_t n)
{
	uint64_t *sorted = xcalloc(n, sizeof(*sorted));

	for (size_t i = 0; i < n; i++)
		sorted[i] = samples[i].ns;
	qsort(sorted, n, sizeof(*sorted), ns_order);
	for (unsigned percent = 1; percent <= 100; percent++) {
		uint64_t right = sorted[(n * percent + 99) / 100 - 1],
			 got = stats_percentile(s, percent);

		assert_true(fabs((double)got - (double)right) <= 0.032 * (double)right);
		assert_in_range(got, s->min_ns, s->max_ns);
	}
	free(sorted);
}

void
assert_stats(const struct stats *s, const struct sample *samples, size_t n)
{
	struct sample min = samples[0], max = samples[0];
	long double squares = 0, std;
	uint64_t total = 0;

	for (size_t i = 0; i < n; i++) {
		total += samples[i].ns;
		min = samples[i].ns < min.ns ? samples[i] : min;
		max = samples[i].ns > max.ns ? samples[i] : max;
	}
	for (size_t i = 0; i < n; i++)
		squares += powl(samples[i].ns - (long double)total / n, 2);
	assert_int_equal(s->calls, n);
	assert_int_equal(s->total_ns, total);
	assert_int_equal(stats_min(s), min.ns);
	assert_int_equal(stats_max(s), max.ns);
	assert_int_equal(s->min_index, min.run);
	assert_int_equal(s->max_index, max.run);
	std = n > 1 ? sqrtl(squares / (n - 1)) : NAN;
	assert_true(n > 1 ? fabsl(stats_std(s) - std) <= 1e-6 * std : isnan(stats_std(s)));
	assert_percentiles(s, samples, n);
}
