#include <sys/param.h>

#include "tui/views/shared/list.h"

#define SHIFT_STEP 8

void
list_move(struct list *list, enum request request)
{
	size_t page = (size_t)MAX(list->page, 1);
	size_t last = less(list->count, 1);

	if (request == REQUEST_DOWN)
		list->cursor = MIN(list->cursor + 1, last);
	else if (request == REQUEST_PAGE_DOWN)
		list->cursor = MIN(list->cursor + page, last);
	else if (request == REQUEST_UP)
		list->cursor = less(list->cursor, 1);
	else if (request == REQUEST_PAGE_UP)
		list->cursor = less(list->cursor, page);
	else if (request == REQUEST_FIRST)
		list->cursor = 0;
	else
		list->cursor = last;
	list->moved = request != REQUEST_FIRST;
}

void
list_shift(struct list *list, enum request request)
{
	if (request == REQUEST_LEFT)
		list->shift = MAX(list->shift - SHIFT_STEP, 0);
	else
		list->shift = MIN(list->shift + SHIFT_STEP, TEXT_MAX);
}

void
list_scroll(struct list *list, size_t count, int page)
{
	list->count = count;
	list->page = MAX(page, 1);
	list->cursor = MIN(list->cursor, less(count, 1));
	/* The last page is full, and the cursor is neither above the page nor below it. */
	list->top = MIN(list->top, less(count, (size_t)list->page));
	list->top = MIN(list->top, list->cursor);
	list->top = MAX(list->top, less(list->cursor + 1, (size_t)list->page));
}

void
list_sort(const struct list *list, struct grid grid)
{
	if (list->sort != NULL)
		grid_sort(&grid, list->sort, list->invert);
}

void
list_follow(struct list *list, const struct op_table *table)
{
	list->count = table->rows.n;
	if (!list->moved) {
		list->cursor = 0;
		return;
	}
	for (size_t i = 0; i < table->rows.n; i++)
		if (table->rows.at[i].id == list->id)
			list->cursor = i;
	list->cursor = MIN(list->cursor, less(list->count, 1));
}

void
list_draw_cursor(struct pen pen)
{
	pen.x = 0;
	pen_text(&pen, ROLE_CURSOR, ">");
}

void
list_draw(struct list *list, struct area area, struct grid grid, const char *const *chosen)
{
	struct grid_layout *layout = &list->layout;
	int room = area_rows(&area) - 1; /* Under the heading. */
	int page = room;
	size_t end;

	/* One row goes to the sum of those that do not fit. */
	if (room > 2 && grid.nrows > (size_t)room)
		page--;
	list_scroll(list, grid.nrows, page);
	end = MIN(grid.nrows, list->top + (size_t)list->page);
	*layout = (struct grid_layout){
		.grid = grid,
		.where = ON_SCREEN,
		.sorted = list->sort,
		.inverted = list->invert,
		.chosen = chosen,
		.shift = list->shift,
	};
	grid_layout_fit(layout, area.canvas->width - 2, list->top, end);
	if (room > 0)
		grid_layout_draw_heading(layout, area_pen(&area));
	list->first_y = area.y;
	for (size_t i = list->top; i < end; i++) {
		struct pen pen = area_pen(&area);

		grid_layout_draw_row(layout, pen, grid_row(&grid, i));
		if (i == list->cursor) {
			list_draw_cursor(pen);
			/* Only the name: a bar in reverse would show the part that is empty. */
			canvas_recolour(pen.canvas, pen.y, 1, layout->places[0].width, ROLE_CURSOR);
		}
	}
	if (end < grid.nrows)
		grid_layout_draw_rest(layout, area_pen(&area), end);
}
