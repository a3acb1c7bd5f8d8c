/* Statistics, filters, text and figures. */
#include <math.h>

#include "core/base/filter.h"
#include "core/base/units.h"
#include "tests/unit/unit.h"

TEST(buckets_tile_the_numbers)
{
	for (unsigned b = 0; b < BUCKETS; b++) {
		assert_int_equal(bucket_of(bucket_low(b)), b);
		assert_int_equal(bucket_of(bucket_low(b + 1) - 1), b);
	}
	assert_int_equal(bucket_low(BUCKETS - 1), UINT64_C(1) << 40);
}

TEST(sums_and_differences_equal_a_sorted_array)
{
	static struct sample samples[400];

	for (uint64_t trial = 1; trial <= 300; trial++) {
		uint64_t seed = trial;
		size_t n = 2 + random_below(&seed, COUNT(samples) - 2),
		       cut = 1 + random_below(&seed, n - 1);
		struct stats early = { 0 }, late = { 0 }, all = { 0 }, difference = { 0 };

		for (size_t i = 0; i < n; i++) {
			samples[i] = (struct sample){ random_duration(&seed), i };
			stats_record(i < cut ? &early : &late, samples[i].ns, 0, i);
		}
		stats_add(&all, &late, NULL);
		stats_add(&all, &early, NULL);
		assert_stats(&all, samples, n);

		stats_add(&difference, &all, &early);
		assert_true(difference.approximate && difference.min_index == UNKNOWN);
		assert_true(
		    difference.calls == late.calls && difference.sum_squares == late.sum_squares);
		assert_in_range(
		    stats_min(&difference), late.min_ns - late.min_ns / 16, late.min_ns);
		assert_in_range(
		    stats_max(&difference), late.max_ns, late.max_ns + late.max_ns / 16);
		stats_free(&early);
		stats_free(&late);
		stats_free(&all);
		stats_free(&difference);
	}
}

TEST(std_survives_a_tiny_spread_on_a_huge_mean)
{
	struct stats s = { 0 };

	for (uint64_t i = 0; i < 3; i++)
		stats_record(&s, UINT64_C(1000000000000000) + i, 0, i);
	assert_true(stats_std(&s) == 1);
	stats_free(&s);
}

TEST(unknown_figures_stay_unknown)
{
	struct stats sum = { 0 }, coarse = stats_of_tally((struct tally){ UNKNOWN, 5, 5 });

	stats_record(&sum, 7, 7, 0);
	stats_add(&sum, &coarse, NULL);
	assert_int_equal(sum.total_ns, 12);
	assert_true(
	    sum.calls == UNKNOWN && stats_min(&sum) == UNKNOWN && stats_max(&sum) == UNKNOWN);
	assert_true(isnan(stats_mean(&sum)) && isnan(stats_std(&sum)) &&
	    stats_percentile(&sum, 50) == UNKNOWN);
	stats_free(&sum);
}

TEST(filters_match_any_field_in_any_case)
{
	assert_true(filter_match("", "Conv", NULL, NULL));
	assert_true(filter_match("relu, CONV", "Conv", NULL, NULL));
	assert_true(filter_match("layer1", "Conv", "layer1.conv", NULL));
	assert_true(filter_match("!pool", "Conv", NULL, "gemm"));
	assert_false(filter_match("conv,!gemm", "Conv", NULL, "gemm"));
	assert_false(filter_match("relu", "Conv", NULL, NULL));
}

TEST(texts_become_valid_utf8_of_bounded_size)
{
	struct texts pool = { 0 };
	static char euros[3 * TEXT_MAX];

	assert_string_equal(text_intern(&pool, "a\xff\0\xed\xa0\x80", 6), "a�����");
	assert_ptr_equal(text_of(&pool, "a\xff"), text_of(&pool, "a�"));
	for (size_t i = 0; i < sizeof(euros); i += 3)
		utf8_encode(euros + i, 0x20ac);
	assert_int_equal(strlen(text_intern(&pool, euros, sizeof(euros))), TEXT_MAX / 3 * 3);
	texts_free(&pool);
}

TEST(figures_round_into_the_next_unit)
{
	assert_string_equal(figure_time(999, 3).text, "999ns");
	assert_string_equal(figure_time(9996, 3).text, "10.0us");
	assert_string_equal(figure_time(999600, 3).text, "1.00ms");
	assert_string_equal(figure_time(124.14e6, 4).text, "124.1ms");
	assert_string_equal(figure_count(1204000).text, "1.20M");
	assert_string_equal(figure_bytes(412 << 20).text, "412 MiB");
	assert_string_equal(figure_time(NAN, 3).text, "-");
}

int
main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(buckets_tile_the_numbers),
		cmocka_unit_test(sums_and_differences_equal_a_sorted_array),
		cmocka_unit_test(std_survives_a_tiny_spread_on_a_huge_mean),
		cmocka_unit_test(unknown_figures_stay_unknown),
		cmocka_unit_test(filters_match_any_field_in_any_case),
		cmocka_unit_test(texts_become_valid_utf8_of_bounded_size),
		cmocka_unit_test(figures_round_into_the_next_unit) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
