#include <sys/param.h>

#include <math.h>

#include "tui/draw/grid_layout.h"

#define NAME_ROWS 100 /* Widths go by these rows too, so that scrolling seldom changes them. */
#define BAR_MOST 20

static int
value_width(const struct sheet *sheet, const struct column *column, size_t row)
{
	struct value value = grid_value(&sheet->grid, column, row);

	if (column->unit == UNIT_TEXT)
		return value.text != NULL ?
		    text_width(value.text) + value.branch * 2 + value.indent :
		    1;
	return (int)strlen(grid_figure(&sheet->grid, column, value).text);
}

static void
add_place(struct sheet *sheet, const struct column *column, int room, size_t first, size_t end)
{
	int title = text_width(grid_title(&sheet->grid, column).text) + (column == sheet->sorted);
	struct place place = { column, MAX(column->width, title), title };

	if (sheet->nplaces == SHEET_COLUMNS ||
	    (column != sheet->grid.columns && column != sheet->sorted &&
		!grid_has(&sheet->grid, column)))
		return;
	for (size_t i = first; i < end && column->unit < UNIT_BAR; i++)
		place.wanted = MAX(place.wanted, value_width(sheet, column, i));
	for (size_t i = 0; i < MIN(NAME_ROWS, sheet->grid.nrows) && column->unit == UNIT_TEXT &&
	     sheet->where == ON_SCREEN;
	     i++)
		place.wanted = MAX(place.wanted, value_width(sheet, column, i));
	if (column == sheet->grid.columns && end < sheet->grid.nrows)
		place.wanted = MAX(place.wanted, (int)strlen("(99999 more)"));
	/* On a wide screen, whole names are worth more than more columns. */
	if (column->unit == UNIT_TEXT)
		place.width = column == sheet->grid.columns ?
		    MAX(sheet->where == ON_SCREEN ? place.width : 0,
			MIN(place.wanted, MAX(place.width, room * 3 / 10))) :
		    MIN(place.wanted, place.width);
	else
		place.wanted = place.width = MAX(place.width, place.wanted);
	if (column->unit == UNIT_BAR && room > 0)
		place.wanted = BAR_MOST;
	sheet->places[sheet->nplaces++] = place;
}

static bool
is_placed(const struct sheet *sheet, const struct column *column)
{
	for (size_t i = 0; i < sheet->nplaces; i++)
		if (sheet->places[i].column == column)
			return true;
	return false;
}

static void
add_places(struct sheet *sheet, int room, size_t first, size_t end)
{
	const struct grid *grid = &sheet->grid;
	struct error err;

	sheet->nplaces = 0;
	for (const struct column *c = grid->columns; c < grid->columns + grid->ncolumns; c++)
		if (c == grid->columns ||
		    (sheet->chosen == NULL && (c->where & sheet->where || c == sheet->sorted)))
			add_place(sheet, c, room, first, end);
	for (const char *const *key = sheet->chosen; key != NULL && *key != NULL; key++) {
		const struct column *c = grid_find(grid, *key, &err);

		if (c != NULL && !is_placed(sheet, c))
			add_place(sheet, c, room, first, end);
	}
	if (sheet->sorted != NULL && !is_placed(sheet, sheet->sorted))
		add_place(sheet, sheet->sorted, room, first, end);
}

/* Text needs two blanks after a number, or it reads as the number's unit. */
static int
gap_before(const struct sheet *sheet, size_t i)
{
	return i == 0								    ? 0 :
	    sheet->places[i].column->unit == UNIT_TEXT || sheet->where != ON_SCREEN ? 2 :
										      1;
}

static int
total_width(const struct sheet *sheet)
{
	int width = 0;

	for (size_t i = 0; i < sheet->nplaces; i++)
		width += gap_before(sheet, i) + sheet->places[i].width;
	return width;
}

/* Columns of one priority go together.  Of those that the user chose, the last goes first. */
static bool
drop_some(struct sheet *sheet)
{
	const struct column *worst = NULL;
	size_t kept = 1;

	for (size_t i = 1; i < sheet->nplaces; i++) {
		const struct column *c = sheet->places[i].column;

		if (c != sheet->sorted &&
		    (sheet->chosen != NULL || c->drop > (worst != NULL ? worst->drop : 0)))
			worst = c;
	}
	if (worst == NULL)
		return false;
	for (size_t i = 1; i < sheet->nplaces; i++) {
		const struct column *c = sheet->places[i].column;

		if (c == sheet->sorted ||
		    (sheet->chosen != NULL ? c != worst : c->drop != worst->drop))
			sheet->places[kept++] = sheet->places[i];
	}
	sheet->nplaces = kept;
	return true;
}

