/* The Log view: optop's notes, and the end of the program's output. */
#include <sys/param.h>
#include <sys/stat.h>

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/hash.h"
#include "tui/dashboard/app.h"
#include "tui/draw/header_lines.h"

#define TAIL_BYTES (256 << 10)
#define LINE_BYTES 4096 /* Enough for the other views, which show one line. */

/* The end of an escape sequence: colours, cursor moves and titles mean nothing here. */
static const char *
skip_escape(const char *p, const char *end)
{
	char kind = ++p < end ? *p++ : 0;

	while (kind == '[' && p < end && *p != '\n' && (*p++ < '@' || p[-1] > '~'))
		continue;
	while (kind == ']' && p < end && *p != '\n' && *p != '\033' && *p++ != '\a')
		continue;
	return p;
}

/*
 * Splits the text where it is.  What follows a carriage return replaces its line, as in a progress
 * bar.
 */
static void
split_lines(struct log *log, size_t size)
{
	const char *p = log->text, *end = p + size;
	char *line = log->text, *out = line;
	bool returned = false;

	for (log->lines.n = 0; p < end;)
		if (*p == '\033') {
			p = skip_escape(p, end);
		} else if (*p == '\n') {
			p++;
			*out++ = '\0';
			*PUSH(log->lines) = line;
			line = out;
			returned = false;
		} else if (*p == '\r') {
			p++;
			returned = true;
		} else {
			out = returned ? line : out;
			returned = false;
			*out++ = (char)(*p == '\t' || *p == '\0' ? ' ' : *p);
			p++;
		}
	*out = '\0';
	if (out > line)
		*PUSH(log->lines) = line;
}

/* A log that has been cut may be of the same size as before. */
static uint64_t
stamp_of(const struct stat *status)
{
	return hash_mix((uint64_t)status->st_size, (uint64_t)status->st_mtim.tv_nsec);
}

void
log_read(struct app *app)
{
	struct log *log = &app->log;
	bool whole = app->view == VIEW_LOG;
	off_t most = whole ? TAIL_BYTES : LINE_BYTES;
	struct stat status;
	ssize_t size;
	int fd;

	/* While the user reads back, the text holds still. */
	if (app->watch.status.log == NULL ||
	    (log->whole >= whole && (app->paused || (whole && app->lists[VIEW_LOG].moved))) ||
	    stat(app->watch.status.log, &status) == -1 ||
	    (stamp_of(&status) == log->stamp && log->whole >= whole) ||
	    (fd = open(app->watch.status.log, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) == -1)
		return;
	log->text = xrealloc(log->text, (size_t)most + 1, 1);
	size = pread(fd, log->text, (size_t)most, MAX(status.st_size - most, 0));
	close(fd);
	split_lines(log, (size_t)MAX(size, 0));
	if (status.st_size > most && log->lines.n > 1)
		memmove(log->lines.at, log->lines.at + 1, --log->lines.n * sizeof(*log->lines.at));
	log->stamp = stamp_of(&status);
	log->whole = whole;
}

static const struct column line_column = { "line", "", UNIT_TEXT, 1, 0, EVERYWHERE, column_text,
	0 };

static struct grid
log_grid(const struct app *app)
{
	return (struct grid){ &line_column, 1, app->log.lines.at, app->log.lines.n, sizeof(char *),
		.table = NULL };
}

static void
log_build(struct app *app)
{
	app_build_summary(app);
	app->lists[VIEW_LOG].count = app->log.lines.n;
}

static void
draw_notes(const struct app *app, struct area *area)
{
	struct pen pen = { area->canvas, area->y, 1 };
	int end = app->watch.status.log != NULL ? (area->y + area->end) / 2 : area->end - 2;
	char caveats[1024];

	header_caveats(
	    caveats, sizeof(caveats), app->profile, &app->model.table, app->watch.status.trouble);
	pen_wrap(&pen, ROLE_WARNING, caveats, end);
	EACH(note, app->profile->notes)
		pen_wrap(&pen, ROLE_WARNING, *note, end);
	area->y = pen.y;
}

static void
log_draw(struct app *app, struct area area)
{
	struct list *list = &app->lists[VIEW_LOG];
	const struct log *log = &app->log;

	draw_notes(app, &area);
	area_rule(&area, app->watch.status.log);
	if (log->lines.n == 0) {
		draw_notice(area,
		    app->watch.status.log != NULL ? "The program has printed nothing yet." :
						    "No output to show.",
		    app->watch.status.log != NULL ?
			"" :
			"This view follows a command that optop started, or a process whose output goes to a file, on this host.");
		return;
	}
	if (!list->moved)
		list->cursor = log->lines.n - 1;
	list_scroll(list, log->lines.n, area.end - area.y);
	list->first_y = area.y;
	for (size_t i = list->top; i < log->lines.n && area.y < area.end; i++) {
		struct pen pen = area_pen(&area);
		const char *line = log->lines.at[i];

		if (list->moved && i == list->cursor)
			pen_text(&(struct pen){ pen.canvas, pen.y, 0 }, ROLE_CURSOR, ">");
		if (list->shift > 0)
			pen_field(&pen, ROLE_TEXT, line, pen_room(&pen), list->shift);
		else
			pen_rest(&pen, ROLE_TEXT, line);
	}
}

/* At the last line, the view follows the file. */
static bool
log_act(struct app *app, enum request request)
{
	struct list *list = &app->lists[VIEW_LOG];

	if (request == REQUEST_SELECT)
		list->moved = list->cursor + 1 < list->count;
	return request == REQUEST_SELECT;
}

const struct view log_view = { "Log", log_build, log_draw, log_act, log_grid,
	{ REQUEST_SEARCH, REQUEST_LAST, REQUEST_PAUSE } };
