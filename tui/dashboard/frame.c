/* What is around every view: the tabs, the summary, the empty states and the bottom lines. */
#include <sys/param.h>

#include <math.h>

#include "core/analysis/cost.h"
#include "tui/dashboard/app.h"
#include "tui/draw/header_lines.h"

#define IDLE_NS (5 * SECOND_NS)

static bool
has_fresh_source(const struct profile *p)
{
	EACH(s, p->sources)
		if ((*s)->live && !(*s)->stale)
			return true;
	return false;
}

static bool
has_other_label(const struct profile *p, const char *label)
{
	EACH(s, p->sources)
		EACH(series, (*s)->series)
			if (label != NULL && !text_is(series->label, label))
				return true;
	return false;
}

static struct figure
state_words(const struct app *app, enum role *role)
{
	const struct status *status = &app->watch.status;
	uint64_t idle_ns = less(app->profile->marks.now_ns, app->active_ns);
	struct figure f = { "" };

	*role = ROLE_WARNING;
	if (app->paused)
		return (struct figure){ "PAUSED" };
	if (app->watch.stopped && status->child != 0)
		return (struct figure){ "STOPPING" };
	if (status->to_do > 0)
		append(f.text, sizeof(f.text),
		    status->done == status->to_do ? "DONE" :
			status->child != 0	  ? "TIMING" :
						    "CUT SHORT");
	else if (status->exit_status != -1)
		append(f.text, sizeof(f.text), "EXITED %d", status->exit_status);
	else if (status->progress >= 0)
		append(f.text, sizeof(f.text), "LOADING %.0f%%", 100 * status->progress);
	else if (status->ended)
		append(f.text, sizeof(f.text), status->live ? "ENDED" : "FILE");
	else if (app->watch.status.trouble != NULL)
		append(
		    f.text, sizeof(f.text), has_fresh_source(app->profile) ? "PARTIAL" : "STALE");
	else if (!profile_has_ops(app->profile))
		append(f.text, sizeof(f.text), "WAITING");
	else if (idle_ns >= IDLE_NS)
		append(f.text, sizeof(f.text), "IDLE %jus", (uintmax_t)(idle_ns / SECOND_NS));
	else
		append(f.text, sizeof(f.text), "LIVE");
	if (text_is(f.text, "LIVE") || text_is(f.text, "FILE") || status->exit_status == 0)
		*role = ROLE_FASTER;
	return f;
}

static void
draw_tabs(const struct app *app, struct pen pen)
{
	enum view_id current =
	    app->view == VIEW_DETAIL || app->view == VIEW_BENCH ? VIEW_OPS : app->view;
	enum role role;
	struct figure state = state_words(app, &role);
	int right = pen.canvas->width - (int)strlen(state.text) - 1, width;
	char source[256];

	pen_text(&pen, ROLE_TITLE, "optop ");
	for (enum view_id id = 0; id < TABS && app->view != VIEW_PICKER; id++)
		if (id == current)
			pen_format(&pen, ROLE_TAB, "[%d %s]", id + 1, views[id]->name);
		else if (pen.canvas->width >= 64)
			pen_format(&pen, ROLE_TEXT, " %d %s ", id + 1, views[id]->name);
	if (right <= pen.x || app->view == VIEW_PICKER)
		return;
	header_sources(source, sizeof(source), app->profile, app->query.process);
	width = MIN(text_width(source), right - pen.x - 3);
	pen.x = right - 2 - width;
	pen_field(&pen, ROLE_HEADING, source, width, 0);
	pen.x = right;
	pen_text(&pen, role, state.text);
}

static void
draw_notes(const struct app *app, struct area *area)
{
	const struct profile *p = app->profile;
	char text[2048];
	struct pen pen;

	header_caveats(text, sizeof(text), p, &app->model.table, app->watch.status.trouble);
	if (p->notes.n > 0)
		append(text, sizeof(text), "%s%s", *text != '\0' ? "; " : "",
		    p->notes.at[p->notes.n - 1]);
	if (*text == '\0')
		return;
	pen = area_pen(area);
	pen_field(&pen, ROLE_LABEL, "NOTE", 6, 0);
	if (p->notes.n > 1 || text_width(text) > pen_room(&pen)) {
		static const char more[] = "… (key 5)";

		pen_rest(&pen, ROLE_WARNING, text);
		pen.x = MIN(pen.x, pen.canvas->width - text_width(more));
		pen_text(&pen, ROLE_QUIET, more);
	} else {
		pen_text(&pen, ROLE_WARNING, text);
	}
}

