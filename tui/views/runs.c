/* The Runs view: each label's statistics, its latest runs, and its three snapshots side by side. */
#include <sys/param.h>

#include <math.h>
#include <stdlib.h>

#include "tui/dashboard/app.h"

#define AXIS 9

static struct grid
runs_grid(const struct app *app)
{
	return grid_of_labels(&app->model.labels);
}

static struct value
triple_time(const struct grid *grid, const void *row, size_t kind)
{
	(void)grid;
	return (struct value){ .number = ((const struct triple *)row)->ns[kind] };
}

static struct value
triple_change(const struct grid *grid, const void *row, size_t kind)
{
	const struct triple *t = row;

	(void)grid;
	return (struct value){ .number = t->ns[kind] - t->ns[KEPT_BEST] };
}

/* clang-format off */
static const struct column triple_columns[] = {
	{ "name",    "OP",      UNIT_TEXT,   24, 0, ON_SCREEN, column_text, offsetof(struct triple, name) },
	{ "best",    "BEST",    UNIT_SCALED,  9, 0, ON_SCREEN, triple_time, KEPT_BEST },
	{ "last",    "LAST",    UNIT_SCALED,  9, 1, ON_SCREEN, triple_time, KEPT_LAST },
	{ "",        "CHANGE",  UNIT_CHANGE,  7, 3, ON_SCREEN, triple_change, KEPT_LAST },
	{ "slowest", "SLOWEST", UNIT_SCALED,  9, 2, ON_SCREEN, triple_time, KEPT_SLOWEST },
	{ "",        "CHANGE",  UNIT_CHANGE,  7, 4, ON_SCREEN, triple_change, KEPT_SLOWEST },
};
/* clang-format on */

static const size_t column_of[KEPT_RUNS] = { 1, 2, 4 };
static const enum window window_of[KEPT_RUNS] = { WINDOW_BEST, WINDOW_LAST, WINDOW_SLOWEST };

static struct grid
triples_grid(const struct app *app, const struct column *columns)
{
	const struct breakdown *best = app->model.table.runs.kept[KEPT_BEST].breakdown;

	return (struct grid){ columns, COUNT(triple_columns), app->model.triples.at,
		app->model.triples.n, sizeof(struct triple),
		.scale = scale_for(best != NULL ? (double)best->run.duration_ns : NAN) };
}

static void
build_triples(struct app *app)
{
	struct model *m = &app->model;
	struct query q = app->query;
	struct map places = { 0 };
	bool missing[KEPT_RUNS];
	struct grid grid;

	q.group = GROUP_OP;
	for (enum kept kind = 0; kind < KEPT_RUNS; kind++) {
		struct op_table t;

		q.window = window_of[kind];
		op_table_build(&t, app->profile, &q);
		missing[kind] = t.run == NULL;
		EACH(row, t.rows) {
			uintptr_t *place = map_at(&places, row->id);

			if (*place == 0) {
				PUSH(m->triples)->name = row->title;
				*place = m->triples.n;
			}
			m->triples.at[*place - 1].ns[kind] = op_row_unit_ns(&t, row);
		}
		op_table_free(&t);
	}
	map_free(&places);
	EACH(triple, m->triples)
		for (int i = 0; i < KEPT_RUNS; i++)
			triple->ns[i] = missing[i] ? NAN : triple->ns[i];
	grid = triples_grid(app, triple_columns);
	grid_sort(&grid, &triple_columns[column_of[app->run_shown]], app->lists[VIEW_RUNS].invert);
}

/* The cursor is the label that every view shows.  Labels keep their order, by time taken in all. */
static void
runs_build_model(struct app *app)
{
	struct list *list = &app->lists[VIEW_RUNS];
	struct model *m = &app->model;
	struct query q = app->query;

	q.window = WINDOW_ALL;
	labels_build(&m->labels, app->profile, &q);
	list->count = m->labels.runs.n;
	list->cursor = 0;
	EACH(runs, m->labels.runs)
		if (text_is(runs->label, q.label))
			list->cursor = (size_t)(runs - m->labels.runs.at);
	if (list->count > 0 && !text_is(m->labels.runs.at[list->cursor].label, q.label)) {
		app->query.label = q.label = m->labels.runs.at[0].label;
		free(m->history.runs.at);
		history_build(&m->history, app->profile, &q, HISTORY_SHOWN);
	}
	app_build_summary(app);
	build_triples(app);
}

static void
draw_chart(struct area *area, const struct history *history, int height)
{
	size_t first = less(history->runs.n, (size_t)MAX(area->canvas->width - AXIS - 2, 1));
	double low = INFINITY, high = 0;
	char title[64];

	first += first + 1 < history->runs.n && history->runs.at[first].run.index == 0;
	for (size_t i = first; i < history->runs.n; i++) {
		low = fmin(low, (double)history->runs.at[i].run.duration_ns);
		high = fmax(high, (double)history->runs.at[i].run.duration_ns);
	}
	high = fmax(high, low * 1.1);
	snprintf(title, sizeof(title), "last %zu runs", history->runs.n - first);
	area_rule(area, title);
	for (int level = height - 1; level >= 0; level--) {
		struct pen pen = area_pen(area);

		pen_right(&pen, ROLE_QUIET,
		    level == 0		    ? figure_time(low, 3).text :
			level == height - 1 ? figure_time(high, 3).text :
					      "",
		    AXIS - 2);
		pen.x++;
		for (size_t i = first; i < history->runs.n; i++)
			pen_level(&pen, ROLE_BAR,
			    0.125 - level +
				(height - 0.125) *
				    ((double)history->runs.at[i].run.duration_ns - low) /
				    (high - low));
	}
}

