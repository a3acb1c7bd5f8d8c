#include <errno.h>

#include "core/grid/bench_columns.h"
#include "core/grid/op_columns.h"
#include "tui/dashboard/configure.h"
#include "tui/report/atomic_file.h"

/* Adds to the first message, which stays until a key is pressed. */
static void
complain(struct app *app, const char *before, const struct error *problem, const char *after)
{
	struct message *message = &app->message;

	append(message->text, sizeof(message->text), "%s%s%s", before, problem->text, after);
	message->until_ns = UNKNOWN;
}

static void
load_settings(struct app *app)
{
	struct error problem;

	if (settings_load(&app->settings, &problem) == -1)
		complain(app, "", &problem, " ");
	if (app->options->delay > 0)
		app->settings.delay = app->options->delay;
}

static int
load_theme(struct app *app, struct error *err)
{
	const char *asked_for = app->options->theme;
	const char *name = asked_for != NULL ? asked_for : app->settings.theme;
	struct error problem;

	if (theme_load(&app->theme, name, &problem) == 0)
		return 0;
	if (errno != ENOENT)
		complain(app, "", &problem, "");
	else if (asked_for == NULL)
		complain(app, "config.json: \"theme\": ", &problem, "");
	else
		return error_set(err, "--theme: %s", problem.text);
	return 0;
}

/* A view that has no column of the given name keeps its own order. */
static void
choose_sort(struct app *app, enum table_kind table)
{
	const char *asked_for = app->options->sort;
	const char *name = asked_for != NULL ? asked_for : app->settings.sort;
	struct grid ops = grid_of_ops(&app->cache.model.table);
	struct error ignored;

	app->nav.lists[VIEW_OPS].sort = grid_find(&ops, name, &ignored);
	if (table == TABLE_BENCH && asked_for != NULL) {
		struct grid cases = grid_of_cases(&app->cache.model.cases);

		app->nav.lists[VIEW_BENCH].sort = grid_find(&cases, asked_for, &ignored);
	}
}

int
configure_app(struct app *app, struct report *report, struct error *err)
{
	const struct options *options = app->options;

	if (report_init(report, options, err) == -1)
		return -1;
	if (atomic_file_check(options->output, err) == -1)
		return -1;
	load_settings(app);
	if (load_theme(app, err) == -1)
		return -1;
	choose_sort(app, report->table);
	if (options->baseline == NULL)
		return 0;
	app_set_baseline(app, xcalloc(1, sizeof(struct profile)));
	return watch_load(app->baseline, options->baseline, NULL, err);
}