/* The rule under the summary says how the table is narrowed. */
static void
draw_path(const struct app *app, struct area *area)
{
	const struct query *q = &app->query;
	struct pen pen = { area->canvas, area->y,
		area->canvas->width - (int)strlen(" optop's cost <0.1% -") };
	double cost = cost_percent(app->profile, &app->model.table);
	char path[1024] = "";

	if (app->model.table.devices.n > 1 || !text_is(q->device, HOST_DEVICE))
		append(path, sizeof(path), "on %s%s  ", q->device,
		    app->model.table.devices.n > 1 ? " (d: other device)" : "");
	for (size_t i = 0; i < q->nscopes; i++)
		if (i + 1 == q->nscopes || !q->scopes[i].branch ||
		    q->scopes[i + 1].group != GROUP_NODE)
			append(path, sizeof(path), "%s %.200s ▸ ", group_names[q->scopes[i].group],
			    q->scopes[i].name);
	if (q->process != 0)
		append(path, sizeof(path), "one process  ");
	if (q->filter != NULL)
		append(path, sizeof(path), "filter: %s  ", q->filter);
	if (q->nscopes > 0 || q->process != 0 || q->filter != NULL)
		append(path, sizeof(path), "(Esc: back)");
	if (*path == '\0' && has_other_label(app->profile, q->label))
		append(path, sizeof(path), "L: other labels");
	area_rule(area, *path != '\0' ? path : NULL);
	if (!isnan(cost) && pen.x > text_width(path) + 3)
		pen_format(&pen, ROLE_QUIET, " optop's cost %s ", header_cost(cost).text);
}

void
draw_summary(struct app *app, struct area *area, bool whole)
{
	const struct model *m = &app->model;
	int room = area->end - area->y;

	if (room >= 5)
		header_run(area_pen(area), app->profile, &m->table, &m->history);
	if (whole && room >= 8 && m->table.runs.label != NULL)
		header_why(area_pen(area), &app->why, &m->table);
	if (whole && room >= 9 && app->late.name != NULL)
		header_straggler(area_pen(area), &app->late);
	if (whole && room >= 10 && m->table.devices.n > 0)
		header_time(area_pen(area), &m->table);
	if (room >= 7)
		draw_notes(app, area);
	if (room >= 5)
		draw_path(app, area);
}

void
draw_notice(struct area area, const char *title, const char *advice)
{
	struct pen pen = { area.canvas, area.y + (area.end - area.y > 6), 2 };

	pen_wrap(&pen, ROLE_HEADING, title, area.end);
	pen.y++;
	pen_wrap(&pen, ROLE_TEXT, advice, area.end);
}

bool
draw_if_empty(struct app *app, struct area area)
{
	const struct status *status = &app->watch.status;
	const struct profile *p = app->profile;
	char title[128] = "Waiting for the first op.", advice[2048] = "";

	if (profile_has_ops(p))
		return false;
	EACH(note, p->notes)
		append(advice, sizeof(advice), "%s. ", *note);
	if (app->watch.status.trouble != NULL)
		append(advice, sizeof(advice), "%s. ", app->watch.status.trouble);
	if (status->waiting) {
		snprintf(
		    title, sizeof(title), "Connecting to %s.", app->options->target.remote.hosts);
	} else if (status->exit_status != -1) {
		snprintf(title, sizeof(title),
		    "The command exited with status %d, and recorded nothing.",
		    status->exit_status);
		if (status->log != NULL)
			append(advice, sizeof(advice), "Its output is in the Log view: press 5.");
	} else if (status->progress >= 0) {
		snprintf(title, sizeof(title), "Loading: %.0f%%", 100 * status->progress);
		append(advice, sizeof(advice), "Esc stops, and shows what has been read so far.");
	} else if (status->ended) {
		snprintf(title, sizeof(title), "No ops were recorded.");
	} else if (app->options->target.files.n > 0 && app->options->target.remote.hosts == NULL) {
		append(advice, sizeof(advice),
		    "Reading from a pipe. Lines with timings are shown as they come; a trace, when it ends.");
	} else if (status->child != 0) {
		append(advice, sizeof(advice),
		    "The command is running. Ops appear once it has loaded its engine and begun "
		    "to compute. If they never do, it may use an engine that optop does not know, a static build, "
		    "python -I, or a container. Its output is in the Log view: press 5.");
	}
	draw_notice(area, title, advice);
	return true;
}

