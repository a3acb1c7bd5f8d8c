#include <sys/param.h>

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <wchar.h>

#include "core/base/text.h"
#include "tui/draw/canvas.h"

#define ELLIPSIS "…"

/* clang-format off */
static const wchar_t drawn[] = L"─│…▼▲█▓▒░▚▞▏▎▍▌▋▊▉▐▁▂▃▄▅▆▇▸";
static const char plain[]    =  "-|~v^#=%.+x|||#####__.-=*#>";
/* clang-format on */

void
canvas_reset(struct canvas *c, int width, int height)
{
	size_t n = (size_t)width * (size_t)height;

	if (c->cells == NULL || width != c->width || height != c->height)
		c->cells = xrealloc(c->cells, n, sizeof(*c->cells));
	c->width = width;
	c->height = height;
	for (size_t i = 0; i < n; i++)
		c->cells[i] = (struct cell){ .code = ' ' };
}

static struct cell *
cell_at(const struct canvas *c, int y, int x)
{
	return y >= 0 && y < c->height && x >= 0 && x < c->width ? &c->cells[y * c->width + x] :
								   NULL;
}

void
canvas_recolour(struct canvas *c, int y, int x, int width, enum role role)
{
	for (struct cell *cell; width-- > 0 && (cell = cell_at(c, y, x++)) != NULL;)
		cell->role = role;
}

void
canvas_print(const struct canvas *c, int rows, FILE *file)
{
	for (int y = 0; y < MIN(rows, c->height); y++) {
		int end = c->width;
		char bytes[4];

		while (end > 0 && cell_at(c, y, end - 1)->code == ' ')
			end--;
		for (int x = 0; x < end; x++) {
			const struct cell *cell = cell_at(c, y, x);

			if (cell->code != 0)
				fwrite_unlocked(bytes, 1, utf8_encode(bytes, cell->code), file);
			if (cell->mark != 0)
				fwrite_unlocked(bytes, 1, utf8_encode(bytes, cell->mark), file);
		}
		putc_unlocked('\n', file);
	}
}

/* Takes one character, and gives its width.  Whatever could steer a terminal becomes '?'. */
static int
next_character(const char **text, uint32_t *code)
{
	size_t length = utf8_decode(*text, 4, code);
	int width;

	*text += length > 0 ? length : 1;
	if (length > 0 && *code >= ' ' && *code < 0x7f)
		return 1;
	/* Also zero-width spaces and joiners, and changes of direction. */
	if (length == 0 || *code < 0xa0 || (*code >= 0x200b && *code <= 0x200f) ||
	    (*code >= 0x2028 && *code <= 0x202e) || (*code >= 0x2060 && *code <= 0x206f))
		*code = '?';
	if ((width = wcwidth((wchar_t)*code)) < 0 && wcschr(drawn, (wchar_t)*code) == NULL)
		*code = '?';
	return width < 0 ? 1 : width;
}

int
text_width(const char *text)
{
	uint32_t code;
	int width = 0;

	while (*text != '\0')
		width += next_character(&text, &code);
	return width;
}

/* Half of a wide character cannot stay. */
static void
set_cell(struct pen *pen, enum role role, uint32_t code)
{
	struct cell *cell = cell_at(pen->canvas, pen->y, pen->x++);

	if (cell == NULL)
		return;
	if (cell->code == 0 && code != 0)
		cell[-1].code = ' ';
	if (pen_room(pen) > 0 && cell[1].code == 0)
		cell[1].code = ' ';
	*cell = (struct cell){ code, 0, role };
}

static void
put(struct pen *pen, enum role role, uint32_t code, int width)
{
	struct cell *previous = cell_at(pen->canvas, pen->y, pen->x - 1);
	bool ascii = pen->canvas->ascii;

	if (code > 0x7f && ascii) {
		const wchar_t *known = wcschr(drawn, (wchar_t)code);

		code = known != NULL ? (uint32_t)plain[known - drawn] : '?';
	}
	if (width == 0 && !ascii && previous != NULL && previous->code > ' ')
		previous->mark = code;
	if (width == 2 && !ascii && (pen_room(pen) < 2 || pen->x < 0))
		code = ' ';
	for (int i = 0; i < width; i++)
		set_cell(pen, role, i == 0 || code <= 0x7f ? code : 0);
}

