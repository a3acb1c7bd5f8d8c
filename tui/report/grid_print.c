/* Any grid as plain text, CSV, Markdown or JSON. */
#include <sys/ioctl.h>
#include <sys/param.h>

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

#include "core/base/markdown.h"
#include "core/formats/export.h"
#include "tui/report/report.h"
#include "tui/draw/grid_layout.h"

#define FILE_WIDTH 1000

#define EACH_COLUMN(c, grid) \
	for (const struct column *c = (grid)->columns; c < (grid)->columns + (grid)->ncolumns; c++)

static size_t
row_count(const struct grid *grid, size_t top)
{
	return top != 0 ? MIN(top, grid->nrows) : grid->nrows;
}

int
print_width(FILE *file)
{
	struct winsize size;

	return ioctl(fileno(file), TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col :
										FILE_WIDTH;
}

void
print_line(FILE *file, const char *format, ...)
{
	struct canvas line = { 0 };
	char text[4096];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	canvas_reset(&line, text_width(text) + 1, 1);
	pen_text(&(struct pen){ .canvas = &line }, ROLE_TEXT, text);
	canvas_print(&line, 1, file);
	free(line.cells);
}

void
grid_print_text(FILE *file, const struct grid *grid, size_t top, bool heading, bool ascii)
{
	struct grid_layout layout = { *grid, IN_TEXT, .nplaces = 0 };
	struct canvas line = { .ascii = ascii };
	struct pen pen = { .canvas = &line };
	size_t n = row_count(grid, top);
	int width = MAX(grid_layout_fit(&layout, print_width(file) - 1, 0, n), 20);

	/* Line 0 is the heading, and the line after the rows sums up those left out. */
	for (size_t i = !heading; i <= n + (n < grid->nrows); i++) {
		canvas_reset(&line, width, 1);
		if (i == 0)
			grid_layout_draw_heading(&layout, pen);
		else if (i <= n)
			grid_layout_draw_row(&layout, pen, grid_row(grid, i - 1));
		else
			grid_layout_draw_rest(&layout, pen, n);
		canvas_print(&line, 1, file);
	}
	free(line.cells);
}

static void
csv_text(FILE *file, const char *text)
{
	bool quoted = strpbrk(text, ",\"\r\n") != NULL;

	if (quoted)
		fputc('"', file);
	if (*text != '\0' && strchr("=+-@\t\r", *text) != NULL)
		fputc('\'', file);
	for (; *text != '\0'; text++) {
		if (*text == '"')
			fputc('"', file);
		fputc((unsigned char)*text < ' ' && strchr("\t\r\n", *text) == NULL ? '?' : *text,
		    file);
	}
	if (quoted)
		fputc('"', file);
}

/* In its raw unit. */
static struct figure
raw_number(const struct column *column, long double x)
{
	bool fraction = column->unit >= UNIT_PERCENT && column->unit <= UNIT_RATE;
	struct figure f;

	snprintf(
	    f.text, sizeof(f.text), fraction ? "%.6Lg" : "%.0Lf", fraction ? x : roundl(x) + 0.0L);
	return f;
}

void
grid_print_csv(FILE *file, const struct grid *grid, size_t top, bool heading)
{
	for (size_t i = !heading; i <= row_count(grid, top); i++) {
		EACH_COLUMN(c, grid) {
			struct value value = i > 0 ? grid_value(grid, c, i - 1) :
						     (struct value){ NAN, .text = c->key };

			if (!(c->where & IN_CSV))
				continue;
			if (c > grid->columns)
				fputc(',', file);
			if (value.text != NULL)
				csv_text(file, value.text);
			else if (isfinite(value.number))
				fputs(raw_number(c, value.number).text, file);
		}
		fputs("\r\n", file);
	}
}

void
grid_print_json(struct json_writer *j, const char *key, const struct grid *grid)
{
	json_open(j, key, '[');
	for (size_t i = 0; i < grid->nrows; i++) {
		json_open(j, NULL, '{');
		EACH_COLUMN(c, grid) {
			struct value value = grid_value(grid, c, i);

			if (c->where & IN_CSV && isfinite(value.number))
				json_raw(j, c->key, "%s", raw_number(c, value.number).text);
			else if (c->where & IN_CSV)
				json_string(j, c->key, value.text);
		}
		json_close(j, '}');
	}
	json_close(j, ']');
}

void
grid_print_markdown(FILE *file, const struct grid *grid, size_t top, bool heading)
{
	struct grid_layout layout = { *grid, IN_TEXT, .nplaces = 0 };

	grid_layout_fit(&layout, INT16_MAX * LAYOUT_COLUMNS, 0, 0);
	for (size_t i = heading ? 0 : 2; i < row_count(grid, top) + 2; i++) {
		for (const struct place *p = layout.places; p < layout.places + layout.nplaces;
		     p++) {
			struct value value =
			    i >= 2 ? grid_value(grid, p->column, i - 2) : value_of(UNKNOWN);

			fputs("| ", file);
			if (i == 0)
				fputs(grid_title(grid, p->column).text, file);
			else if (i == 1)
				fputs(p->column->unit == UNIT_TEXT ? ":---" : "---:", file);
			else if (p->column->unit == UNIT_TEXT)
				markdown_text(file, value.text != NULL ? value.text : "");
			else
				fputs(grid_figure(grid, p->column, value).text, file);
			fputc(' ', file);
		}
		fputs("|\n", file);
	}
}
