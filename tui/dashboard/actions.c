/* What keys do, where the view in front has no meaning of its own for them. */
#include <stdlib.h>

#include "core/profile/merge.h"
#include "tui/dashboard/app.h"

static struct list *
list_of(struct app *app)
{
	return &app->lists[app->view];
}

static bool
view_takes(struct app *app, enum request request)
{
	return views[app->view]->act != NULL && views[app->view]->act(app, request);
}

/* The cursor has moved: remember which row it is on. */
static void
select_row(struct app *app)
{
	struct list *list = list_of(app);
	const struct op_table *t = &app->model.table;

	if (!view_takes(app, REQUEST_SELECT) && list->cursor < t->rows.n)
		list->id = t->rows.at[list->cursor].id;
}

static void
move(struct app *app, enum request request)
{
	list_move(list_of(app), request);
	if (request != REQUEST_LEFT && request != REQUEST_RIGHT)
		select_row(app);
}

/* For a change of what the rows are: their old places mean nothing. */
static void
rebuild(struct app *app)
{
	map_free(&app->ranks);
	app->stale = true;
}

static void
go_back(struct app *app, enum request request)
{
	(void)request;
	if (app->watch.status.progress >= 0)
		watch_stop(&app->watch);
	else if (app->filter[0] != '\0')
		app->filter[0] = '\0';
	else if (app->query.process != 0)
		ops_pick_process(app);
	else
		app_show(app, VIEW_OPS);
	rebuild(app);
}

static void
switch_view(struct app *app, enum request request)
{
	enum view_id tab = app->view < TABS ? app->view : VIEW_OPS;

	/* A benchmark has every other view. */
	do
		tab = (tab + (request == REQUEST_NEXT_VIEW ? 1 : TABS - 1)) % TABS;
	while (profile_is_bench(app->profile) && (tab == VIEW_RUNS || tab == VIEW_DIFF));
	app_show(app, tab);
}

static bool
row_matches(const struct grid *grid, size_t row, const char *text)
{
	for (const struct column *c = grid->columns; c < grid->columns + grid->ncolumns; c++) {
		const char *cell = c->unit == UNIT_TEXT && c->where & ON_SCREEN ?
		    grid_value(grid, c, row).text :
		    NULL;

		if (cell != NULL && strcasestr(cell, text) != NULL)
			return true;
	}
	return false;
}

/* REQUEST_SEARCH starts at the cursor's own row, since the text is still being typed. */
static void
find(struct app *app, enum request request)
{
	struct list *list = list_of(app);
	struct grid grid;

	if (views[app->view]->grid == NULL || app->search[0] == '\0')
		return;
	grid = views[app->view]->grid(app);
	for (size_t i = request != REQUEST_SEARCH; grid.nrows > 0 && i <= grid.nrows; i++) {
		size_t row =
		    (list->cursor + (request == REQUEST_PREVIOUS_MATCH ? grid.nrows - i : i)) %
		    grid.nrows;

		if (row_matches(&grid, row, app->search)) {
			list->cursor = row;
			list->moved = true;
			select_row(app);
			return;
		}
	}
	app_say(app, "No row matches \"%s\".", app->search);
}

static void
start_prompt(struct app *app, enum request request)
{
	if (app->view == VIEW_DETAIL || app->view == VIEW_HELP ||
	    (request == REQUEST_FILTER && app->view == VIEW_LOG))
		app_show(app, VIEW_OPS);
	if (request == REQUEST_SEARCH)
		app->search[0] = '\0';
	app->prompt = request == REQUEST_SEARCH ? PROMPT_SEARCH : PROMPT_FILTER;
}

static void
sort_by(struct app *app, const struct column *column, bool invert)
{
	if (column == NULL || column->unit >= UNIT_BAR || app->view == VIEW_RUNS ||
	    app->view == VIEW_PICKER)
		return;
	list_of(app)->sort = column;
	list_of(app)->invert = invert;
	rebuild(app);
}

