#include "core/grid/stats_columns.h"

static const struct stats *
stats_at(const void *row, size_t offset)
{
	return (const struct stats *)((const char *)row + offset);
}

static struct value
extreme(const struct stats *s, uint64_t ns)
{
	struct value value = value_of(ns);

	value.approximate = s->approximate;
	return value;
}

static struct value
extreme_index(const struct stats *s, uint64_t index)
{
	return value_of(s->calls > 0 ? index : UNKNOWN);
}

/* An index as `struct value` holds it. */
static uint64_t
plus_one(uint64_t index)
{
	return index != UNKNOWN ? index + 1 : 0;
}

struct value
column_mean(const struct grid *grid, const void *row, size_t offset)
{
	(void)grid;
	return value_of_real(stats_mean(stats_at(row, offset)));
}

struct value
column_std(const struct grid *grid, const void *row, size_t offset)
{
	(void)grid;
	return value_of_real(stats_std(stats_at(row, offset)));
}

struct value
column_p50(const struct grid *grid, const void *row, size_t offset)
{
	(void)grid;
	return value_of(stats_percentile(stats_at(row, offset), 50));
}

struct value
column_p90(const struct grid *grid, const void *row, size_t offset)
{
	(void)grid;
	return value_of(stats_percentile(stats_at(row, offset), 90));
}

struct value
column_p99(const struct grid *grid, const void *row, size_t offset)
{
	(void)grid;
	return value_of(stats_percentile(stats_at(row, offset), 99));
}

struct value
column_min(const struct grid *grid, const void *row, size_t offset)
{
	const struct stats *s = stats_at(row, offset);

	(void)grid;
	return extreme(s, stats_min(s));
}

struct value
column_max(const struct grid *grid, const void *row, size_t offset)
{
	const struct stats *s = stats_at(row, offset);

	(void)grid;
	return extreme(s, stats_max(s));
}

struct value
column_min_index(const struct grid *grid, const void *row, size_t offset)
{
	const struct stats *s = stats_at(row, offset);

	(void)grid;
	return extreme_index(s, s->min_index);
}

struct value
column_max_index(const struct grid *grid, const void *row, size_t offset)
{
	const struct stats *s = stats_at(row, offset);

	(void)grid;
	return extreme_index(s, s->max_index);
}

struct value
column_min_at(const struct grid *grid, const void *row, size_t offset)
{
	struct value value = column_min(grid, row, offset);

	value.index = plus_one(stats_at(row, offset)->min_index);
	return value;
}

struct value
column_max_at(const struct grid *grid, const void *row, size_t offset)
{
	struct value value = column_max(grid, row, offset);

	value.index = plus_one(stats_at(row, offset)->max_index);
	return value;
}
