/* One report: which table, in which format, with what around it. */
#include <bsd/pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/markdown.h"
#include "core/analysis/calls.h"
#include "core/grid/bench_columns.h"
#include "core/formats/export.h"
#include "core/formats/snapshot.h"
#include "tui/report/atomic_file.h"
#include "tui/report/report.h"
#include "tui/draw/header_lines.h"

const char *const format_names[] = { "table", "json", "csv", "md", "trace", "opperf", "opperf-md",
	"ignite", "prometheus", NULL };

static const char *const extensions[] = { ".txt", ".json", ".csv", ".md",
	".trace.json", [FORMAT_PROMETHEUS] = ".prom" };

/* The formats that are not a table of ours. */
static int (*const exports[])(FILE *, struct profile *, const struct query *,
    struct error *) = { [FORMAT_TRACE] = export_trace,
	[FORMAT_OPPERF] = export_opperf,
	[FORMAT_OPPERF_MD] = export_opperf_md,
	[FORMAT_IGNITE] = export_ignite };

/* The rows of whichever table was asked for.  The ops are always there, for the summary. */
struct contents {
	struct op_table table;
	struct labels labels;
	struct history history;
	struct calls calls;
	struct bench_cases cases;
	struct grid grid;
};

static struct grid
grid_of(const struct contents *c, enum table_kind kind)
{
	return kind == TABLE_OPS  ? grid_of_ops(&c->table) :
	    kind == TABLE_RUNS	  ? grid_of_labels(&c->labels) :
	    kind == TABLE_HISTORY ? grid_of_history(&c->history) :
	    kind == TABLE_BENCH	  ? grid_of_cases(&c->cases) :
				    grid_of_calls(&c->calls);
}

static enum format
guess_format(const char *path)
{
	size_t size = path != NULL ? strlen(path) : 0;

	for (size_t i = COUNT(extensions); i-- > 0;)
		if (extensions[i] != NULL && size >= strlen(extensions[i]) &&
		    strcasecmp(path + size - strlen(extensions[i]), extensions[i]) == 0)
			return (enum format)i;
	return FORMAT_TABLE;
}

int
report_init(struct report *r, const struct options *o, struct error *err)
{
	struct contents none = { .table.run_ns = 0 };

	*r = (struct report){ .format = o->format != UNSET ? (enum format)o->format :
							     guess_format(o->output),
		.table = o->table != UNSET	? (enum table_kind)o->table :
		    o->command == COMMAND_BENCH ? TABLE_BENCH :
						  TABLE_OPS,
		.query = { o->window != UNSET ? (enum window)o->window : WINDOW_ALL,
		    o->group != UNSET ? (enum group)o->group : GROUP_OP, o->label,
		    .filter = o->filter },
		.sort = o->sort,
		.top = (size_t)o->top,
		.ascii = o->ascii,
		.any_table = o->table == UNSET && o->group == UNSET,
		.repeated = o->every > 0 };
	none.grid = grid_of(&none, r->table);
	if (r->sort != NULL && grid_find(&none.grid, r->sort, err) == NULL)
		return error_set(err, "--sort: %s", err->text);
	return 0;
}

static void
build(struct contents *c, const struct report *r)
{
	struct query q = r->query;
	struct error err;
	size_t kept = 0;

	*c = (struct contents){ .grid = { 0 } };
	q.pseudo = r->format == FORMAT_TABLE;
	if (q.label == NULL && window_kept(q.window) != KEPT_RUNS)
		q.label = labels_busiest(r->profile, &q, NULL);
	op_table_build(&c->table, r->profile, &q);
	if (r->baseline != NULL || q.window != WINDOW_ALL)
		row_changes_from_reference(&c->table, r->profile, r->baseline, false, NULL);
	labels_build(&c->labels, r->profile, &q);
	EACH(runs, c->labels.runs)
		if (runs->counts.stats.calls > 0 && query_has_label(&r->query, runs->label))
			c->labels.runs.at[kept++] = *runs;
		else
			run_summary_free(runs);
	c->labels.runs.n = kept;
	if (r->table == TABLE_HISTORY)
		history_build(&c->history, r->profile, &q, HISTORY_MAX);
	if (r->table == TABLE_CALLS)
		calls_build(&c->calls, r->profile, &q, !r->repeated, SIZE_MAX);
	if (r->table == TABLE_BENCH)
		bench_cases_build(&c->cases, r->profile, &q, r->baseline);
	c->grid = grid_of(c, r->table);
	if (r->sort != NULL)
		grid_sort(&c->grid, grid_find(&c->grid, r->sort, &err), false);
}

