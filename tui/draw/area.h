/* A band of a canvas, filled a row at a time from the top. */
#ifndef AREA_H
#define AREA_H

#include "tui/draw/canvas.h"

/* The rows of a canvas that a view may use. */
struct area {
	struct canvas *canvas;
	int y, end;
};

/* Takes the next row.  Past the area's end, the pen is off the canvas. */
static inline struct pen
area_pen(struct area *area)
{
	struct pen pen = { area->canvas, -1, 1 };

	if (area->y < area->end)
		pen.y = area->y++;
	return pen;
}

static inline void
area_rule(struct area *area, const char *title)
{
	struct pen pen = area_pen(area);

	pen.x = 0;
	pen_rule(&pen, title);
}

#endif