/* Steps through the columns that are on the screen. */
static void
step_sort(struct app *app, enum request request)
{
	const struct grid_layout *layout = &list_of(app)->layout;
	size_t n = layout->nplaces, at = 0;

	for (size_t i = 0; i < n; i++)
		at = layout->places[i].column == list_of(app)->sort ? i : at;
	for (size_t i = 1; i <= n; i++) {
		const struct column *column =
		    layout->places[(at + (request == REQUEST_SORT_NEXT ? i : n - i)) % n].column;

		if (column->unit < UNIT_BAR) {
			sort_by(app, column, false);
			return;
		}
	}
}

static void
invert(struct app *app, enum request request)
{
	(void)request;
	list_of(app)->invert ^= true;
	rebuild(app);
}

static void
next_window(struct app *app, enum request request)
{
	bool has_runs = false;

	(void)request;
	EACH(s, app->profile->sources)
		has_runs |= (*s)->series.n > 0;
	app->query.window =
	    (app->query.window + 1) % (has_runs ? WINDOW_SLOWEST + 1 : WINDOW_ALL + 1);
	rebuild(app);
}

/* The least of the names after `current`, in alphabetical order; NULL after the last. */
static const char *
name_after(const struct profile *p, const char *current, bool device)
{
	const char *next = NULL;

	EACH(s, p->sources)
		for (size_t i = 0; i < (*s)->variants.n + (device ? 0 : (*s)->series.n); i++) {
			const char *name = i >= (*s)->variants.n ?
			    (*s)->series.at[i - (*s)->variants.n].label :
			    device ? (*s)->variants.at[i].key.device :
				     (*s)->variants.at[i].key.label;

			name = name != NULL ? name : NO_RUN_LABEL;
			if (text_order(name, current) > 0 &&
			    (next == NULL || text_order(name, next) < 0))
				next = name;
		}
	return next;
}

/* After the last label come all labels together. */
static void
next_label(struct app *app, enum request request)
{
	(void)request;
	app->query.label = name_after(app->profile, app->query.label, false);
	app->label_chosen = true;
	rebuild(app);
}

static void
next_device(struct app *app, enum request request)
{
	const char *next = name_after(app->profile, app->query.device, true);

	(void)request;
	if (next == NULL && text_is(next = name_after(app->profile, NULL, true), app->query.device))
		app_say(app, "There is only one device.");
	if ((app->device_chosen = next != NULL))
		app->query.device = next;
	rebuild(app);
}

static void
pick_process(struct app *app, enum request request)
{
	(void)request;
	ops_pick_process(app);
}

static void
pause_or_resume(struct app *app, enum request request)
{
	(void)request;
	app->resample = !(app->paused ^= true);
}

static void
restart(struct app *app, enum request request)
{
	(void)request;
	if (!app->watch.status.live || app->watch.status.ended) {
		app_say(app, "Nothing is running, so there is nothing to count from now.");
		return;
	}
	window_restart(app->profile);
	app->watch.version++;
	app_say(app, "Counting from now. The best run and snapshots still cover the whole job.");
	rebuild(app);
}

static void
save(struct app *app, enum request request)
{
	(request == REQUEST_SNAPSHOT ? app_save_snapshot : app_export)(app);
}

static void
set_baseline(struct app *app, enum request request)
{
	struct profile *baseline = xcalloc(1, sizeof(*baseline));

	(void)request;
	merge_profile(baseline, app->profile, window_range(app->profile, app->query.window).from);
	app_set_baseline(app, baseline);
	app_say(app, "This window is now the baseline. Press 4 to see what changes.");
}

static void
help(struct app *app, enum request request)
{
	(void)request;
	app->behind_help = app->view;
	app_show(app, VIEW_HELP);
}

static void
wish(struct app *app, enum request request)
{
	if (request == REQUEST_QUIT && app->watch.status.child != 0 && !app->watch.stopped &&
	    app->options->target.launch.output == OUTPUT_TO_LOG)
		app->prompt = PROMPT_QUIT;
	else
		app->wish = request;
}