static void
print_summary(FILE *file, const struct report *r, const struct contents *c)
{
	const struct op_table *t = &c->table;
	struct canvas canvas = { .ascii = r->ascii };
	struct grid labels = grid_of_labels(&c->labels);
	struct why why = { WHY_UNKNOWN };
	struct straggler late = straggler_find(r->profile, &t->query);
	char sources[256];
	int rows = 0;

	header_sources(sources, sizeof(sources), r->profile, r->query.process);
	if (r->profile->sources.n > 0 && r->profile->sources.at[0]->engine != NULL)
		append(sources, sizeof(sources), ", %s", r->profile->sources.at[0]->engine);
	if (t->elapsed_ns != UNKNOWN)
		append(
		    sources, sizeof(sources), ", %s", figure_time((double)t->elapsed_ns, 3).text);
	print_line(file, "%s", sources);
	if (labels.nrows > 0) {
		grid_print_text(file, &labels, 0, true, r->ascii);
		fputc('\n', file);
	}
	canvas_reset(&canvas, print_width(file) < 120 ? print_width(file) - 1 : 120, 4);
	/* The rows are a part of the recorded runs, which may be far slower than the rest. */
	if (t->run != NULL ||
	    (t->per == PER_RUN && t->runs.counts.recorded < t->runs.counts.stats.calls &&
		t->runs.counts.stats.calls != UNKNOWN))
		header_run((struct pen){ &canvas, rows++, 0 }, r->profile, t, NULL);
	why_explain(&why, r->profile, r->baseline, &t->query);
	if (why.verdict >= WHY_STEADY)
		header_why((struct pen){ &canvas, rows++, 0 }, &why, t);
	if (late.name != NULL)
		header_straggler((struct pen){ &canvas, rows++, 0 }, &late);
	if (t->rows.n > 0 &&
	    (t->query.device != NULL || t->devices.n != 1 ||
		text_is(t->devices.at[0], HOST_DEVICE)))
		header_time((struct pen){ &canvas, rows++, 0 }, t);
	canvas_print(&canvas, rows, file);
	if (rows > 0)
		fputc('\n', file);
	free(canvas.cells);
}

/* They go with the table where it has a place for them, and otherwise to standard error. */
void
print_note(FILE *file, enum format format, const char *note)
{
	if (*note == '\0')
		return;
	if (format == FORMAT_MD) {
		fputs("\n> ", file);
		markdown_text(file, note);
		fputc('\n', file);
	} else {
		print_line(format == FORMAT_TABLE ? file : stderr, "note: %s", note);
	}
}

static void
print_notes(FILE *file, const struct report *r, const struct contents *c)
{
	uint64_t missed = 0;
	char text[1024] = "";

	EACH(s, r->profile->sources)
		missed += (*s)->spans_missed;
	if (r->table == TABLE_CALLS && missed > 0 && c->calls.run.source == NULL)
		snprintf(text, sizeof(text), "missed %ju spans, which the rings no longer held",
		    (uintmax_t)missed);
	else if (r->table == TABLE_CALLS && c->grid.nrows == 0 && r->profile->marks.now_ns == 0)
		snprintf(text, sizeof(text), "only running processes and traces have single spans");
	else if (window_kept(r->query.window) != KEPT_RUNS && c->table.run == NULL)
		snprintf(text, sizeof(text), "there is no %s run: none has ended",
		    window_names[r->query.window]);
	print_note(file, r->format, text);
	if (r->continued)
		return;
	/* Its column has no room for them. */
	EACH(one, c->cases.all)
		if (one->failure != NULL && r->format == FORMAT_TABLE && print_width(file) < 200 &&
		    (one == c->cases.all.at || one[-1].failure != one->failure ||
			one[-1].name != one->name))
			print_line(file, "%s: %s", one->name, one->failure);
	header_caveats(text, sizeof(text), r->profile, &c->table, r->trouble);
	print_note(file, r->format, text);
	EACH(note, r->profile->notes)
		print_note(file, r->format, *note);
}

