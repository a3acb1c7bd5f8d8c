/* A scrolling list of a grid's rows, with a cursor. */
#include <sys/param.h>

#include "tui/dashboard/app.h"

#define SHIFT_STEP 8

void
list_move(struct list *list, enum request request)
{
	size_t page = (size_t)MAX(list->page, 1), last = less(list->count, 1);

	if (request == REQUEST_LEFT || request == REQUEST_RIGHT) {
		list->shift = MAX(0,
		    MIN(list->shift + (request == REQUEST_LEFT ? -SHIFT_STEP : SHIFT_STEP),
			TEXT_MAX));
		return;
	}
	if (request == REQUEST_DOWN || request == REQUEST_PAGE_DOWN)
		list->cursor = MIN(last, list->cursor + (request == REQUEST_DOWN ? 1 : page));
	else if (request == REQUEST_UP || request == REQUEST_PAGE_UP)
		list->cursor = less(list->cursor, request == REQUEST_UP ? 1 : page);
	else
		list->cursor = request == REQUEST_FIRST ? 0 : last;
	list->moved = request != REQUEST_FIRST;
}

void
list_scroll(struct list *list, size_t count, int page)
{
	list->count = count;
	list->page = MAX(page, 1);
	list->cursor = MIN(list->cursor, less(count, 1));
	list->top = MIN(MIN(list->top, list->cursor), less(count, (size_t)list->page));
	list->top = MAX(list->top, less(list->cursor + 1, (size_t)list->page));
}

/* Until the user moves it, the cursor stays on the top row, whichever op that is. */
void
list_follow(struct list *list, const struct op_table *t)
{
	list->count = t->rows.n;
	if (!list->moved)
		list->cursor = 0;
	EACH(row, t->rows)
		if (list->moved && row->id == list->id)
			list->cursor = (size_t)(row - t->rows.at);
	list->cursor = MIN(list->cursor, less(list->count, 1));
}

void
list_draw(struct list *list, struct area area, struct grid grid, const char *const *chosen)
{
	struct grid_layout *layout = &list->layout;
	int room = area.end - area.y - 1;
	bool more = grid.nrows > (size_t)MAX(room, 0) && room > 2;
	size_t end;

	list_scroll(list, grid.nrows, room - more);
	end = MIN(grid.nrows, list->top + (size_t)list->page);
	*layout = (struct grid_layout){ grid, ON_SCREEN, list->sort, list->invert, chosen,
		list->shift, .nplaces = 0 };
	grid_layout_fit(layout, area.canvas->width - 2, list->top, end);
	if (room > 0)
		grid_layout_draw_heading(layout, area_pen(&area));
	list->first_y = area.y;
	for (size_t i = list->top; i < end; i++) {
		struct pen pen = area_pen(&area);

		grid_layout_draw_row(layout, pen, grid_row(&grid, i));
		if (i == list->cursor) {
			/* Only the name: a bar in reverse would show the part that is empty. */
			pen_text(&(struct pen){ pen.canvas, pen.y, 0 }, ROLE_CURSOR, ">");
			canvas_recolour(pen.canvas, pen.y, 1, layout->places[0].width, ROLE_CURSOR);
		}
	}
	if (end < grid.nrows)
		grid_layout_draw_rest(layout, area_pen(&area), end);
}
