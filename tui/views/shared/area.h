/* The rows of a canvas that are left to draw on. */
#ifndef AREA_H
#define AREA_H

#include "core/profile/stats.h"
#include "tui/draw/canvas.h"

struct area {
	struct canvas *canvas;
	int y, end;
};

/* In tui/draw/histogram_chart.c. */
void draw_histogram(struct area area, int x, int width, const struct stats *stats);

/* Takes the top row.  If there is none left, the pen is off the canvas. */
static inline struct pen
area_pen(struct area *area)
{
	struct pen pen = { area->canvas, -1, 1 };

	if (area->y < area->end) {
		pen.y = area->y;
		area->y++;
	}
	return pen;
}

/* Takes the top row for a rule.  The title may be NULL. */
static inline void
area_rule(struct area *area, const char *title)
{
	struct pen pen = area_pen(area);

	pen.x = 0;
	pen_rule(&pen, title);
}

#endif
