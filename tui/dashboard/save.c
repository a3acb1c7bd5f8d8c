#include <time.h>

#include "core/formats/snapshot.h"
#include "core/grid/op_columns.h"
#include "tui/dashboard/refresh.h"
#include "tui/dashboard/save.h"
#include "tui/report/atomic_file.h"
#include "tui/report/report.h"
#include "tui/views/view.h"

static int
create_file(struct app *app, struct atomic_file *out, const char *extension)
{
	time_t now = time(NULL);
	struct error err;
	char stem[64];

	strftime(stem, sizeof(stem), "optop-%Y%m%d-%H%M%S", localtime(&now));
	if (atomic_file_create(out, stem, extension, &err) == 0)
		return 0;
	app_say(app, "Not saved: %s", err.text);
	return -1;
}

static void
commit_file(struct app *app, struct atomic_file *out, const char *what)
{
	struct error err;
	char name[128];

	if (atomic_file_commit(out, name, sizeof(name), &err) == 0)
		app_say(app, "Saved %s as %s", what, name);
	else
		app_say(app, "Not saved: %s", err.text);
}

void
save_snapshot(struct app *app)
{
	struct atomic_file out;

	if (create_file(app, &out, "json") == -1)
		return;
	snapshot_write(out.file, app->profile, app->watch.status.trouble, false);
	commit_file(app, &out, "a snapshot");
}

static void
show_pseudo_rows(struct app *app, bool shown)
{
	app->nav.query.pseudo = shown;
	app_invalidate(app);
}

void
save_table(struct app *app)
{
	bool in_detail = app->nav.view == VIEW_DETAIL;
	const struct view *view = in_detail ? &ops_view : views[app->nav.view];
	struct atomic_file out;
	struct grid grid;

	if (view->grid == NULL || view->grid(app).nrows == 0) {
		app_say(app, "There is no table here to export.");
		return;
	}
	if (create_file(app, &out, "csv") == -1)
		return;
	/* As in any CSV report, [data] is split into its ops, and [gaps] is left out. */
	show_pseudo_rows(app, false);
	refresh_model(app);
	if (in_detail)
		grid = grid_of_ops(&app->cache.model.parts);
	else
		grid = view->grid(app);
	grid_print_csv(out.file, &grid, 0, true);
	show_pseudo_rows(app, true);
	commit_file(app, &out, "this table");
}