/* Help and Quit always fit; the view's own keys take what room is left between them. */
static void
draw_keys(const struct app *app, struct pen pen)
{
	const struct view *view = views[app->view];
	enum request requests[COUNT(view->bar) + 2] = { REQUEST_HELP };
	size_t n = 1;

	for (size_t i = 0; i < COUNT(view->bar) && view->bar[i] != REQUEST_NONE; i++)
		requests[n++] = view->bar[i];
	requests[n++] = REQUEST_QUIT;
	for (size_t i = app->view >= VIEW_HELP; i < n; i++) {
		const struct binding *b = &bindings[requests[i]];
		int size = (int)strcspn(b->names, " ");

		if (i > 0 && i + 1 < n &&
		    pen_room(&pen) < size + (int)(strlen(b->word) + strlen("   q Quit")))
			continue;
		pen_format(&pen, ROLE_KEY, "%.*s", size, b->names);
		pen_format(&pen, ROLE_TEXT, " %s  ",
		    requests[i] == REQUEST_PAUSE && app->paused ? "Resume" : b->word);
	}
}

static void
draw_prompt(const struct app *app, struct pen pen)
{
	const char *text = app->prompt == PROMPT_SEARCH ? app->search : app->filter;

	if (app->prompt == PROMPT_QUIT) {
		pen_text(&pen, ROLE_WARNING, "The job is still running.  ");
		for (const char *const *p = (const char *const[]){ "s", "Stop it", "l",
			 "Leave it running", "Esc", "Cancel", NULL };
		     *p != NULL; p += 2) {
			pen_text(&pen, ROLE_KEY, p[0]);
			pen_format(&pen, ROLE_TEXT, " %s  ", p[1]);
		}
		return;
	}
	pen_text(&pen, ROLE_KEY, app->prompt == PROMPT_SEARCH ? "Search: " : "Filter: ");
	pen_field(&pen, ROLE_TEXT, text, MIN(text_width(text), pen_room(&pen) - 2), TEXT_MAX);
	pen_text(&pen, ROLE_CURSOR, " ");
	pen_text(&pen, ROLE_QUIET, "   Enter keeps it, Esc clears it");
}

/* Takes rows from the bottom of the area: a message, or else the log's last line. */
static void
draw_news(const struct app *app, struct area *area)
{
	struct pen pen = { area->canvas, 0, 1 };
	const struct log *log = &app->log;

	if (app->now_ns < app->message_until_ns && area->end - area->y >= 2) {
		int end = area->end;

		pen.y = area->end -= MIN(1 + text_width(app->message) / MAX(pen_room(&pen) - 10, 1),
		    (end - area->y) / 2);
		pen_wrap(&pen, ROLE_WARNING, app->message, end);
	} else if (log->lines.n > 0 && app->view != VIEW_LOG && app->view != VIEW_HELP &&
	    area->end - area->y >= 12) {
		pen.y = --area->end;
		pen_text(&pen, ROLE_QUIET, "log: ");
		pen_rest(&pen, ROLE_QUIET, log->lines.at[log->lines.n - 1]);
	}
}

void
app_draw(struct app *app, struct canvas *canvas)
{
	struct area area = { canvas, 0, canvas->height };

	app_refresh(app);
	if (app->prompt != PROMPT_NONE)
		draw_prompt(app, (struct pen){ canvas, --area.end, 1 });
	else if (canvas->height >= 6)
		draw_keys(app, (struct pen){ canvas, --area.end, 1 });
	if (canvas->height >= 4)
		draw_tabs(app, area_pen(&area));
	draw_news(app, &area);
	views[app->view]->draw(app, area);
}
