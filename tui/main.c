/* optop: top for the operators inside a compute engine. */
#include <langinfo.h>
#include <locale.h>
#include <stdlib.h>
#include <unistd.h>

#include "collectors/paths.h"
#include "collectors/live/census.h"
#include "collectors/live/launch/launch.h"
#include "collectors/remote/stream.h"
#include "tui/dashboard/loop.h"
#include "tui/report/atomic_file.h"
#include "tui/report/report.h"
#include "tui/common/watch.h"
#include "tui/common/settings.h"
#include "tui/dashboard/terminal.h"

#define DEMO_REPORT_SECONDS 3

static int
run_list(struct options *o, struct error *err)
{
	struct census census;
	struct report report;
	struct atomic_file out;
	struct grid grid;

	if (report_init(&report, o, err) == -1 || atomic_file_open(&out, o->output, err) == -1)
		return -1;
	census_take(&census, false);
	grid = grid_of_census(&census);
	if (report.format == FORMAT_CSV)
		grid_print_csv(out.file, &grid, 0, true);
	else if (report.format == FORMAT_JSON)
		grid_print_json(&(struct json_writer){ out.file, 2, 0, false }, NULL, &grid);
	else if (report.format == FORMAT_MD)
		grid_print_markdown(out.file, &grid, 0, true);
	else if (grid.nrows > 0)
		grid_print_text(out.file, &grid, 0, true, o->ascii);
	else
		fputs(
		    "no instrumented process is running: start one with `optop -- CMD` or `optop exec -- CMD`\n",
		    stderr);
	EACH(note, census.profile.notes)
		print_line(stderr, "note: %s", *note);
	census_free(&census);
	return atomic_file_commit(&out, NULL, 0, err);
}

/* Asking for a format, a table or repeats is asking for a report, unless it goes to a file. */
static bool
wants_screen(const struct options *o)
{
	return isatty(STDOUT_FILENO) && terminal_usable() && o->every == 0 &&
	    (o->output != NULL || (o->format == UNSET && o->table == UNSET));
}

static int
run_watch(struct options *o, struct error *err)
{
	return wants_screen(o) ? dashboard_run(o, err) : cmd_report(o, err);
}

static int
run_demo(struct options *o, struct error *err)
{
	char *command[] = { paths_installed("lib/optop/demo"), NULL };
	int result;

	o->target.launch.command = command;
	o->target.launch.output = OUTPUT_TO_SCRATCH;
	if (!wants_screen(o) && o->duration == 0 && o->every == 0)
		o->duration = DEMO_REPORT_SECONDS;
	result = run_watch(o, err);
	o->target.launch.command = NULL;
	free(command[0]);
	return result;
}

/* A job's profile says what to time, and is the baseline; --top then counts its ops, not rows. */
static int
run_bench(struct options *o, struct error *err)
{
	struct profile job = { 0 };
	int result = 0;

	o->target.bench = &o->bench;
	if (o->bench.from != NULL) {
		result = watch_load(o->bench.job = &job, o->baseline = o->bench.from, NULL, err);
		o->bench.top = o->top;
		o->top = 0;
		if (result == 0 && !profile_has_ops(&job))
			result = error_set(err, "%s: nothing was recorded in it", o->bench.from);
	}
	if (result == 0 && wants_screen(o) && !o->bench.list) {
		o->target.launch.output = OUTPUT_TO_SCRATCH;
		result = dashboard_run(o, err);
	} else if (result == 0) {
		result = cmd_report(o, err);
	}
	profile_free(&job);
	return result;
}

static int
run_exec(struct options *o, struct error *err)
{
	if (hooks_check(err) == -1)
		print_line(stderr, "optop: %s", err->text);
	return launch_exec(&o->target, err);
}

/* By enum command.  Each returns the exit status, or -1. */
static int (*const commands[])(struct options *, struct error *) = { run_watch, run_demo,
	cmd_report, run_exec, run_list, cmd_diff, run_bench };

/* The dashboard reports a mistake in the settings; a report needs them only for --ssh. */
static int
run_command(struct options *o, struct error *err)
{
	struct target *t = &o->target;
	struct settings settings;

	if (t->remote.hosts != NULL) {
		if (settings_load(&settings, err) == -1 && !wants_screen(o))
			print_line(stderr, "note: %s", err->text);
		t->remote.ssh = t->remote.ssh != NULL ? t->remote.ssh : settings.ssh_command;
		t->remote.path = t->remote.path != NULL ? t->remote.path : settings.remote_path;
	}
	return commands[o->command](o, err);
}

/*
 * Widths always go by UTF-8.  Numbers stay in the C locale, as files need.  Says if the user's is
 * UTF-8.
 */
static bool
set_locale(void)
{
	bool utf8 = setlocale(LC_CTYPE, "") != NULL && text_is(nl_langinfo(CODESET), "UTF-8");

	if (!utf8)
		setlocale(LC_CTYPE, "C.UTF-8");
	return utf8;
}

int
main(int argc, char *argv[])
{
	struct options options;
	struct error err = { "", 0 };
	bool utf8 = set_locale();
	int status;

	if (argc == 0)
		return 2;
	if (argc == 4 && text_is(argv[1], "--complete")) {
		options_complete(argv[2], argv[3]);
		return 0;
	}
	status = options_parse(&options, argv, &err);
	if (argc == 2 && text_is(argv[1], STREAM_FLAG)) {
		status = cmd_stream(&err);
	} else if (status == 0 && options.help) {
		options_help(stdout, options.command == COMMAND_BENCH);
	} else if (status == 0 && options.version) {
		puts("optop " VERSION);
	} else if (status == 0) {
		options.ascii |= !utf8 && isatty(STDOUT_FILENO);
		options_warn(&options);
		status = run_command(&options, &err);
	}
	if (status == -1) {
		print_line(stderr, "optop: %s", err.text);
		status = err.status != 0 ? err.status : 2;
	}
	options_free(&options);
	return status;
}
