/* The dashboard's main loop, and what is left in the scrollback after it. */
#include <sys/param.h>
#include <sys/stat.h>

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#include "tui/dashboard/app.h"
#include "tui/dashboard/loop.h"
#include "tui/report/atomic_file.h"
#include "tui/report/report.h"
#include "tui/common/signals.h"
#include "tui/dashboard/terminal.h"

#define IDLE_SHARE 25
#define SLOW_NS (SECOND_NS / 100)
#define PARTING_ROWS 10
#define EAGER_NS (SECOND_NS / 10) /* The delay while the user waits for something. */

struct dashboard {
	struct app app;
	struct terminal *terminal;
	struct canvas canvas;
	struct report report; /* For -o. */
	uint64_t sample_ns, stop_ns;
	uint64_t refresh_ns; /* The CPU time that the last sample and its frame took. */
	int signal;	     /* The one that ended it. */
	bool hung_up;
	bool settled; /* The last sample was of something that had ended. */
};

static void
next_theme(struct dashboard *d)
{
	char *name = theme_after(d->app.theme.name);
	struct error err;

	if (theme_load(&d->app.theme, name, &err) == -1)
		app_say(&d->app, "%s", err.text);
	else
		app_say(&d->app, "Theme: %s", name);
	terminal_set_theme(d->terminal, &d->app.theme);
	free(name);
}

static void
draw(struct dashboard *d)
{
	terminal_fit(d->terminal, &d->canvas);
	app_draw(&d->app, &d->canvas);
	terminal_show(d->terminal, &d->canvas);
}

static void
take_keys(struct dashboard *d)
{
	struct app *app = &d->app;
	struct key_press press;
	size_t count = 0;

	for (; app->wish != REQUEST_QUIT && !app->picked &&
	     (press = terminal_key(d->terminal)).key != K_NONE;
	     count++) {
		/* Some keys go by what is on the screen, and the last one may have changed it. */
		if (count > 0 && app->prompt == PROMPT_NONE) {
			canvas_reset(&d->canvas, d->canvas.width, d->canvas.height);
			app_draw(app, &d->canvas);
		}
		app_press(app, press);
		if (app->wish == REQUEST_THEME)
			next_theme(d);
		else if (app->wish == REQUEST_REDRAW)
			terminal_repaint(d->terminal);
		else if (app->wish == REQUEST_SUSPEND)
			terminal_suspend(d->terminal);
		if (app->wish != REQUEST_QUIT)
			app->wish = REQUEST_NONE;
	}
	/* While keys are coming, a slow refresh would only be in their way. */
	if (d->refresh_ns > SLOW_NS && app->now_ns - app->profile->marks.now_ns < 5 * SECOND_NS)
		d->sample_ns = MAX(d->sample_ns, app->now_ns + SECOND_NS);
	d->hung_up |= count == 0 && terminal_gone(d->terminal);
}

static void
take_signals(struct dashboard *d)
{
	int number;

	while ((number = signals_take().number) != 0)
		if (number == SIGCHLD)
			d->app.resample = true;
		else if (number == SIGWINCH)
			terminal_repaint(d->terminal);
		else if (number != SIGPIPE && number != SIGXFSZ)
			d->signal = number;
}

/* With no source named, waits until there is just one process, or the user has chosen. */
static void
pick(struct app *app)
{
	struct error err;

	if (!app->picked) {
		census_free(&app->census);
		census_take(&app->census, true);
		if (app->census.entries.n != 1 || app->lists[VIEW_PICKER].count > 1)
			return;
		picker_choose(app, 0);
	}
	app->picked = false;
	if (watch_open(&app->watch, &app->options->target, &err) == -1)
		app_say(app, "%s", err.text);
	else
		app_show(app, VIEW_OPS);
}

static int
sample(struct dashboard *d, struct error *err)
{
	struct app *app = &d->app;
	struct watch *s = &app->watch;
	uint64_t delay_ns = (uint64_t)(app->settings.delay * 1e9);

	d->refresh_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	if (s->self == NULL)
		pick(app);
	if (!app->paused || s->stopped || s->profile.sources.n == 0) {
		if (watch_sample(s, app->view == VIEW_CALLS, true, err) == -1)
			return -1;
		app->stale |= !d->settled || !s->status.ended || app->resample;
		d->settled = s->status.ended;
	}
	app->resample = false;
	if ((s->stopped && !s->status.ended) || s->status.progress >= 0 || s->status.waiting)
		delay_ns = MIN(delay_ns, EAGER_NS);
	d->sample_ns = app->now_ns + delay_ns;
	return 0;
}

