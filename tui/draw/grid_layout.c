#include <sys/param.h>

#include <math.h>

#include "tui/draw/grid_layout.h"

#define NAME_ROWS 100 /* Widths go by these rows too, so that scrolling seldom changes them. */
#define BAR_MOST 20

static int
value_width(const struct grid_layout *layout, const struct column *column, size_t row)
{
	struct value value = grid_value(&layout->grid, column, row);

	if (column->unit == UNIT_TEXT)
		return value.text != NULL ?
		    text_width(value.text) + value.branch * 2 + value.indent :
		    1;
	return (int)strlen(grid_figure(&layout->grid, column, value).text);
}

static void
add_place(
    struct grid_layout *layout, const struct column *column, int room, size_t first, size_t end)
{
	int title = text_width(grid_title(&layout->grid, column).text) + (column == layout->sorted);
	struct place place = { column, MAX(column->width, title), title };

	if (layout->nplaces == LAYOUT_COLUMNS ||
	    (column != layout->grid.columns && column != layout->sorted &&
		!grid_has(&layout->grid, column)))
		return;
	for (size_t i = first; i < end && column->unit < UNIT_BAR; i++)
		place.wanted = MAX(place.wanted, value_width(layout, column, i));
	for (size_t i = 0; i < MIN(NAME_ROWS, layout->grid.nrows) && column->unit == UNIT_TEXT &&
	     layout->where == ON_SCREEN;
	     i++)
		place.wanted = MAX(place.wanted, value_width(layout, column, i));
	if (column == layout->grid.columns && end < layout->grid.nrows)
		place.wanted = MAX(place.wanted, (int)strlen("(99999 more)"));
	/* On a wide screen, whole names are worth more than more columns. */
	if (column->unit == UNIT_TEXT)
		place.width = column == layout->grid.columns ?
		    MAX(layout->where == ON_SCREEN ? place.width : 0,
			MIN(place.wanted, MAX(place.width, room * 3 / 10))) :
		    MIN(place.wanted, place.width);
	else
		place.wanted = place.width = MAX(place.width, place.wanted);
	if (column->unit == UNIT_BAR && room > 0)
		place.wanted = BAR_MOST;
	layout->places[layout->nplaces++] = place;
}

static bool
is_placed(const struct grid_layout *layout, const struct column *column)
{
	for (size_t i = 0; i < layout->nplaces; i++)
		if (layout->places[i].column == column)
			return true;
	return false;
}

static void
add_places(struct grid_layout *layout, int room, size_t first, size_t end)
{
	const struct grid *grid = &layout->grid;
	struct error err;

	layout->nplaces = 0;
	for (const struct column *c = grid->columns; c < grid->columns + grid->ncolumns; c++)
		if (c == grid->columns ||
		    (layout->chosen == NULL && (c->where & layout->where || c == layout->sorted)))
			add_place(layout, c, room, first, end);
	for (const char *const *key = layout->chosen; key != NULL && *key != NULL; key++) {
		const struct column *c = grid_find(grid, *key, &err);

		if (c != NULL && !is_placed(layout, c))
			add_place(layout, c, room, first, end);
	}
	if (layout->sorted != NULL && !is_placed(layout, layout->sorted))
		add_place(layout, layout->sorted, room, first, end);
}

/* Text needs two blanks after a number, or it reads as the number's unit. */
static int
gap_before(const struct grid_layout *layout, size_t i)
{
	return i == 0								      ? 0 :
	    layout->places[i].column->unit == UNIT_TEXT || layout->where != ON_SCREEN ? 2 :
											1;
}

static int
total_width(const struct grid_layout *layout)
{
	int width = 0;

	for (size_t i = 0; i < layout->nplaces; i++)
		width += gap_before(layout, i) + layout->places[i].width;
	return width;
}

