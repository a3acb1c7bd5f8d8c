/* Help: how to read the screen, and every key. */
#include <sys/param.h>

#include "tui/dashboard/app.h"

#define KEY_COLUMN 38
#define LEGEND_ROWS 3

static const char *const ops_legend[LEGEND_ROWS][2] = {
	{ "SELF%", "an op's share of the time, leaving out the ops inside it" },
	{ "vs BEST", "its time in a run now, less that in the fastest run; ~ is noise" },
	{ "[gaps]", "time in runs but in no op, such as Python's; [data] is loading" },
};

static const char *const bench_legend[LEGEND_ROWS][2] = {
	{ "FORWARD", "a call's mean time by the engine's own events; so is BACKWARD" },
	{ "MEAN", "the whole call by the clock (--profiler python); so are P50 to P99" },
	{ "JOB", "the op's median in the profile of --from; BASE, its earlier time" },
};

static void
help_draw(struct app *app, struct area area)
{
	struct list *list = &app->lists[VIEW_HELP];
	const char *const(*legend)[2] = profile_is_bench(app->profile) ? bench_legend : ops_legend;
	size_t keys = REQUEST_QUIT;
	size_t columns = (size_t)MAX(1, MIN(area.canvas->width / KEY_COLUMN, 3));
	size_t rows = (keys + columns - 1) / columns, count = LEGEND_ROWS + 1 + rows;

	/* There is no cursor to see, so it stands for the top row. */
	list_scroll(list, less(count + 1, (size_t)MAX(area.end - area.y, 1)), 1);
	list->page = area.end - area.y;
	for (size_t i = list->cursor; i < count && area.y < area.end; i++) {
		struct pen pen = area_pen(&area);

		if (i < LEGEND_ROWS) {
			pen_field(&pen, ROLE_HEADING, legend[i][0], 10, 0);
			pen_rest(&pen, ROLE_TEXT, legend[i][1]);
		} else if (i == LEGEND_ROWS) {
			pen.x = 0;
			pen_rule(&pen, "keys (the manual has more: man optop)");
		}
		for (size_t key = i - LEGEND_ROWS; i > LEGEND_ROWS && key <= keys; key += rows) {
			pen_field(&pen, ROLE_KEY, bindings[key].names, 10, 0);
			pen_field(&pen, ROLE_TEXT, bindings[key].help, KEY_COLUMN - 10, 0);
		}
	}
}

static bool
help_act(struct app *app, enum request request)
{
	if (request != REQUEST_BACK && request != REQUEST_HELP && request != REQUEST_OPEN)
		return app->watch.self == NULL && request > REQUEST_BACK && request < REQUEST_THEME;
	app_show(app, app->behind_help);
	return true;
}

const struct view help_view = { "Help", NULL, help_draw, help_act, NULL, { REQUEST_BACK } };
