/*
 * The dashboard's state.  Keys change it (actions.c), the model follows it (model.c), and views
 * draw it on a canvas.  None of that touches the terminal.
 */
#ifndef APP_H
#define APP_H

#include "collectors/live/census.h"
#include "core/analysis/calls.h"
#include "core/grid/bench_columns.h"
#include "core/analysis/row_changes.h"
#include "core/analysis/straggler.h"
#include "tui/dashboard/keys.h"
#include "tui/common/options.h"
#include "tui/common/watch.h"
#include "tui/common/settings.h"
#include "tui/draw/grid_layout.h"

#define HISTORY_SHOWN 400

enum view_id {
	VIEW_OPS,
	VIEW_RUNS,
	VIEW_CALLS,
	VIEW_DIFF,
	VIEW_LOG,
	TABS,
	VIEW_DETAIL = TABS,
	VIEW_BENCH,
	VIEW_HELP,
	VIEW_PICKER,
	VIEWS
};

/* A place in a view's rows, and their order. */
struct list {
	size_t cursor, top, count;
	uint64_t id; /* Of the row that the cursor follows, once the user has moved it. */
	bool moved;
	int shift;
	const struct column *sort; /* NULL for the view's own order. */
	bool invert;

	/* As last drawn. */
	int first_y, page;
	struct grid_layout layout;
};

/* One op in the best, last and slowest run. */
struct triple {
	const char *name;
	double ns[KEPT_RUNS];
};

struct log {
	VEC(char *) lines;
	char *text;	/* What they point into. */
	uint64_t stamp; /* Of the file, when it was read. */
	bool whole;	/* More than the last line was read. */
};

/* What the views show, worked out from the profile. */
struct model {
	struct op_table table;
	struct op_table parts; /* Of the op in detail, or what the table was compared with. */
	struct history history;
	struct labels labels;
	VEC(struct triple) triples;
	struct calls calls;
	struct bench_cases cases;
};

enum prompt { PROMPT_NONE, PROMPT_SEARCH, PROMPT_FILTER, PROMPT_QUIT };

struct app {
	struct options *options;
	struct settings settings;
	struct theme theme;
	struct watch watch;
	struct profile *profile, *baseline; /* The baseline may be NULL. */

	enum view_id view, behind_help;
	struct list lists[VIEWS];
	struct query query;
	struct opened { /* What to go back to from each scope. */
		enum group group;
		uint64_t id;
	} opened[SCOPES_MAX];
	enum group detail_group;
	enum kept run_shown; /* In the Runs view. */
	bool label_chosen, device_chosen, paused;

	enum prompt prompt;
	char search[128], filter[256];
	char message[1024];
	uint64_t message_until_ns;

	struct model model;
	bool stale; /* The model must be built again before it is used. */
	struct why why;
	struct straggler late;
	uint64_t why_key,
	    settled_key;  /* Hashes of all that the WHY line, and the query, last went by. */
	uint64_t sampled; /* The version of the profile that was last looked through. */
	struct map ranks; /* From a row's id to where it last was, plus one. */
	struct log log;
	struct census census;
	uint64_t now_ns, key_ns;
	uint64_t active_ns, activity; /* When the count of spans and runs last changed. */

	/* For the main loop. */
	enum request wish; /* REQUEST_THEME, _REDRAW, _SUSPEND or _QUIT. */
	bool resample, picked;
};

/* The rows of a canvas that a view may use. */
struct area {
	struct canvas *canvas;
	int y, end;
};

struct view {
	const char *name;
	void (*build)(struct app *); /* Its part of the model. */
	void (*draw)(struct app *, struct area);
	bool (*act)(struct app *, enum request); /* Whether it took the request. */
	struct grid (*grid)(const struct app *); /* Its rows, for search, sorting and export. */
	enum request bar[12];			 /* For the key bar, most needed first. */
};

extern const struct view *const views[VIEWS];
extern const struct view ops_view, runs_view, calls_view, diff_view, log_view, detail_view,
    bench_view, help_view, picker_view;

/* model.c */
void app_init(struct app *app, struct options *options);
void app_free(struct app *app);
void app_refresh(struct app *app);
void app_explain(struct app *app);	 /* Brings `why` up to date. */
void app_build_summary(struct app *app); /* Enough of the table for the lines above the rule. */
void app_say(struct app *app, const char *format, ...) PRINTF(2, 3);
void app_show(struct app *app, enum view_id view);
void app_set_baseline(struct app *app, struct profile *baseline); /* Takes it over. */

/* actions.c */
void app_press(struct app *app, struct key_press press);

/* save.c */
void app_save_snapshot(struct app *app);
void app_export(struct app *app);

/* screen.c */
void app_draw(struct app *app, struct canvas *canvas);
void draw_summary(struct app *app, struct area *area, bool whole); /* Down to the rule. */
bool draw_if_empty(struct app *app, struct area area);
void draw_notice(struct area area, const char *title, const char *advice);

/* list.c */
void list_move(struct list *list, enum request request);
void list_scroll(struct list *list, size_t count, int page);
void list_draw(struct list *list, struct area area, struct grid grid, const char *const *chosen);
void list_follow(struct list *list, const struct op_table *t);

/* histogram.c */
void draw_histogram(struct area area, int x, int width, const struct stats *stats);

/* view_ops.c */
void ops_build_table(struct app *app);
const struct op_row *ops_selected(const struct app *app);
void ops_open_row(struct app *app, const struct op_row *row);
void ops_pick_process(struct app *app);
void ops_open(struct app *app, const struct op_row *row, enum group group);

/* view_picker.c */
void picker_choose(struct app *app, size_t index);

/* view_log.c */
void log_read(struct app *app);

static inline struct pen
area_pen(struct area *area)
{
	/* Past the area's end, the pen is off the canvas. */
	return (struct pen){ area->canvas, area->y < area->end ? area->y++ : -1, 1 };
}

static inline void
area_rule(struct area *area, const char *title)
{
	struct pen pen = area_pen(area);

	pen.x = 0;
	pen_rule(&pen, title);
}

#endif