/* clang-format off */
static void (*const actions[REQUESTS])(struct app *, enum request) = {
	[REQUEST_DOWN] = move,              [REQUEST_UP] = move,
	[REQUEST_PAGE_DOWN] = move,         [REQUEST_PAGE_UP] = move,
	[REQUEST_FIRST] = move,             [REQUEST_LAST] = move,
	[REQUEST_RIGHT] = move,             [REQUEST_LEFT] = move,
	[REQUEST_NEXT_VIEW] = switch_view,  [REQUEST_PREVIOUS_VIEW] = switch_view,
	[REQUEST_SEARCH] = start_prompt,    [REQUEST_FILTER] = start_prompt,
	[REQUEST_NEXT_MATCH] = find,        [REQUEST_PREVIOUS_MATCH] = find,
	[REQUEST_SORT_NEXT] = step_sort,    [REQUEST_SORT_PREVIOUS] = step_sort,
	[REQUEST_BACK] = go_back,           [REQUEST_INVERT] = invert,
	[REQUEST_WINDOW] = next_window,     [REQUEST_LABEL] = next_label,
	[REQUEST_DEVICE] = next_device,     [REQUEST_PROCESS] = pick_process,
	[REQUEST_PAUSE] = pause_or_resume,  [REQUEST_RESTART] = restart,
	[REQUEST_SNAPSHOT] = save,          [REQUEST_EXPORT] = save,
	[REQUEST_BASELINE] = set_baseline,  [REQUEST_HELP] = help,
	[REQUEST_THEME] = wish,             [REQUEST_REDRAW] = wish,
	[REQUEST_SUSPEND] = wish,           [REQUEST_QUIT] = wish,
};
/* clang-format on */

static void
answer_quit(struct app *app, uint32_t key)
{
	if (key == 's' || key == 'S')
		watch_stop(&app->watch);
	/* Quitting twice does what harms nothing. */
	if (key == 's' || key == 'S' || key == 'l' || key == 'L' ||
	    keys_request(key) == REQUEST_QUIT)
		app->wish = REQUEST_QUIT;
	if (app->wish == REQUEST_QUIT || key == K_ESCAPE)
		app->prompt = PROMPT_NONE;
}

static void
edit(struct app *app, uint32_t key)
{
	bool search = app->prompt == PROMPT_SEARCH;
	char *text = search ? app->search : app->filter;
	size_t size = strlen(text), room = search ? sizeof(app->search) : sizeof(app->filter);

	if (key == K_ENTER || key == K_ESCAPE || key == K_CONTROL('C'))
		app->prompt = PROMPT_NONE;
	if (key == K_ESCAPE || key == K_CONTROL('C') || key == K_CONTROL('U'))
		size = 0;
	else if (key == K_BACKSPACE)
		while (size > 0 && (text[--size] & 0xc0) == 0x80)
			continue;
	else if (key >= ' ' && key < K_UP && size + 5 < room)
		size += utf8_encode(text + size, key);
	text[size] = '\0';
	if (search)
		find(app,
		    key == K_DOWN || key == K_F(3) ? REQUEST_NEXT_MATCH :
			key == K_UP		   ? REQUEST_PREVIOUS_MATCH :
						     REQUEST_SEARCH);
	else
		rebuild(app);
}

static void
click(struct app *app, struct key_press press)
{
	struct list *list = list_of(app);
	size_t row = list->top + (size_t)(press.y - list->first_y);

	if (views[app->view]->grid == NULL)
		return;
	if (press.y == list->first_y - 1) {
		const struct column *column = grid_layout_column_at(&list->layout, press.x - 1);

		sort_by(app, column, column == list->sort && !list->invert);
	} else if (press.y >= list->first_y && press.y < list->first_y + list->page &&
	    row < list->count) {
		list->cursor = row;
		list->moved = true;
		select_row(app);
	}
}

void
app_press(struct app *app, struct key_press press)
{
	enum request request = keys_request(press.key);

	app_refresh(app);
	app->key_ns = app->now_ns;
	app->message_until_ns = 0;
	if (app->prompt == PROMPT_QUIT)
		answer_quit(app, press.key);
	else if (app->prompt != PROMPT_NONE)
		edit(app, press.key);
	else if (press.key == K_CLICK)
		click(app, press);
	else if (request == REQUEST_NONE || view_takes(app, request))
		return;
	else if (request == REQUEST_VIEW)
		app_show(app, press.key - '1');
	else if (actions[request] != NULL)
		actions[request](app, request);
}
