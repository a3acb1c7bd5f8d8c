/* The keys that write a file.  They overwrite nothing, and a failure is only a message. */
#include <time.h>

#include "core/formats/snapshot.h"
#include "tui/dashboard/app.h"
#include "tui/report/atomic_file.h"
#include "tui/report/report.h"

static int
create(struct app *app, struct atomic_file *out, const char *extension)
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
finish(struct app *app, struct atomic_file *out, const char *what)
{
	struct error err;
	char name[128];

	if (atomic_file_commit(out, name, sizeof(name), &err) == 0)
		app_say(app, "Saved %s as %s", what, name);
	else
		app_say(app, "Not saved: %s", err.text);
}

void
app_save_snapshot(struct app *app)
{
	struct atomic_file out;

	if (create(app, &out, "json") == -1)
		return;
	snapshot_write(out.file, app->profile, app->watch.status.trouble, false);
	finish(app, &out, "a snapshot");
}

/* As in any CSV report, [data] is split into its ops, and [gaps] is left out. */
void
app_export(struct app *app)
{
	const struct view *view = views[app->view == VIEW_DETAIL ? VIEW_OPS : app->view];
	struct atomic_file out;
	struct grid grid;

	if (view->grid == NULL || view->grid(app).nrows == 0) {
		app_say(app, "There is no table here to export.");
		return;
	}
	if (create(app, &out, "csv") == -1)
		return;
	app->query.pseudo = false;
	app->stale = true;
	app_refresh(app);
	grid = app->view == VIEW_DETAIL ? grid_of_ops(&app->model.parts) : view->grid(app);
	grid_print_csv(out.file, &grid, 0, true);
	app->query.pseudo = app->stale = true;
	finish(app, &out, "this table");
}