int
sheet_fit(struct sheet *sheet, int width, size_t first, size_t end)
{
	int spare;

	add_places(sheet, width, first, MIN(end, sheet->grid.nrows));
	while (total_width(sheet) > width && drop_some(sheet))
		continue;
	spare = width - total_width(sheet);
	if (spare < 0)
		sheet->places[0].width =
		    MAX(sheet->places[0].width + spare, MIN(4, sheet->places[0].width));
	for (enum unit unit = UNIT_TEXT; unit <= UNIT_BAR; unit += UNIT_BAR)
		for (size_t i = 0; i < sheet->nplaces && spare > 0; i++) {
			struct place *place = &sheet->places[i];
			int more = place->column->unit == unit ?
			    MAX(0, MIN(spare, place->wanted - place->width)) :
			    0;

			place->width += more;
			spare -= more;
		}
	return total_width(sheet);
}

void
sheet_draw_heading(const struct sheet *sheet, struct pen pen)
{
	for (size_t i = 0; i < sheet->nplaces; i++) {
		const struct column *column = sheet->places[i].column;
		bool sorted = column == sheet->sorted, text = column->unit == UNIT_TEXT;
		enum role role = sorted ? ROLE_SORTED : ROLE_HEADING;
		int width = sheet->places[i].width;
		char title[64];

		snprintf(title, sizeof(title), "%s%s",
		    !sorted			? "" :
			sheet->inverted != text ? "▲" :
						  "▼",
		    grid_title(&sheet->grid, column).text);
		pen.x += gap_before(sheet, i);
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
draw_value(
    const struct sheet *sheet, struct pen *pen, const struct place *place, struct value value)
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
		    sheet->shift);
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
		    pen, role, grid_figure(&sheet->grid, place->column, value).text, place->width);
	}
	pen->x = end;
}

static void
draw_values(const struct sheet *sheet, struct pen pen, const void *row, bool sum)
{
	for (size_t i = 0; i < sheet->nplaces; i++) {
		const struct column *column = sheet->places[i].column;
		struct value value = column->value(&sheet->grid, row, column->arg);

		pen.x += gap_before(sheet, i);
		if (sum && (column->unit == UNIT_BAR || (i > 0 && isnan(value.number))))
			pen.x += sheet->places[i].width;
		else
			draw_value(sheet, &pen, &sheet->places[i], value);
	}
}

void
sheet_draw_row(const struct sheet *sheet, struct pen pen, const void *row)
{
	draw_values(sheet, pen, row, false);
}

void
sheet_draw_rest(const struct sheet *sheet, struct pen pen, size_t first)
{
	const struct table *t = sheet->grid.table;
	char title[48];
	struct row sum = { .title = title };

	snprintf(title, sizeof(title), "(%zu more)", sheet->grid.nrows - first);
	/* Times on different devices do not add. */
	if (t == NULL || (t->query.device == NULL && t->devices.n > 1)) {
		pen_text(&pen, ROLE_TEXT, title);
		return;
	}
	for (size_t i = first; i < t->rows.n; i++) {
		struct row row = t->rows.at[i];

		if (row.whole.calls == UNKNOWN && row.stats.total_ns == UNKNOWN) /* Gaps. */
			row.stats.calls = row.sums.calls = row.whole.calls = row.stats.total_ns = 0;
		row_add(&sum, &row);
	}
	sum.stats = (struct stats){ .sum_squares = SQUARES_UNKNOWN,
		.calls = sum.stats.calls,
		.total_ns = UNKNOWN,
		.self_ns = sum.stats.self_ns,
		.min_ns = UNKNOWN,
		.max_ns = UNKNOWN };
	sum.sums.total_ns = sum.whole.total_ns = UNKNOWN;
	draw_values(sheet, pen, &sum, true);
}

void
sheet_draw(const struct sheet *sheet, struct pen pen, int end)
{
	sheet_draw_heading(sheet, pen);
	for (size_t i = 0; ++pen.y < end && i < sheet->grid.nrows; i++)
		if (pen.y == end - 1 && i + 1 < sheet->grid.nrows)
			sheet_draw_rest(sheet, pen, i);
		else
			sheet_draw_row(sheet, pen, grid_row(&sheet->grid, i));
}

const struct column *
sheet_column_at(const struct sheet *sheet, int x)
{
	for (size_t i = 0; i < sheet->nplaces; i++)
		if ((x -= gap_before(sheet, i) + sheet->places[i].width) < 0)
			return sheet->places[i].column;
	return NULL;
}