/* Writes the characters that lie wholly between two columns of the text. */
static void
put_part(struct pen *pen, enum role role, const char *text, int from, int to)
{
	for (int at = 0, width; *text != '\0' && pen_room(pen) >= 0; at += width) {
		uint32_t code;

		if (at + (width = next_character(&text, &code)) > to)
			break;
		if (at >= from)
			put(pen, role, code, width);
	}
}

void
pen_text(struct pen *pen, enum role role, const char *text)
{
	put_part(pen, role, text, 0, INT32_MAX / 2);
}

void
pen_format(struct pen *pen, enum role role, const char *format, ...)
{
	char text[2048];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	pen_text(pen, role, text);
}

void
pen_repeat(struct pen *pen, enum role role, const char *glyph, int count)
{
	uint32_t code;
	int width = next_character(&glyph, &code);

	while (count-- > 0)
		put(pen, role, code, width);
}

void
pen_field(struct pen *pen, enum role role, const char *text, int width, int shift)
{
	int start = pen->x, extra = text_width(text) - width, head = width * 3 / 5 - 1;

	if (width <= 0)
		return;
	if (extra <= 0) {
		pen_text(pen, role, text);
	} else if (shift > 0) {
		shift = MIN(shift, extra);
		pen_text(pen, role, ELLIPSIS);
		put_part(pen, role, text, shift + 1, shift + width);
	} else {
		put_part(pen, role, text, 0, head);
		pen_text(pen, role, ELLIPSIS);
		put_part(pen, role, text, extra + pen->x - start, extra + width);
	}
	pen_repeat(pen, role, " ", start + width - pen->x);
	pen->x = start + width;
}

void
pen_right(struct pen *pen, enum role role, const char *text, int width)
{
	int spare = width - text_width(text);

	/* Blanks keep the plain role, so that a change of colour costs few bytes. */
	pen->x += MAX(spare, 0);
	pen_field(pen, role, text, width - MAX(spare, 0), 0);
}

void
pen_rest(struct pen *pen, enum role role, const char *text)
{
	bool fits = text_width(text) <= pen_room(pen);

	put_part(pen, role, text, 0, pen_room(pen) - !fits);
	if (!fits)
		pen_text(pen, role, ELLIPSIS);
}

void
pen_wrap(struct pen *pen, enum role role, const char *text, int end_y)
{
	int margin = pen->x, room = MAX(pen_room(pen) - 1, 2);

	for (; *text != '\0' && pen->y < end_y; pen->y++, pen->x = margin) {
		const char *p = text, *cut = NULL, *fit = text;
		int width = 0, cut_width = 0, fit_width = 0;
		uint32_t code;

		while (*p != '\0' && (width += next_character(&p, &code)) <= room) {
			fit = p;
			fit_width = width;
			if (code == ' ' || *p == '\0') {
				cut = p;
				cut_width = width;
			}
		}
		if (pen->y == end_y - 1)
			pen_rest(pen, role, text);
		else
			put_part(pen, role, text, 0, cut != NULL ? cut_width : fit_width);
		text = cut != NULL ? cut : fit;
	}
}

static int
eighths(double fraction, int cells)
{
	return fraction > 0 ? MAX(1, (int)lround(fmin(fraction, 1) * cells * 8)) : 0;
}

void
pen_bar(struct pen *pen, enum role role, double fraction, int width)
{
	int start = pen->x, n = eighths(fraction, width);

	pen_repeat(pen, role, "█", n / 8);
	if (n % 8 != 0)
		put(pen, role, L'█' + 8 - (uint32_t)n % 8, 1);
	pen->x = start + width;
}

void
pen_level(struct pen *pen, enum role role, double fraction)
{
	int n = eighths(fraction, 1);

	put(pen, role, n > 0 ? L'▁' - 1 + (uint32_t)n : ' ', 1);
}

void
pen_rule(struct pen *pen, const char *title)
{
	if (title != NULL) {
		pen_text(pen, ROLE_RULE, "─ ");
		pen_text(pen, ROLE_QUIET, title);
		pen_text(pen, ROLE_RULE, " ");
	}
	pen_repeat(pen, ROLE_RULE, "─", pen_room(pen));
}
