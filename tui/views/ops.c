/* The Ops view: the table of what is hot. */
#include <sys/param.h>

#include <math.h>

#include "tui/dashboard/app.h"

#define HOLD_NS SECOND_NS /* Rows keep their places for this long after a key. */
#define NEAR_TIE 0.04
#define STEADY_ROWS 500 /* Rows further down than this are let go. */
#define TALL_ROWS 36
#define PANE_ROWS 13

static struct grid
ops_grid(const struct app *app)
{
	return grid_of_ops(&app->model.table);
}

const struct op_row *
ops_selected(const struct app *app)
{
	size_t cursor = app->lists[VIEW_OPS].cursor;

	return cursor < app->model.table.rows.n ? &app->model.table.rows.at[cursor] : NULL;
}

static bool
should_swap(const struct app *app, const struct grid *grid, size_t upper)
{
	const struct column *sort = app->lists[VIEW_OPS].sort;
	const struct op_row *rows = grid->rows;
	uintptr_t was = map_get(&app->ranks, rows[upper].id),
		  lower_was = map_get(&app->ranks, rows[upper + 1].id);
	long double a, b;

	if (lower_was == 0 || (was != 0 && was < lower_was))
		return false;
	if (app->now_ns - app->key_ns < HOLD_NS)
		return true;
	a = grid_value(grid, sort, upper).number;
	b = grid_value(grid, sort, upper + 1).number;
	return was != 0 && fabsl(a - b) <= NEAR_TIE * fmaxl(fabsl(a), fabsl(b));
}

/* Moves rows back towards their last order, where it is nearly right or the user is aiming. */
static void
hold_still(struct app *app, const struct grid *grid)
{
	struct op_row *rows = grid->rows;
	size_t n = MIN(grid->nrows, STEADY_ROWS);

	for (size_t i = 1; i < n && !app->watch.status.ended; i++)
		for (size_t j = i; j > 0 && should_swap(app, grid, j - 1); j--) {
			struct op_row row = rows[j];

			rows[j] = rows[j - 1];
			rows[j - 1] = row;
		}
	map_free(&app->ranks);
	for (size_t i = 0; i < n; i++)
		*map_at(&app->ranks, rows[i].id) = i + 1;
}

void
ops_build_table(struct app *app)
{
	struct list *list = &app->lists[VIEW_OPS];
	struct op_table *t = &app->model.table;
	const struct column *usual;
	struct grid grid;
	struct error err;

	op_table_build(t, app->profile, &app->query);
	row_changes_from_reference(t, app->profile, app->baseline, false,
	    app->view == VIEW_OPS ? &app->model.parts : NULL);
	grid = ops_grid(app);
	usual = grid_find(&grid, "self_percent", &err);
	if (list->sort == NULL)
		list->sort = usual;
	if (list->sort != usual || list->invert)
		grid_sort(&grid, list->sort, list->invert);
	hold_still(app, &grid);
	list_follow(list, t);
}

static void
ops_build(struct app *app)
{
	ops_build_table(app);
	app_explain(app);
}

/* Under a tall table: the selected row's histogram, and beside it the best run or the baseline. */
static void
draw_pane(const struct app *app, struct area area)
{
	static const char *const columns[] = { "self_percent", "time", "count", NULL };
	const struct op_table *best = &app->model.parts;
	const struct op_row *row = ops_selected(app);
	int half =
	    app->model.table.versus != NULL && best->per == PER_RUN && area.canvas->width >= 100 ?
	    area.canvas->width / 2 :
	    area.canvas->width;
	struct grid_layout layout = { grid_of_ops(best), ON_SCREEN, .chosen = columns };
	struct pen pen = { area.canvas, area.y, half };
	char title[256];

	snprintf(title, sizeof(title), "%.200s: calls by duration", row->title);
	area_rule(&area, title);
	draw_histogram(area, 1, MIN(half - 3, 90), &row->stats);
	if (half == area.canvas->width)
		return;
	snprintf(title, sizeof(title), "%s: %s", app->model.table.versus,
	    figure_time(best->run_ns, 4).text);
	if (best->run != NULL)
		append(title, sizeof(title), "%s", figure_index(" (#", best->run->index, ")").text);
	pen_rule(&pen, title);
	grid_layout_fit(&layout, area.canvas->width - half - 3, 0, PANE_ROWS);
	grid_layout_draw(&layout, (struct pen){ area.canvas, area.y, half + 2 }, area.end);
}

