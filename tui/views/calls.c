/* The Calls view: one run's spans along time, and as a list. */
#include <sys/param.h>

#include <math.h>

#include "tui/dashboard/app.h"
#include "tui/draw/header_lines.h"

#define CALLS_MAX 100000

static struct grid
calls_grid(const struct app *app)
{
	return grid_of_calls(&app->model.calls);
}

static void
calls_build_model(struct app *app)
{
	struct list *list = &app->lists[VIEW_CALLS];
	struct grid grid;

	app_build_summary(app);
	calls_build(&app->model.calls, app->profile, &app->query, true, CALLS_MAX);
	grid = calls_grid(app);
	if (list->sort != NULL)
		grid_sort(&grid, list->sort, list->invert);
	list->count = grid.nrows;
}

/* A band is one thread on one device, and has a row for each level of nesting. */
struct band {
	const struct call *first;
	int y, depth;
};

struct timeline {
	struct band bands[16];
	size_t nbands;
	int x, width;
};

static struct band *
band_of(struct timeline *t, const struct call *call)
{
	for (struct band *b = t->bands; b < t->bands + t->nbands; b++)
		if (b->first->source == call->source && b->first->key.thread == call->key.thread &&
		    b->first->key.device == call->key.device)
			return b;
	if (t->nbands == COUNT(t->bands))
		return NULL;
	t->bands[t->nbands] = (struct band){ call, 0, 0 };
	return &t->bands[t->nbands++];
}

/* A wide span is a bar with its name in it.  Narrow ones only show their phase. */
static void
draw_span(struct canvas *canvas, const struct timeline *t, int y, const struct calls *calls,
    const struct call *call, bool selected)
{
	double scale = t->width / (double)MAX(calls->duration_ns, 1);
	int from = MIN((int)((double)call->offset_ns * scale), t->width - 1);
	int width =
	    (int)fmin(t->width, ((double)call->offset_ns + (double)call->duration_ns) * scale) -
	    from;
	enum role role = selected ? ROLE_CURSOR : ROLE_FORWARD + call->key.phase;
	const char *name = call->key.name != NULL ? call->key.name : "", *tail = strrchr(name, ':');
	struct pen pen = { canvas, y, t->x + from };

	if (tail != NULL && tail[1] != '\0' && text_width(name) > width - 2)
		name = tail + 1 + (tail[1] == ' ');
	if (width < 2 && !selected && pen.x < canvas->width &&
	    canvas->cells[y * canvas->width + pen.x].code != ' ')
		return;
	if (width < 6) {
		pen_repeat(
		    &pen, role, selected ? " " : phase_glyphs[call->key.phase], MAX(width, 1));
		return;
	}
	pen_text(&pen, role, "[");
	pen_field(&pen, role, name, width - 2, 0);
	pen_text(&pen, role, "]");
}

static void
draw_timeline(struct area *area, const struct calls *calls, size_t cursor, int rows)
{
	struct timeline t = { .nbands = 0 };
	int end = area->y + rows;

	EACH(call, calls->list) {
		struct band *band = band_of(&t, call);

		if (band != NULL)
			band->depth = MAX(band->depth, (int)MIN(call->depth + 1, (uint64_t)rows));
	}
	t.x = t.nbands > 1 ? MIN(13, area->canvas->width / 4) : 1;
	t.width = MAX(area->canvas->width - t.x - 1, 1);
	for (struct band *b = t.bands; b < t.bands + t.nbands; b++) {
		b->y = area->y;
		b->depth = MIN(MIN(b->depth, MAX(1, rows / (int)t.nbands)), end - area->y);
		area->y += b->depth;
		if (t.nbands > 1 && b->depth > 0 && b->first->key.thread != NULL)
			pen_field(&(struct pen){ area->canvas, b->y, 1 }, ROLE_QUIET,
			    b->first->key.thread, t.x - 2, 0);
	}
	/* The selected span is drawn once more at the end, to be on top. */
	for (size_t i = 0; i <= calls->list.n; i++) {
		const struct call *call =
		    &calls->list.at[i < calls->list.n ? i : MIN(cursor, i - 1)];
		const struct band *b = band_of(&t, call);

		if (b != NULL && b->depth > 0 &&
		    (call->depth < (uint64_t)b->depth || i == calls->list.n))
			draw_span(area->canvas, &t,
			    b->y + (int)MIN(call->depth, (uint64_t)b->depth - 1), calls, call,
			    i == calls->list.n);
	}
}

static void
calls_draw(struct app *app, struct area area)
{
	const struct calls *calls = &app->model.calls;
	char title[160];

	if (draw_if_empty(app, area))
		return;
	draw_summary(app, &area, false);
	if (calls->list.n == 0) {
		draw_notice(area, "No spans to show.",
		    app->query.filter != NULL || app->query.nscopes > 0 ?
			"None matches. Press Esc to go back." :
			"Single spans come from a process on this host, or a trace. Snapshots and other hosts give only their statistics.");
		return;
	}
	if (calls->run.source != NULL)
		snprintf(title, sizeof(title), "run #%ju: %zu spans in %s",
		    (uintmax_t)calls->run.run.index, calls->list.n,
		    figure_time((double)calls->duration_ns, 4).text);
	else
		snprintf(title, sizeof(title), "no whole run to show: the last %zu spans, in %s",
		    calls->list.n, figure_time((double)calls->duration_ns, 4).text);
	if (area.end - area.y >= 8) {
		draw_timeline(&area, calls, app->lists[VIEW_CALLS].cursor, (area.end - area.y) / 3);
		area_rule(&area, title);
	}
	list_draw(&app->lists[VIEW_CALLS], area, calls_grid(app), NULL);
}

const struct view calls_view = { "Calls", calls_build_model, calls_draw, NULL, calls_grid,
	{ REQUEST_PAUSE, REQUEST_SEARCH, REQUEST_FILTER, REQUEST_SORT_NEXT, REQUEST_LABEL,
	    REQUEST_EXPORT } };
