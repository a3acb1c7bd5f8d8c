/* What can be done with any grid: reading, naming and sorting its columns. */
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "core/grid/grid.h"

struct value
column_text(const struct grid *grid, const void *row, size_t offset)
{
	(void)grid;
	return (struct value){ NAN, .text = *(const char *const *)((const char *)row + offset) };
}

struct value
column_integer(const struct grid *grid, const void *row, size_t offset)
{
	(void)grid;
	return value_of(*(const uint64_t *)((const char *)row + offset));
}

struct value
column_real(const struct grid *grid, const void *row, size_t offset)
{
	(void)grid;
	return (struct value){ .number = *(const double *)((const char *)row + offset) };
}

struct value
grid_value(const struct grid *grid, const struct column *column, size_t row)
{
	return column->value(grid, grid_row(grid, row), column->arg);
}

struct figure
grid_title(const struct grid *grid, const struct column *column)
{
	static const char *const pers[] = { "/RUN", "/s", "" };
	const struct op_table *t = grid->table;
	struct figure f = { "" };

	if (column == grid->columns && grid->name_title != NULL) {
		for (size_t i = 0; grid->name_title[i] != '\0' && i + 1 < sizeof(f.text); i++)
			f.text[i] = (char)toupper((unsigned char)grid->name_title[i]);
		return f;
	}
	for (const char *p = column->title; *p != '\0'; p++)
		if (*p == '$')
			append(f.text, sizeof(f.text), "%s", grid->scale.name);
		else if (*p == '@')
			append(f.text, sizeof(f.text), "%s", pers[t->per]);
		else if (*p == '&')
			append(f.text, sizeof(f.text), "%s", grid->reference);
		else
			append(f.text, sizeof(f.text), "%c", *p);
	return f;
}

static struct figure
plain_figure(const struct grid *grid, enum unit unit, double x)
{
	struct figure f = { "" };

	if (unit == UNIT_NS || unit == UNIT_FINE_NS)
		return figure_time(x, unit == UNIT_NS ? 3 : 4);
	if (unit == UNIT_SCALED || unit == UNIT_CHANGE)
		return figure_scaled(x, grid->scale, unit == UNIT_CHANGE);
	if (unit == UNIT_BYTES)
		return figure_bytes(x);
	if (unit == UNIT_SIGNED_NS)
		append(f.text, sizeof(f.text), "%s%s", x > 0 ? "+" : "", figure_time(x, 3).text);
	else if (unit == UNIT_PERCENT || unit == UNIT_GROWTH)
		append(f.text, sizeof(f.text), unit == UNIT_GROWTH ? "%+.1f%%" : "%.1f", x);
	else if (unit == UNIT_INDEX)
		append(f.text, sizeof(f.text), "%.0f", x);
	else
		append(f.text, sizeof(f.text), unit == UNIT_RATE ? "%s/s" : "%s",
		    figure_count(x).text);
	return f;
}

struct figure
grid_figure(const struct grid *grid, const struct column *column, struct value value)
{
	struct figure f = { "" };

	if (isnan(value.number))
		return (struct figure){ "-" };
	if (value.noise)
		return (struct figure){ "~" };
	append(f.text, sizeof(f.text), "%s%s", value.approximate ? "~" : "",
	    plain_figure(grid, column->unit, (double)value.number).text);
	if (value.index != 0)
		append(f.text, sizeof(f.text), "/%ju", (uintmax_t)value.index - 1);
	return f;
}

bool
grid_has(const struct grid *grid, const struct column *column)
{
	for (size_t i = 0; i < grid->nrows; i++) {
		struct value value = grid_value(grid, column, i);

		if (column->where & UNLESS_ALIKE ?
			value.text != grid_value(grid, column, 0).text :
			value.text != NULL || value.stats != NULL || !isnan(value.number))
			return true;
	}
	return false;
}

const struct column *
grid_find(const struct grid *grid, const char *name, struct error *err)
{
	size_t size = strlen(name);
	char keys[sizeof(err->text)] = "";

	for (const struct column *c = grid->columns; c < grid->columns + grid->ncolumns; c++)
		if (strncasecmp(c->key, name, size) == 0 &&
		    (c->key[size] == '\0' || text_is(c->key + size, "_ns") ||
			text_is(c->key + size, "_bytes")))
			return c;
	for (const struct column *c = grid->columns; c < grid->columns + grid->ncolumns; c++) {
		if (size > 0 && strcasecmp(c->title, name) == 0)
			return c;
		append(keys, sizeof(keys), "%s%s", c > grid->columns ? ", " : "", c->key);
	}
	error_set(err, "no column \"%s\"; there are: %s", name, keys);
	return NULL;
}

struct sort_key {
	long double number;
	const char *text;
	size_t place;
};

static int
key_order(const void *a, const void *b, void *invert)
{
	const struct sort_key *x = a, *y = b;
	int order = ORDER(isnan(x->number) && x->text == NULL, isnan(y->number) && y->text == NULL);

	if (order == 0) {
		order =
		    x->text != NULL ? text_order(x->text, y->text) : ORDER(y->number, x->number);
		order = *(bool *)invert ? -order : order;
	}
	return order != 0 ? order : ORDER(x->place, y->place);
}

void
grid_sort(const struct grid *grid, const struct column *column, bool invert)
{
	struct sort_key *keys = xcalloc(grid->nrows, sizeof(*keys));
	char *spare = xcalloc(1, grid->row_size);

	for (size_t i = 0; i < grid->nrows; i++) {
		struct value value = grid_value(grid, column, i);

		keys[i] = (struct sort_key){ value.number, value.text, i };
	}
	qsort_r(keys, grid->nrows, sizeof(*keys), key_order, &invert);

	/* Rows are large, so each is moved once, around the cycle that it is in. */
	for (size_t first = 0; first < grid->nrows; first++) {
		if (keys[first].place == first)
			continue;
		memcpy(spare, grid_row(grid, first), grid->row_size);
		for (size_t i = first, from; (from = keys[i].place) != i; i = from) {
			memcpy(grid_row(grid, i), from == first ? spare : grid_row(grid, from),
			    grid->row_size);
			keys[i].place = i;
		}
	}
	free(spare);
	free(keys);
}