static void
draw_no_rows(const struct app *app, struct area area)
{
	const struct query *q = &app->query;
	char title[128];

	snprintf(title, sizeof(title), "Nothing for %ju s.",
	    (uintmax_t)(less(app->profile->marks.now_ns, app->active_ns) / SECOND_NS));
	if (window_kept(q->window) != KEPT_RUNS && app->model.table.run == NULL)
		draw_notice(area, "No run to show.",
		    "This window is one run's ops, and this label has no such run. Press w for another window, or L for another label.");
	else if (q->filter != NULL || q->nscopes > 0)
		draw_notice(
		    area, "No op matches.", "Press Esc to go back, or w for another window.");
	else if (q->window == WINDOW_RECENT &&
	    app->profile->marks.now_ns - app->active_ns >= SECOND_NS)
		draw_notice(area, title,
		    "The program is alive, but has ended no op lately: it may be waiting, saving, or inside one long op. Press w to see all that it has done.");
	else if (app->model.table.runs.counts.stats.calls > 0)
		draw_notice(area, "Runs, but no ops.",
		    "These runs were timed without their ops. Press 2 to see them.");
	else
		draw_notice(area, "No ops in this window.",
		    "The program may be warming up. Press w for another window, or L for another label.");
}

static void
ops_draw(struct app *app, struct area area)
{
	const struct op_row *row = ops_selected(app);

	if (draw_if_empty(app, area))
		return;
	draw_summary(app, &area, true);
	if (row == NULL) {
		draw_no_rows(app, area);
		return;
	}
	if (area.end - area.y >= TALL_ROWS) {
		draw_pane(app, (struct area){ area.canvas, area.end - PANE_ROWS, area.end });
		area.end -= PANE_ROWS;
	}
	list_draw(&app->lists[VIEW_OPS], area, ops_grid(app),
	    app->settings.columns[0] != NULL ? app->settings.columns : NULL);
}

static void
regroup(struct app *app, enum group group, uint64_t id)
{
	struct list *list = &app->lists[VIEW_OPS];

	app->query.group = group;
	list->id = id;
	list->moved = id != 0;
	list->top = 0;
	map_free(&app->ranks);
	app_show(app, VIEW_OPS);
}

void
ops_open(struct app *app, const struct op_row *row, enum group group)
{
	struct query *q = &app->query;

	if (q->nscopes + 1 >= SCOPES_MAX)
		return;
	app->opened[q->nscopes] = (struct opened){ q->group, row->id };
	q->scopes[q->nscopes++] = row->scope;
	regroup(app, group, 0);
}

void
ops_open_row(struct app *app, const struct op_row *row)
{
	struct list *list = &app->lists[VIEW_OPS];

	if (row->kind == ROW_GAPS && app->query.group != GROUP_OP) {
		app_say(app, "This is time in runs that no op or node accounts for.");
	} else if (row->kind == ROW_GAPS || row->divisible) {
		ops_open(app, row, GROUP_NODE);
	} else if (row->scope.group == GROUP_PROCESS) {
		app->query.process = row->scope.process;
		regroup(app, GROUP_OP, 0);
	} else if (row->scope.group != GROUP_OP) {
		ops_open(app, row, GROUP_OP);
	} else {
		list->id = row->id;
		list->moved = true;
		app_show(app, VIEW_DETAIL);
	}
}

static bool
ops_act(struct app *app, enum request request)
{
	struct query *q = &app->query;

	if (request == REQUEST_OPEN && ops_selected(app) != NULL) {
		ops_open_row(app, ops_selected(app));
	} else if (request == REQUEST_BACK && q->filter == NULL && q->nscopes > 0) {
		q->nscopes--;
		regroup(app, app->opened[q->nscopes].group, app->opened[q->nscopes].id);
	} else if (request == REQUEST_BACK && q->filter == NULL && q->process == 0 &&
	    q->group != GROUP_OP) {
		regroup(app, GROUP_OP, 0);
	} else if (request == REQUEST_GROUP) {
		regroup(app, (q->group + 1) % GROUPS, 0);
	} else {
		return false;
	}
	return true;
}

void
ops_pick_process(struct app *app)
{
	app->query.process = app->query.nscopes = 0;
	regroup(app, GROUP_PROCESS, 0);
}

const struct view ops_view = { "Ops", ops_build, ops_draw, ops_act, ops_grid,
	{ REQUEST_SEARCH, REQUEST_FILTER, REQUEST_GROUP, REQUEST_WINDOW, REQUEST_OPEN,
	    REQUEST_PAUSE, REQUEST_SORT_NEXT, REQUEST_LABEL, REQUEST_BASELINE, REQUEST_SNAPSHOT,
	    REQUEST_EXPORT } };
