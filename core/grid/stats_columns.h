/* Getters for any row that holds a `struct stats`.  Their argument is its offset. */
#ifndef STATS_COLUMNS_H
#define STATS_COLUMNS_H

#include "core/grid/grid.h"
#include "core/profile/stats.h"

struct value column_mean(const struct grid *grid, const void *row, size_t offset);
struct value column_std(const struct grid *grid, const void *row, size_t offset);
struct value column_p50(const struct grid *grid, const void *row, size_t offset);
struct value column_p90(const struct grid *grid, const void *row, size_t offset);
struct value column_p99(const struct grid *grid, const void *row, size_t offset);
struct value column_min(const struct grid *grid, const void *row, size_t offset);
struct value column_max(const struct grid *grid, const void *row, size_t offset);

/* The index of the run that had the extreme. */
struct value column_min_index(const struct grid *grid, const void *row, size_t offset);
struct value column_max_index(const struct grid *grid, const void *row, size_t offset);

/* The extreme with that index after it. */
struct value column_min_at(const struct grid *grid, const void *row, size_t offset);
struct value column_max_at(const struct grid *grid, const void *row, size_t offset);

#endif