/* Columns of one priority go together.  Of those that the user chose, the last goes first. */
static bool
drop_some(struct grid_layout *layout)
{
	const struct column *worst = NULL;
	size_t kept = 1;

	for (size_t i = 1; i < layout->nplaces; i++) {
		const struct column *c = layout->places[i].column;

		if (c != layout->sorted &&
		    (layout->chosen != NULL || c->drop > (worst != NULL ? worst->drop : 0)))
			worst = c;
	}
	if (worst == NULL)
		return false;
	for (size_t i = 1; i < layout->nplaces; i++) {
		const struct column *c = layout->places[i].column;

		if (c == layout->sorted ||
		    (layout->chosen != NULL ? c != worst : c->drop != worst->drop))
			layout->places[kept++] = layout->places[i];
	}
	layout->nplaces = kept;
	return true;
}

int
grid_layout_fit(struct grid_layout *layout, int width, size_t first, size_t end)
{
	int spare;

	add_places(layout, width, first, MIN(end, layout->grid.nrows));
	while (total_width(layout) > width && drop_some(layout))
		continue;
	spare = width - total_width(layout);
	if (spare < 0)
		layout->places[0].width =
		    MAX(layout->places[0].width + spare, MIN(4, layout->places[0].width));
	for (enum unit unit = UNIT_TEXT; unit <= UNIT_BAR; unit += UNIT_BAR)
		for (size_t i = 0; i < layout->nplaces && spare > 0; i++) {
			struct place *place = &layout->places[i];
			int more = place->column->unit == unit ?
			    MAX(0, MIN(spare, place->wanted - place->width)) :
			    0;

			place->width += more;
			spare -= more;
		}
	return total_width(layout);
}

void
grid_layout_draw_heading(const struct grid_layout *layout, struct pen pen)
{
	for (size_t i = 0; i < layout->nplaces; i++) {
		const struct column *column = layout->places[i].column;
		bool sorted = column == layout->sorted, text = column->unit == UNIT_TEXT;
		enum role role = sorted ? ROLE_SORTED : ROLE_HEADING;
		int width = layout->places[i].width;
		char title[64];

		snprintf(title, sizeof(title), "%s%s",
		    !sorted			 ? "" :
			layout->inverted != text ? "▲" :
						   "▼",
		    grid_title(&layout->grid, column).text);
		pen.x += gap_before(layout, i);
		if (text || column->unit == UNIT_SPARK)
			pen_field(&pen, role, title, width, 0);
		else
			pen_right(&pen, role, title, width);
	}
}

/* A bar to the left or right of the middle. */
static void
draw_swing(struct pen *pen, double fraction, bool noise, int width)
{
	int half = width / 2, left = fraction < 0 && !noise ? (int)lround(-fraction * half * 2) : 0;

	pen->x += half - (left + 1) / 2;
	pen_repeat(pen, ROLE_FASTER, "▐", left % 2);
	pen_repeat(pen, ROLE_FASTER, "█", left / 2);
	pen_text(pen, ROLE_RULE, "│");
	pen_bar(pen, ROLE_SLOWER, noise ? 0 : fraction, width - half - 1);
}

/* Half an octave a cell, from the fastest percent of the calls.  The last cell takes the rest. */
static void
draw_spark(struct pen *pen, const struct stats *s, int width)
{
	const struct histogram *h = &s->histogram;
	unsigned first = histogram_bucket_at(h, s->calls / 100 + 1) / 8;
	double cells[64] = { 0 }, peak = 0;

	width = MIN(width, (int)COUNT(cells));
	for (unsigned b = h->first; b < h->first + h->n; b++) {
		double *cell = &cells[MIN(less(b / 8, first), (unsigned)width - 1)];

		peak = fmax(peak, *cell += (double)histogram_count(h, b));
	}
	for (int i = 0; i < width; i++)
		pen_level(pen, ROLE_TEXT, cells[i] >= peak / 100 ? cells[i] / peak : 0);
}

static void
draw_value(const struct grid_layout *layout, struct pen *pen, const struct place *place,
    struct value value)
{
	enum unit unit = place->column->unit;
	enum role role = ROLE_TEXT;
	int end = pen->x + place->width;

