/* How often `optop diff` is wrong, on simulated pairs of jobs. */
#include <math.h>
#include <stdio.h>

#include "core/analysis/regression.h"
#include "tests/unit/unit.h"

#define TRIALS 4000

static double
normal(uint64_t *seed)
{
	double u = ((double)random_below(seed, 1 << 30) + 1) / (1 << 30);

	return sqrt(-2 * log(u)) * cos(2 * M_PI * (double)random_below(seed, 1 << 30) / (1 << 30));
}

/* The percentage of pairs that are called a regression, with 5% noise from run to run. */
static double
alarms(size_t runs, double slowdown, double threshold)
{
	double old[200], new[200], count = 0;
	uint64_t seed = 1;

	for (int trial = 0; trial < TRIALS; trial++) {
		for (size_t i = 0; i < runs; i++) {
			old[i] = 1e6 * (1 + 0.05 * normal(&seed));
			new[i] = 1e6 * (1 + 0.05 * normal(&seed)) * slowdown;
		}
		if (regression_of_times(old, runs, new, runs, threshold).ruling == RULING_SLOWER)
			count++;
	}
	printf("%zu runs, %g times as slow, threshold %g%%: %.2f%% alarms\n", runs, slowdown,
	    threshold, 100 * count / TRIALS);
	return 100 * count / TRIALS;
}

TEST(false_alarms_are_rare_even_with_few_runs_or_no_threshold)
{
	assert_true(alarms(200, 1, 3) < 1);
	assert_true(alarms(200, 1, 0) < 1);
	assert_true(alarms(20, 1, 3) < 1);
	assert_true(alarms(5, 1, 3) < 2);
}

TEST(a_slowdown_of_six_percent_is_caught)
{
	assert_true(alarms(200, 1.06, 3) >= 99);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(false_alarms_are_rare_even_with_few_runs_or_no_threshold),
		cmocka_unit_test(a_slowdown_of_six_percent_is_caught)
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