/* A huge profile is refreshed less often, rather than at the cost of the job or the keyboard. */
static void
pace(struct dashboard *d)
{
	d->refresh_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - d->refresh_ns;
	if (d->app.watch.status.progress < 0)
		d->sample_ns = MAX(
		    d->sample_ns, d->app.now_ns + MIN(IDLE_SHARE * d->refresh_ns, 2 * SECOND_NS));
}

static bool
is_over(struct dashboard *d)
{
	struct watch *s = &d->app.watch;

	if (d->app.now_ns >= d->stop_ns && s->status.child != 0)
		watch_stop(s);
	if (d->hung_up || d->signal != 0)
		return true;
	/* A benchmark ends by itself, unless the user is looking through it. */
	if (d->app.options->target.bench != NULL && s->status.exit_status != -1 &&
	    d->app.key_ns == 0)
		return true;
	return (d->app.wish == REQUEST_QUIT || d->app.now_ns >= d->stop_ns) &&
	    !(s->stopped && s->status.child != 0);
}

static int
run(struct dashboard *d, struct error *err)
{
	struct app *app = &d->app;
	bool changed = true;

	for (;;) {
		bool sampled;
		int woke;

		app->now_ns = monotonic_ns();
		sampled = app->now_ns >= d->sample_ns || app->resample || app->picked;
		if (sampled && sample(d, err) == -1)
			return -1;
		changed |= sampled;
		if (is_over(d))
			return 0;
		if (changed)
			draw(d);
		if (sampled)
			pace(d);
		woke = watch_wait(&app->watch,
		    app->wish != REQUEST_QUIT ? terminal_fd(d->terminal) : -1,
		    app->now_ns < d->stop_ns ? MIN(d->sample_ns, d->stop_ns) : d->sample_ns, err);
		if (woke == -1)
			return -1;
		app->now_ns = monotonic_ns();
		app->stale |= (woke & WOKE_DATA) != 0;
		app->resample |= woke & WOKE_DATA && app->watch.status.ended;
		changed = woke & (WOKE_INPUT | WOKE_SIGNAL);
		d->hung_up |= (woke & WOKE_HANGUP) != 0;
		take_signals(d);
		if (woke & WOKE_INPUT && !d->hung_up)
			take_keys(d);
	}
}

/* A job that has ended can be opened again from a snapshot beside its log. */
static void
print_whereabouts(struct app *app)
{
	const struct status *status = &app->watch.status;
	struct report snapshot = { app->profile, .format = FORMAT_JSON,
		.trouble = status->trouble };
	struct error err;
	char *path;

	if (app->options->target.launch.output != OUTPUT_TO_LOG ||
	    app->options->target.launch.command == NULL)
		return;
	if (status->child == REMOTE_CHILD)
		print_line(stdout,
		    "The job is still running. To watch it again, give --ssh %s with no command.",
		    app->options->target.remote.hosts);
	if (status->log == NULL)
		return;
	if (status->child != 0)
		printf("The job is still running. To watch it again: optop -p %d\n",
		    (int)status->child);
	print_line(stdout, "Its output is in %s", status->log);
	if (status->child != 0 || !profile_has_ops(app->profile))
		return;
	path = xformat("%.*s.json", (int)(strlen(status->log) - strlen(".log")), status->log);
	umask(077);
	if (report_save(&snapshot, path, &err) == 0)
		print_line(stdout, "To look again: optop %s", path);
	free(path);
}