	if (unit == UNIT_CHANGE && !value.noise && !isnan(value.number))
		role = value.number > 0 ? ROLE_SLOWER : ROLE_FASTER;
	if (unit == UNIT_TEXT && value.text != NULL) {
		int indent = MIN(value.indent, place->width / 3);

		pen->x += indent;
		pen_field(pen, role, value.text,
		    MIN(text_width(value.text), place->width - indent - value.branch * 2),
		    layout->shift);
		if (value.branch)
			pen_text(pen, ROLE_QUIET, " ▸");
	} else if (unit == UNIT_BAR) {
		pen_bar(pen, ROLE_BAR, (double)value.number, place->width);
	} else if (unit == UNIT_SWING) {
		draw_swing(pen, (double)value.number, value.noise, place->width);
	} else if (unit == UNIT_SPARK && value.stats != NULL) {
		draw_spark(pen, value.stats, place->width);
	} else if (unit != UNIT_TEXT && unit != UNIT_SPARK) {
		pen_right(
		    pen, role, grid_figure(&layout->grid, place->column, value).text, place->width);
	}
	pen->x = end;
}

static void
draw_values(const struct grid_layout *layout, struct pen pen, const void *row, bool sum)
{
	for (size_t i = 0; i < layout->nplaces; i++) {
		const struct column *column = layout->places[i].column;
		struct value value = column->value(&layout->grid, row, column->arg);

		pen.x += gap_before(layout, i);
		if (sum && (column->unit == UNIT_BAR || (i > 0 && isnan(value.number))))
			pen.x += layout->places[i].width;
		else
			draw_value(layout, &pen, &layout->places[i], value);
	}
}

void
grid_layout_draw_row(const struct grid_layout *layout, struct pen pen, const void *row)
{
	draw_values(layout, pen, row, false);
}

void
grid_layout_draw_rest(const struct grid_layout *layout, struct pen pen, size_t first)
{
	const struct op_table *t = layout->grid.table;
	char title[48];
	struct op_row sum = { .title = title };

	snprintf(title, sizeof(title), "(%zu more)", layout->grid.nrows - first);
	/* Times on different devices do not add. */
	if (t == NULL || (t->query.device == NULL && t->devices.n > 1)) {
		pen_text(&pen, ROLE_TEXT, title);
		return;
	}
	for (size_t i = first; i < t->rows.n; i++) {
		struct op_row row = t->rows.at[i];

		if (row.whole.calls == UNKNOWN && row.stats.total_ns == UNKNOWN) /* Gaps. */
			row.stats.calls = row.sums.calls = row.whole.calls = row.stats.total_ns = 0;
		op_row_add(&sum, &row);
	}
	sum.stats = (struct stats){ .sum_squares = SQUARES_UNKNOWN,
		.calls = sum.stats.calls,
		.total_ns = UNKNOWN,
		.self_ns = sum.stats.self_ns,
		.min_ns = UNKNOWN,
		.max_ns = UNKNOWN };
	sum.sums.total_ns = sum.whole.total_ns = UNKNOWN;
	draw_values(layout, pen, &sum, true);
}

void
grid_layout_draw(const struct grid_layout *layout, struct pen pen, int end)
{
	grid_layout_draw_heading(layout, pen);
	for (size_t i = 0; ++pen.y < end && i < layout->grid.nrows; i++)
		if (pen.y == end - 1 && i + 1 < layout->grid.nrows)
			grid_layout_draw_rest(layout, pen, i);
		else
			grid_layout_draw_row(layout, pen, grid_row(&layout->grid, i));
}

const struct column *
grid_layout_column_at(const struct grid_layout *layout, int x)
{
	for (size_t i = 0; i < layout->nplaces; i++)
		if ((x -= gap_before(layout, i) + layout->places[i].width) < 0)
			return layout->places[i].column;
	return NULL;
}