static void
draw_triples(const struct app *app, struct area area)
{
	const struct run_summary *runs = &app->model.table.runs;
	struct column columns[COUNT(triple_columns)] = { 0 };
	struct grid_layout layout = { triples_grid(app, columns), ON_SCREEN,
		&columns[column_of[app->run_shown]], app->lists[VIEW_RUNS].invert,
		.shift = app->lists[VIEW_RUNS].shift };
	char titles[KEPT_RUNS + 1][96], more[32];
	struct triple rest = { more, { 0 } }, whole = { "run", { 0 } };
	size_t shown = (size_t)MAX(area.end - area.y - 3, 0);

	memcpy(columns, triple_columns, sizeof(columns));
	for (enum kept kind = 0; kind < KEPT_RUNS; kind++) {
		const struct breakdown *b = runs->kept[kind].breakdown;

		whole.ns[kind] = b != NULL ? (double)b->run.duration_ns : NAN;
		snprintf(titles[kind], sizeof(titles[kind]), "%s%s", columns[column_of[kind]].title,
		    figure_index(" #", b != NULL ? b->run.index : UNKNOWN, "").text);
		columns[column_of[kind]].title = titles[kind];
	}
	snprintf(titles[KEPT_RUNS], sizeof(titles[0]),
	    "one run each, self %s (< >: choose one; Enter: open it)", layout.grid.scale.name);
	area_rule(&area, titles[KEPT_RUNS]);
	shown = layout.grid.nrows <= shown ? layout.grid.nrows : less(shown, 1);
	grid_layout_fit(&layout, area.canvas->width - 2, 0, shown);
	grid_layout_draw_heading(&layout, area_pen(&area));
	EACH(triple, app->model.triples)
		if ((size_t)(triple - app->model.triples.at) < shown)
			grid_layout_draw_row(&layout, area_pen(&area), triple);
		else
			for (int i = 0; i < KEPT_RUNS; i++)
				rest.ns[i] += triple->ns[i];
	snprintf(more, sizeof(more), "(%zu more)", layout.grid.nrows - shown);
	if (shown < layout.grid.nrows)
		grid_layout_draw_row(&layout, area_pen(&area), &rest);
	grid_layout_draw_row(&layout, area_pen(&area), &whole);
}

static void
runs_draw(struct app *app, struct area area)
{
	const struct model *m = &app->model;
	int rows;

	if (draw_if_empty(app, area))
		return;
	draw_summary(app, &area, false);
	if (m->labels.runs.n == 0) {
		draw_notice(area, "This profile has no runs.",
		    "A run is one iteration: a training step, an inference, a token. "
		    "Adapters find them where they can. Mark your own with `with optop.run(\"label\"):` in Python, or optop_run_begin() in C.");
		return;
	}
	rows = (int)MIN(
	    m->labels.runs.n + 1, (size_t)MAX((area.end - area.y) / 4, MIN(4, area.end - area.y)));
	list_draw(&app->lists[VIEW_RUNS], (struct area){ area.canvas, area.y, area.y + rows },
	    runs_grid(app), NULL);
	area.y += rows;
	if (m->history.runs.n > 1 && area.end - area.y >= 10)
		draw_chart(&area, &m->history, MAX(3, (area.end - area.y) / 5));
	if (m->table.runs.kept[KEPT_BEST].breakdown != NULL && area.end - area.y >= 4)
		draw_triples(app, area);
}

static bool
runs_act(struct app *app, enum request request)
{
	struct list *list = &app->lists[VIEW_RUNS];

	if (request == REQUEST_OPEN) {
		app->query.window = window_of[app->run_shown];
		app_show(app, VIEW_OPS);
	} else if (request == REQUEST_SORT_NEXT || request == REQUEST_SORT_PREVIOUS) {
		app->run_shown =
		    (app->run_shown + (request == REQUEST_SORT_NEXT ? 1 : KEPT_RUNS - 1)) %
		    KEPT_RUNS;
	} else if (request == REQUEST_SELECT && list->cursor < app->model.labels.runs.n) {
		app->query.label = app->model.labels.runs.at[list->cursor].label;
		app->label_chosen = true;
	} else {
		return false;
	}
	app->stale = true;
	return true;
}

const struct view runs_view = { "Runs", runs_build_model, runs_draw, runs_act, runs_grid,
	{ REQUEST_OPEN, REQUEST_SORT_NEXT, REQUEST_SNAPSHOT, REQUEST_BASELINE, REQUEST_PAUSE,
	    REQUEST_RESTART, REQUEST_EXPORT } };