static void
print_table(FILE *file, const struct report *r)
{
	struct contents c;

	build(&c, r);
	if (r->format == FORMAT_CSV) {
		grid_print_csv(file, &c.grid, r->top, !r->continued);
	} else if (r->format == FORMAT_MD) {
		grid_print_markdown(file, &c.grid, r->top, !r->continued);
	} else if (r->format == FORMAT_JSON) {
		grid_print_json(
		    &(struct json_writer){ file, r->repeated ? 0 : 2, 0, false }, NULL, &c.grid);
	} else if (profile_has_ops(r->profile)) {
		if (r->table == TABLE_OPS)
			print_summary(file, r, &c);
		if (c.grid.nrows > 0 || r->table != TABLE_OPS)
			grid_print_text(file, &c.grid, r->top, !r->continued, r->ascii);
	}
	print_notes(file, r, &c);
	if (r->repeated && r->table != TABLE_CALLS &&
	    (r->format == FORMAT_TABLE || r->format == FORMAT_MD))
		fputc('\n', file);
	op_table_free(&c.table);
	labels_free(&c.labels);
	free(c.history.runs.at);
	free(c.calls.list.at);
	bench_cases_free(&c.cases);
}

/* A running job may yet come to use the label. */
static int
check_label(const struct report *r, struct error *err)
{
	VEC(const char *) names = { 0 };
	struct labels labels;
	int result;

	if (r->query.label == NULL || r->repeated)
		return 0;
	labels_build(&labels, r->profile, &r->query);
	EACH(runs, labels.runs)
		*PUSH(names) = runs->label;
	*PUSH(names) = NO_RUN_LABEL;
	*PUSH(names) = NULL;
	result = choose(names.at, r->query.label, "--label", err);
	labels_free(&labels);
	free(names.at);
	return result == -1 ? -1 : 0;
}

/* It keeps two users' files apart on one host.  Root sees every user's processes, and has none. */
static const char *
exporting_user(struct profile *p)
{
	return geteuid() != 0 ? text_of(&p->texts, user_from_uid(geteuid(), 0)) : NULL;
}

int
report_write(const struct report *r, FILE *file, struct error *err)
{
	struct grid cases = grid_of_cases(&(struct bench_cases){ .against_job = false });
	struct report chosen = *r;

	if (profile_is_bench(r->profile) && !profile_has_ops(r->profile))
		return error_set(err, "the benchmark was cut short before it had timed anything");
	if (r->format == FORMAT_JSON && r->table != TABLE_CALLS) {
		snapshot_write(file, r->profile, r->trouble, r->repeated);
		return 0;
	}
	if (check_label(r, err) == -1)
		return -1;
	if (r->format == FORMAT_PROMETHEUS) {
		struct exported once = { .most = r->top };
		struct exported *memory = r->exported != NULL ? r->exported : &once;

		memory->user = exporting_user(r->profile);
		export_prometheus(file, r->profile, &r->query, memory);
		exported_free(&once);
		return 0;
	}
	if (exports[r->format] != NULL)
		return exports[r->format](file, r->profile, &r->query, err);
	if (r->any_table && profile_is_bench(r->profile) &&
	    (r->sort == NULL || grid_find(&cases, r->sort, err) != NULL))
		chosen.table = TABLE_BENCH;
	print_table(file, &chosen);
	return 0;
}

int
report_save(const struct report *r, const char *path, struct error *err)
{
	struct atomic_file out;

	if (atomic_file_open(&out, path, err) == -1)
		return -1;
	if (report_write(r, out.file, err) == 0)
		return atomic_file_commit(&out, NULL, 0, err);
	atomic_file_abandon(&out);
	return -1;
}
