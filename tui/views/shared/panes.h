/* Dividing an area. */
#ifndef PANES_H
#define PANES_H

#include "tui/draw/area.h"

static inline int
area_rows(const struct area *area)
{
	return area->end - area->y;
}

/* These take rows out of an area, and return them as another. */
static inline struct area
area_take_top(struct area *area, int rows)
{
	struct area top = { area->canvas, area->y, area->y + rows };

	area->y = top.end;
	return top;
}

static inline struct area
area_take_bottom(struct area *area, int rows)
{
	struct area bottom = { area->canvas, area->end - rows, area->end };

	area->end = bottom.y;
	return bottom;
}

#endif