static int
part(struct dashboard *d, struct error *err)
{
	struct app *app = &d->app;
	const struct watch *s = &app->watch;
	struct report top = { app->profile, app->baseline,
		.query = { s->stopped ? WINDOW_ALL : app->query.window, GROUP_OP, app->query.label,
		    app->query.device },
		.top = app->options->target.bench != NULL ? 0 : PARTING_ROWS,
		.trouble = s->status.trouble, .ascii = app->options->ascii, .any_table = true };
	int result = 0;

	if (s->self == NULL)
		return 0;
	d->report.profile = app->profile;
	d->report.trouble = s->status.trouble;
	d->report.baseline = app->baseline;
	if (d->report.format == FORMAT_TRACE || d->report.table == TABLE_CALLS)
		result = watch_sample(&app->watch, true, false, err);
	if (app->options->output != NULL && result == 0)
		result = report_save(&d->report, app->options->output, err);
	if (d->hung_up || d->signal == SIGHUP)
		return result;
	if (s->status.progress < 0)
		report_write(&top, stdout, &(struct error){ "", 0 });
	for (size_t i = less(app->log.lines.n, PARTING_ROWS);
	     watch_exit_status(s) != 0 && i < app->log.lines.n; i++)
		print_line(stdout, "log: %s", app->log.lines.at[i]);
	print_whereabouts(app);
	return result;
}

/*
 * A mistake on the command line is an error.  One in a file is a message, and the defaults carry
 * on.
 */
static int
configure(struct dashboard *d, struct error *err)
{
	struct app *app = &d->app;
	const struct options *o = app->options;
	struct grid grid = grid_of_ops(&app->model.table);
	struct error problem;

	if (report_init(&d->report, o, err) == -1 || atomic_file_check(o->output, err) == -1)
		return -1;
	if (settings_load(&app->settings, &problem) == -1)
		app_say(app, "%s ", problem.text);
	if (theme_load(&app->theme, o->theme != NULL ? o->theme : app->settings.theme, &problem) ==
	    -1) {
		if (errno == ENOENT && o->theme != NULL)
			return error_set(err, "--theme: %s", problem.text);
		append(app->message, sizeof(app->message), "%s%s",
		    errno == ENOENT ? "config.json: \"theme\": " : "", problem.text);
	}
	if (o->delay > 0)
		app->settings.delay = o->delay;
	if (d->report.table == TABLE_BENCH && o->sort != NULL) {
		struct grid cases = grid_of_cases(&app->model.cases);

		app->lists[VIEW_BENCH].sort = grid_find(&cases, o->sort, &problem);
	}
	app->lists[VIEW_OPS].sort =
	    grid_find(&grid, o->sort != NULL ? o->sort : app->settings.sort, &problem);
	if (o->baseline == NULL)
		return 0;
	app_set_baseline(app, xcalloc(1, sizeof(struct profile)));
	return watch_load(app->baseline, o->baseline, NULL, err);
}

static int
start(struct dashboard *d, struct error *err)
{
	struct app *app = &d->app;
	struct target *target = &app->options->target;

	app->now_ns = monotonic_ns();
	if (configure(d, err) == -1)
		return -1;
	app->message_until_ns = app->message[0] != '\0' ? UNKNOWN : 0; /* Until a key is pressed. */
	if (target->launch.output == OUTPUT_AS_IS)
		target->launch.output = OUTPUT_TO_LOG;
	target->manner.patient = true;
	d->canvas.ascii = app->options->ascii;
	d->stop_ns = app->options->duration > 0 ?
	    app->now_ns + (uint64_t)(app->options->duration * 1e9) :
	    UNKNOWN;
	if (target->launch.command == NULL && target->pids.n == 0 && target->files.n == 0 &&
	    target->bench == NULL && target->remote.hosts == NULL)
		app->view = VIEW_PICKER;
	else if (watch_open(&app->watch, target, err) == -1)
		return -1;
	signals_catch();
	if ((d->terminal = terminal_open(app->settings.mouse, err)) == NULL)
		return -1;
	terminal_set_theme(d->terminal, &app->theme);
	return 0;
}

int
dashboard_run(struct options *o, struct error *err)
{
	struct dashboard *d = xcalloc(1, sizeof(*d));
	int result;

	app_init(&d->app, o);
	result = start(d, err) == -1 ? -1 : run(d, err);
	terminal_close(d->terminal);
	if (result == 0 && (result = part(d, err)) == 0)
		result = d->signal != 0 ? 128 + d->signal :
		    d->hung_up		? 128 + SIGHUP :
					  watch_verdict(&d->app.watch, err);
	app_free(&d->app);
	free(d->canvas.cells);
	free(d);
	return result;
}
