/* What plain `optop` shows until there is one process to watch. */
#include "tui/dashboard/app.h"

static struct grid
picker_grid(const struct app *app)
{
	return grid_of_census(&app->census);
}

static void
picker_draw(struct app *app, struct area area)
{
	char advice[2048] = "";

	if (app->census.entries.n > 0) {
		area_rule(&area, "several jobs are running: choose one to watch");
		list_draw(&app->lists[VIEW_PICKER], area, picker_grid(app), NULL);
		return;
	}
	EACH(note, app->census.profile.notes)
		append(advice, sizeof(advice), "%s. ", *note);
	append(advice, sizeof(advice),
	    "A job must be started under optop: `optop -- python train.py` starts one and watches it, "
	    "and `optop exec -- CMD` starts one to watch from here. A program with its own probes needs OPTOP=1. "
	    "Other users' jobs cannot be seen. To try optop out, run `optop demo`.");
	draw_notice(area, "No instrumented process is running. Waiting for one.", advice);
}

void
picker_choose(struct app *app, size_t index)
{
	app->options->target.pids.n = 0;
	*PUSH(app->options->target.pids) = (pid_t)app->census.entries.at[index].pid;
	app->picked = true;
}

/* There is no profile yet, so the keys that work on one do nothing. */
static bool
picker_act(struct app *app, enum request request)
{
	if (request == REQUEST_OPEN && app->lists[VIEW_PICKER].cursor < app->census.entries.n)
		picker_choose(app, app->lists[VIEW_PICKER].cursor);
	return request >= REQUEST_OPEN && request < REQUEST_THEME;
}

const struct view picker_view = { "Processes", NULL, picker_draw, picker_act, picker_grid,
	{ REQUEST_OPEN } };
