/* The Diff view: what has gained or lost time since the baseline. */
#include "tui/dashboard/app.h"

static struct grid
diff_grid(const struct app *app)
{
	return grid_of_changes(&app->model.table);
}

static void
diff_build(struct app *app)
{
	struct list *list = &app->lists[VIEW_DIFF];
	struct op_table *t = &app->model.table;
	struct grid grid;

	op_table_build(t, app->profile, &app->query);
	if (app->baseline == NULL)
		return;
	row_changes_from_reference(t, app->profile, app->baseline, true, NULL);
	app_explain(app);
	row_changes_sort(t);
	grid = diff_grid(app);
	if (list->sort != NULL)
		grid_sort(&grid, list->sort, list->invert);
	list_follow(list, t);
}

static void
diff_draw(struct app *app, struct area area)
{
	if (draw_if_empty(app, area))
		return;
	draw_summary(app, &area, app->baseline != NULL);
	if (app->baseline == NULL)
		draw_notice(area, "No baseline yet.",
		    "Press b to make now the baseline, and this view will show what changes from here on. "
		    "To compare with another job, save a snapshot of it with s, and start optop with --baseline FILE.");
	else if (app->model.table.versus == NULL)
		draw_notice(area, "Nothing to compare.",
		    "The baseline has no figures for this label, window and grouping. Try L, w or t.");
	else
		list_draw(&app->lists[VIEW_DIFF], area, diff_grid(app), NULL);
}

static bool
diff_act(struct app *app, enum request request)
{
	const struct list *list = &app->lists[VIEW_DIFF];
	const struct op_table *t = &app->model.table;

	if (request == REQUEST_GROUP) {
		app->query.group = (app->query.group + 1) % GROUP_THREAD;
		app->stale = true;
	} else if (request == REQUEST_OPEN && t->versus != NULL && list->cursor < t->rows.n &&
	    t->rows.at[list->cursor].change != CHANGE_GONE) {
		ops_open_row(app, &t->rows.at[list->cursor]);
	} else {
		return false;
	}
	return true;
}

const struct view diff_view = { "Diff", diff_build, diff_draw, diff_act, diff_grid,
	{ REQUEST_BASELINE, REQUEST_OPEN, REQUEST_GROUP, REQUEST_WINDOW, REQUEST_FILTER,
	    REQUEST_PAUSE, REQUEST_EXPORT } };
