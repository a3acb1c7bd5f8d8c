/* What takes the Ops view's place for a benchmark: a row for each op and set of inputs. */
#include <sys/param.h>

#include "tui/dashboard/app.h"

#define TALL_ROWS 30
#define PANE_ROWS 10

static struct grid
cases_grid(const struct app *app)
{
	return grid_of_cases(&app->model.cases);
}

/* Until the user moves it, the cursor is on the latest row. */
static void
cases_build_model(struct app *app)
{
	struct list *list = &app->lists[VIEW_BENCH];
	struct grid grid;

	bench_cases_build(&app->model.cases, app->profile, &app->query, app->baseline);
	grid = cases_grid(app);
	if (list->sort != NULL)
		grid_sort(&grid, list->sort, list->invert);
	list->count = grid.nrows;
	if (app->key_ns == 0 && !app->watch.status.ended)
		list->cursor = less(grid.nrows, 1);
}

static void
draw_progress(const struct status *status, struct pen pen)
{
	int width = MIN(30, pen_room(&pen) / 4), full = width * status->done / status->to_do;

	pen_repeat(&pen, ROLE_BAR, "█", full);
	pen_repeat(&pen, ROLE_QUIET, "░", width - full);
	pen_format(&pen, ROLE_TEXT, " %d of %d  ", status->done, status->to_do);
	pen_rest(&pen, ROLE_QUIET, status->doing != NULL ? status->doing : "");
}

/* The selected case in full, and if there is room the spread of its calls. */
static void
draw_case(const struct bench_case *c, struct area area)
{
	enum pass pass = stats_empty(&c->passes[PASS_WALL]) ? PASS_FORWARD : PASS_WALL;
	bool chart = c->failure == NULL && area.end - area.y > 5;
	char title[256];
	struct pen pen;

	snprintf(title, sizeof(title), "%.200s%s", c->name,
	    !chart		  ? "" :
		pass == PASS_WALL ? ": calls by duration" :
				    ": forward calls by duration");
	area_rule(&area, title);
	pen = area_pen(&area);
	pen_rest(&pen, ROLE_TEXT, c->inputs != NULL ? c->inputs : "");
	if (c->failure != NULL)
		pen_wrap(
		    &(struct pen){ area.canvas, area.y, 1 }, ROLE_WARNING, c->failure, area.end);
	else if (chart)
		draw_histogram(area, 1, MIN(area.canvas->width - 3, 90), &c->passes[pass]);
}

static void
cases_draw(struct app *app, struct area area)
{
	const struct bench_cases *cases = &app->model.cases;
	const struct status *status = &app->watch.status;
	struct list *list = &app->lists[VIEW_BENCH];
	int pane = area.end - area.y >= TALL_ROWS ? PANE_ROWS : area.end - area.y >= 12 ? 4 : 0;

	if (status->to_do > 0)
		draw_progress(status, area_pen(&area));
	area_rule(&area, app->profile->notes.n > 0 ? app->profile->notes.at[0] : NULL);
	if (cases->all.n == 0) {
		draw_notice(area,
		    status->ended || app->query.filter != NULL ? "No op matches." :
								 "Timing the first op.",
		    "");
		return;
	}
	area.end -= pane;
	list_draw(list, area, cases_grid(app), NULL);
	if (pane > 0)
		draw_case(&cases->all.at[list->cursor],
		    (struct area){ area.canvas, area.end, area.end + pane });
}

const struct view bench_view = { "Bench", cases_build_model, cases_draw, NULL, cases_grid,
	{ REQUEST_SEARCH, REQUEST_FILTER, REQUEST_SORT_NEXT, REQUEST_SNAPSHOT, REQUEST_EXPORT } };
