/* One op in detail: its statistics, its histogram, and its variants. */
#include <sys/param.h>

#include <math.h>

#include "tui/dashboard/app.h"
#include "tui/draw/header_lines.h"

/* The selected row is one of the Ops view's, so this view moves that list's cursor. */
static const struct op_row *
detail_row(const struct app *app)
{
	const struct op_row *row = ops_selected(app);

	return row != NULL && row->id == app->lists[VIEW_OPS].id ? row : NULL;
}

static void
detail_build(struct app *app)
{
	struct query q = app->query;

	ops_build_table(app);
	if (detail_row(app) == NULL || q.nscopes == SCOPES_MAX)
		return;
	q.scopes[q.nscopes++] = detail_row(app)->scope;
	q.group = app->detail_group;
	q.tree = false;
	op_table_build(&app->model.parts, app->profile, &q);
	row_changes_from_reference(&app->model.parts, app->profile, app->baseline, false, NULL);
}

static struct grid
detail_grid(const struct app *app)
{
	return grid_of_ops(&app->model.parts);
}

static void
draw_headline(const struct app *app, struct area *area, const struct op_row *row)
{
	static const char *const pers[] = { " a run", " a second", "" };
	const struct op_table *t = &app->model.table;
	struct pen pen = area_pen(area);

	if (text_width(row->title) > pen_room(&pen) - 56) {
		pen_wrap(&pen, ROLE_HEADING, row->title, area->y + (area->end - area->y) / 2);
		area->y = MAX(area->y, pen.y);
		pen = area_pen(area);
	} else {
		pen_format(&pen, ROLE_HEADING, "%s", row->title);
		pen.x += 3;
	}
	pen_format(&pen, ROLE_TEXT, "%s%s   %.1f%%", figure_time(op_row_unit_ns(t, row), 3).text,
	    pers[t->per], isnan(row->share) ? 0 : row->share);
	if (op_row_changed(row))
		pen_format(&pen, row->change_ns > 0 ? ROLE_SLOWER : ROLE_FASTER, "   %s%s vs %s",
		    row->change_ns > 0 ? "+" : "", figure_time(row->change_ns, 3).text, t->versus);
	pen.x++;
	for (int i = 0; i < PHASES; i++)
		if (row->phase_ns[i] != 0 && row->phase_ns[i] != UNKNOWN && t->phase_ns[i] != 0 &&
		    (i != PHASE_FORWARD || t->phase_ns[PHASE_BACKWARD] != 0))
			pen_format(&pen, ROLE_TEXT, "  %s %.0f%%", phase_words[i],
			    100 * (double)row->phase_ns[i] / (double)row->sums.self_ns);
}

static void
draw_statistics(const struct app *app, struct area *area, const struct op_row *row)
{
	static const char *const keys[] = { "min", "p50", "p90", "p99", "max", "mean", "std",
		"count", "allocated" };
	static const char *const units[] = { "/RUN", "/s", "" }; /* Of the last two. */
	struct grid grid = grid_of_ops(&app->model.table);
	struct pen titles = area_pen(area), values = area_pen(area);
	struct error err;

	for (size_t i = 0; i < COUNT(keys); i++) {
		const struct column *column = grid_find(&grid, keys[i], &err);
		struct value value = column->value(&grid, row, column->arg);
		struct figure title = grid_title(&grid, column), figure;
		int width;

		if (text_is(keys[i], "min") && !isnan(value.number))
			value.index = row->stats.min_index + 1;
		if (text_is(keys[i], "max") && !isnan(value.number))
			value.index = row->stats.max_index + 1;
		if (value.index != 0)
			append(title.text, sizeof(title.text), "/RUN#");
		if (i + 2 >= COUNT(keys))
			append(title.text, sizeof(title.text), "%s", units[app->model.table.per]);
		figure = grid_figure(&grid, column, value);
		width = (int)MAX(MAX(strlen(figure.text), strlen(title.text)), 6) + (i > 0 ? 2 : 1);
		if (width > pen_room(&titles) ||
		    (column->unit == UNIT_BYTES && isnan(value.number)))
			break;
		pen_right(&titles, ROLE_HEADING, title.text, width);
		pen_right(&values, ROLE_TEXT, figure.text, width);
	}
}

static void
draw_parts(const struct app *app, struct area area)
{
	static const char *const columns[] = { "time", "change", "count", "p50", "p99", "what",
		"allocated", "spread", NULL };
	struct grid_layout layout = { detail_grid(app), ON_SCREEN, .chosen = columns };
	char title[96];

	snprintf(title, sizeof(title), "by %s (t: by node, phase, thread...; Enter: list them)",
	    group_names[app->detail_group]);
	area_rule(&area, title);
	grid_layout_fit(&layout, area.canvas->width - 2, 0, (size_t)MAX(area.end - area.y, 0));
	if (area.y < area.end)
		grid_layout_draw(&layout, (struct pen){ area.canvas, area.y, 1 }, area.end);
}

static void
detail_draw(struct app *app, struct area area)
{
	const struct op_row *row = detail_row(app);
	int parts;

	if (row == NULL) {
		draw_notice(area, "This op did nothing in this window.",
		    "Press w for another window, or Esc to go back.");
		return;
	}
	draw_headline(app, &area, row);
	area_rule(&area, NULL);
	draw_statistics(app, &area, row);
	if (stats_has_histogram(&row->stats) && area.end - area.y >= 6) {
		parts = (int)MIN(app->model.parts.rows.n + 2, (size_t)(area.end - area.y) * 2 / 5);
		parts = MAX(parts, area.end - area.y - 22);
		area_rule(&area, "calls by duration");
		draw_histogram((struct area){ area.canvas, area.y, area.end - parts }, 1,
		    MIN(area.canvas->width - 3, 110), &row->stats);
		area.y = area.end - parts;
	}
	draw_parts(app, area);
}

static bool
detail_act(struct app *app, enum request request)
{
	struct list *list = &app->lists[VIEW_OPS];

	if (request == REQUEST_BACK) {
		app_show(app, VIEW_OPS);
	} else if (request == REQUEST_GROUP) {
		static const enum group next[GROUPS] = { [GROUP_INPUTS] = GROUP_NODE,
			[GROUP_NODE] = GROUP_PHASE,
			[GROUP_PHASE] = GROUP_THREAD,
			[GROUP_THREAD] = GROUP_PROCESS,
			[GROUP_PROCESS] = GROUP_INPUTS };

		app->detail_group = next[app->detail_group];
	} else if (request == REQUEST_OPEN && detail_row(app) != NULL) {
		ops_open(app, detail_row(app), app->detail_group);
	} else if (request >= REQUEST_DOWN && request <= REQUEST_LAST) {
		list_move(list, request);
		list->moved = true;
		if (ops_selected(app) != NULL)
			list->id = ops_selected(app)->id;
	} else {
		return false;
	}
	app->stale = true;
	return true;
}

const struct view detail_view = { "Detail", detail_build, detail_draw, detail_act, NULL,
	{ REQUEST_BACK, REQUEST_DOWN, REQUEST_GROUP, REQUEST_WINDOW, REQUEST_PAUSE,
	    REQUEST_LABEL } };
