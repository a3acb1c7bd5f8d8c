/*
 * Columns.  A column gives a value, not text, so that sorting, the screen and every report format
 * walk the same arrays.
 */
#ifndef GRID_H
#define GRID_H

#include "core/analysis/op_table.h"
#include "core/base/units.h"

enum unit {
	UNIT_TEXT,
	UNIT_COUNT,
	UNIT_INDEX, /* A whole number that is never abbreviated. */
	UNIT_NS,
	UNIT_FINE_NS, /* With one digit more. */
	UNIT_SIGNED_NS,
	UNIT_SCALED, /* Nanoseconds, shown in the grid's scale. */
	UNIT_CHANGE, /* The same with a sign. */
	UNIT_PERCENT,
	UNIT_GROWTH, /* A percentage with its sign. */
	UNIT_RATE,
	UNIT_BYTES,
	UNIT_BAR, /* 0 to 1, or -1 to 1 for UNIT_SWING. */
	UNIT_SWING,
	UNIT_SPARK
};

/* Where a column appears. */
enum {
	ON_SCREEN = 1,
	IN_TEXT = 2,
	IN_CSV = 4,
	IN_REPORTS = IN_TEXT | IN_CSV,
	EVERYWHERE = ON_SCREEN | IN_REPORTS,
	UNLESS_ALIKE = 8, /* People are spared it if every row says the same. */
	IF_VARIED = IN_REPORTS | UNLESS_ALIKE
};

struct value {
	long double number; /* NAN if unknown. */
	const char *text;
	const struct stats *stats; /* For UNIT_SPARK. */
	uint64_t index; /* Plus one: the run of an extreme, where there is room for it. */
	int indent;	/* Of a text. */
	bool branch;	/* A text that stands for others under it. */
	bool approximate, noise;
};

struct grid;

struct column {
	const char *key;
	const char *title; /* "$" stands for the grid's scale, "@" for its unit of work, "&" for its
			      reference. */
	enum unit unit;
	int width;
	int drop; /* The highest goes first when there is no room; 0 never does. */
	unsigned where;
	struct value (*value)(const struct grid *grid, const void *row, size_t arg);
	size_t arg;
};

/* Rows of any kind, with their columns. */
struct grid {
	const struct column *columns;
	size_t ncolumns;
	void *rows;
	size_t nrows, row_size;
	const struct op_table *table; /* For rows of a table. */
	const char *name_title;	      /* Replaces the first column's title. */
	struct scale scale;
	double peak;	       /* What a full bar stands for. */
	const char *reference; /* What the rows are compared with. */
};

struct grid grid_of_ops(const struct op_table *t);
struct grid grid_of_changes(const struct op_table *t);
struct grid grid_of_labels(const struct labels *labels);
struct grid grid_of_history(const struct history *history);

/* Getters for any row.  Their argument is a field's offset. */
struct value column_text(const struct grid *grid, const void *row, size_t offset);
struct value column_integer(const struct grid *grid, const void *row, size_t offset);
struct value column_real(const struct grid *grid, const void *row, size_t offset);

struct value grid_value(const struct grid *grid, const struct column *column, size_t row);
struct figure grid_title(const struct grid *grid, const struct column *column);

/* For people.  Text and pictures are left to the caller. */
struct figure grid_figure(const struct grid *grid, const struct column *column, struct value value);

/* Whether any row has something to say in a column. */
bool grid_has(const struct grid *grid, const struct column *column);

/* By key, with or without its unit, or by title, in any case.  The error lists the keys. */
const struct column *grid_find(const struct grid *grid, const char *name, struct error *err);

/* Numbers go from large to small and text from A to Z, with unknown values last.  It is stable. */
void grid_sort(const struct grid *grid, const struct column *column, bool invert);

static inline void *
grid_row(const struct grid *grid, size_t index)
{
	return (char *)grid->rows + index * grid->row_size;
}

static inline struct value
value_of(uint64_t n)
{
	return (struct value){ .number = n != UNKNOWN ? (long double)n : __builtin_nanl("") };
}

#endif
