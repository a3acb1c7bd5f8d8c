/* `optop diff`: a verdict for each file and run label, then the ops behind each change. */
#include <sys/param.h>
#include <sys/stat.h>

#include <math.h>
#include <stdlib.h>

#include "core/base/markdown.h"
#include "collectors/files/folder.h"
#include "core/formats/export.h"
#include "core/analysis/regression.h"
#include "tui/report/atomic_file.h"
#include "tui/report/report.h"
#include "tui/common/watch.h"

#define DEFAULT_THRESHOLD 3
#define DEFAULT_TOP 10
#define OPS_LABEL "(ops)"

struct result {
	const char *file, *label, *words;
	struct regression verdict;
	double old_rate, new_rate;
};

/* An op, or one of its shapes, behind a result. */
struct finding {
	const char *file, *label, *name, *device, *inputs, *what;
	double old_ns, new_ns, change_ns;
};

struct diff {
	const struct options *options;
	double threshold;
	struct profile names; /* Holds every text, and the notes. */
	VEC(struct result) results;
	VEC(struct finding) findings;
	size_t counts[RULING_GONE + 1];
};

#define RESULT(field) offsetof(struct result, field)
#define FINDING(field) offsetof(struct finding, field)

/* clang-format off */
static const struct column result_columns[] = {
	{ "file",           "FILE",     UNIT_TEXT,    16, 0, EVERYWHERE, column_text, RESULT(file) },
	{ "label",          "LABEL",    UNIT_TEXT,    10, 0, EVERYWHERE, column_text, RESULT(label) },
	{ "rate_new",       "RATE NEW", UNIT_RATE,     8, 1, EVERYWHERE, column_real, RESULT(new_rate) },
	{ "rate_old",       "RATE OLD", UNIT_RATE,     8, 1, EVERYWHERE, column_real, RESULT(old_rate) },
	{ "new_ns",         "NEW",      UNIT_FINE_NS,  7, 3, EVERYWHERE, column_real, RESULT(verdict.new_ns) },
	{ "old_ns",         "OLD",      UNIT_FINE_NS,  7, 3, EVERYWHERE, column_real, RESULT(verdict.old_ns) },
	{ "change_percent", "TIME",     UNIT_GROWTH,   7, 0, EVERYWHERE, column_real, RESULT(verdict.change) },
	{ "noise_percent",  "NOISE%",   UNIT_PERCENT,  6, 2, EVERYWHERE, column_real, RESULT(verdict.noise) },
	{ "runs_new",       "",         UNIT_INDEX,    6, 4, IN_CSV,     column_integer, RESULT(verdict.new_runs) },
	{ "runs_old",       "",         UNIT_INDEX,    6, 4, IN_CSV,     column_integer, RESULT(verdict.old_runs) },
	{ "verdict",        "VERDICT",  UNIT_TEXT,    27, 0, EVERYWHERE, column_text, RESULT(words) },
};

static const struct column finding_columns[] = {
	{ "name",      "OP",     UNIT_TEXT,      24, 0, EVERYWHERE, column_text, FINDING(name) },
	{ "device",    "DEVICE", UNIT_TEXT,       6, 0, IF_VARIED,  column_text, FINDING(device) },
	{ "new_ns",    "NEW",    UNIT_NS,         7, 1, EVERYWHERE, column_real, FINDING(new_ns) },
	{ "old_ns",    "OLD",    UNIT_NS,         7, 1, EVERYWHERE, column_real, FINDING(old_ns) },
	{ "change_ns", "CHANGE", UNIT_SIGNED_NS,  8, 0, EVERYWHERE, column_real, FINDING(change_ns) },
	{ "what",      "WHAT",   UNIT_TEXT,      11, 0, EVERYWHERE, column_text, FINDING(what) },
	{ "inputs",    "INPUTS", UNIT_TEXT,      20, 0, EVERYWHERE, column_text, FINDING(inputs) },
	{ "file",      "",       UNIT_TEXT,       0, 0, IN_CSV,     column_text, FINDING(file) },
	{ "label",     "",       UNIT_TEXT,       0, 0, IN_CSV,     column_text, FINDING(label) },
};
/* clang-format on */

/* The two sides of one comparison. */
struct pair {
	const char *file;
	struct profile old, new;
};

static const char *
keep(struct diff *d, const char *text)
{
	return text_of(&d->names.texts, text);
}

static struct result *
add_result(struct diff *d, const char *file, const char *label, struct regression v)
{
	bool runs = v.old_runs != UNKNOWN;

	d->counts[v.ruling]++;
	*PUSH(d->results) = (struct result){ keep(d, file), keep(d, label), ruling_names[v.ruling],
		v, runs ? 1e9 / v.old_ns : NAN, runs ? 1e9 / v.new_ns : NAN };
	return &d->results.at[d->results.n - 1];
}

static void
add_finding(
    struct diff *d, const struct result *r, const struct op_row *op, const struct op_row *row)
{
	static const char *const shapes[] = {
		[CHANGE_NEW] = "new shape", [CHANGE_GONE] = "gone shape"
	};

	*PUSH(d->findings) = (struct finding){ r->file, r->label, keep(d, op->title),
		keep(d, op->device), row != op ? keep(d, row->title) : NULL,
		row != op		       ? shapes[row->change] :
		    op->change != CHANGE_SHAPE ? change_names[op->change] :
						 NULL,
		row->then_ns, row->then_ns + row->change_ns, row->change_ns };
}

/* Without runs, jobs of different lengths are compared in all, not per second. */
static void
build_tables(struct op_table t[2], struct pair *pair, struct query q, const char *old_label)
{
	op_table_build(&t[1], &pair->new, &q);
	q.label = old_label;
	op_table_build(&t[0], &pair->old, &q);
	for (int i = 0; i < 2 && (t[0].per != PER_RUN || t[1].per != PER_RUN); i++) {
		t[i].per = PER_WHOLE;
		t[i].units = 1;
	}
}

static void
add_shapes(struct diff *d, struct pair *pair, const struct result *r, const struct op_table *ops,
    const struct op_row *op, const char *old_label)
{
	struct query q = ops->query;
	struct op_table t[2];
	int shown = 0;

	q.group = GROUP_INPUTS;
	q.device = op->device;
	q.scopes[q.nscopes++] = op->scope;
	build_tables(t, pair, q, old_label);
	row_changes_fill(&t[1], &t[0], "old", true);
	row_changes_sort(&t[1]);
	EACH(row, t[1].rows)
		if ((row->change == CHANGE_NEW || row->change == CHANGE_GONE) && shown++ < 4)
			add_finding(d, r, op, row);
	op_table_free(&t[0]);
	op_table_free(&t[1]);
}

/* With a NULL label, there are no runs to go by. */
static void
compare_label(struct diff *d, struct pair *pair, const char *old_label, const char *label)
{
	const struct options *o = d->options;
	size_t top = o->top > 0 ? (size_t)o->top : DEFAULT_TOP;
	const struct result *r;
	struct op_table t[2];

	build_tables(t, pair,
	    (struct query){ WINDOW_ALL, o->group != UNSET ? (enum group)o->group : GROUP_OP, label,
		.filter = o->filter, .pseudo = label != NULL },
	    old_label);
	r = add_result(d, pair->file, label != NULL ? label : OPS_LABEL,
	    label != NULL ?
		regression_of_runs(&pair->old, old_label, &pair->new, label, d->threshold) :
		regression_of_ops(&t[0], &t[1], d->threshold));
	row_changes_fill(&t[1], &t[0], "old", true);
	row_changes_sort(&t[1]);
	EACH(row, t[1].rows) {
		/*
		 * Where the whole has changed, what is behind that counts even within its own
		 * spread.
		 */
		double least_ns = op_row_changed(row) ?
		    r->verdict.old_ns / 500 :
		    fabs(r->verdict.change) > d->threshold ?
		    fabs(r->verdict.new_ns - r->verdict.old_ns) / 10 :
		    INFINITY;

		if (top == 0 || r->verdict.ruling >= RULING_NEW || isnan(row->change_ns) ||
		    (row->change == CHANGE_NONE && !(fabs(row->change_ns) > least_ns)))
			continue;
		top--;
		add_finding(d, r, row, row);
		if (row->kind == ROW_PLAIN && row->change != CHANGE_NEW &&
		    row->change != CHANGE_GONE && t[1].query.group == GROUP_OP)
			add_shapes(d, pair, r, &t[1], row, old_label);
	}
	op_table_free(&t[0]);
	op_table_free(&t[1]);
}

static void
add_case(
    struct diff *d, const char *file, const struct bench_case *old, const struct bench_case *new)
{
	const struct bench_case *c = new != NULL ? new : old;
	struct regression v = regression_of_cases(old, new, d->threshold);
	char *label = xformat("%s %s", c->name, c->inputs != NULL ? c->inputs : "");

	if (!isnan(v.old_ns) || !isnan(v.new_ns))
		add_result(d, file, label, v);
	free(label);
}

/* A benchmark's ops have nothing to do with one another, so each has a verdict of its own. */
static void
compare_benchmarks(struct diff *d, struct pair *pair)
{
	struct query q = { WINDOW_ALL, .filter = d->options->filter };
	struct bench_cases old, new;

	bench_cases_build(&old, &pair->old, &q, NULL);
	bench_cases_build(&new, &pair->new, &q, NULL);
	EACH(c, new.all)
		add_case(d, pair->file, bench_cases_find(&old, c), c);
	EACH(c, old.all)
		if (bench_cases_find(&new, c) == NULL)
			add_case(d, pair->file, c, NULL);
	bench_cases_free(&old);
	bench_cases_free(&new);
}

static bool
has_label(const struct labels *labels, const char *label)
{
	EACH(runs, labels->runs)
		if (text_is(runs->label, label))
			return true;
	return false;
}

static void
compare_profiles(struct diff *d, struct pair *pair)
{
	struct query q = { WINDOW_ALL, .label = d->options->label };
	struct labels old, new;

	labels_build(&old, &pair->old, &q);
	labels_build(&new, &pair->new, &q);
	if (profile_is_bench(&pair->old) && profile_is_bench(&pair->new)) {
		compare_benchmarks(d, pair);
	} else if (old.runs.n == 0 || new.runs.n == 0) {
		compare_label(d, pair, NULL, NULL);
	} else if (old.runs.n == 1 && new.runs.n == 1 && q.label == NULL) {
		if (!has_label(&old, new.runs.at->label))
			profile_note(&d->names, "%s: the old label is \"%s\"", pair->file,
			    old.runs.at->label);
		compare_label(d, pair, old.runs.at->label, new.runs.at->label);
	} else {
		EACH(runs, new.runs)
			if (query_has_label(&q, runs->label))
				compare_label(d, pair, runs->label, runs->label);
		EACH(runs, old.runs)
			if (query_has_label(&q, runs->label) && !has_label(&new, runs->label))
				compare_label(d, pair, runs->label, runs->label);
	}
	labels_free(&old);
	labels_free(&new);
}

static int
compare_files(struct diff *d, const char *name, const char *old, const char *new, struct error *err)
{
	struct pair pair = { name };
	const char *warmup = d->options->target.recording.warmup;
	int result = watch_load(&pair.old, old, warmup, err);

	if (result == 0 && (result = watch_load(&pair.new, new, warmup, err)) == -1)
		err->unknown_format = false; /* Its partner is a profile, so it should be one. */
	if (result == 0 && (!profile_has_ops(&pair.old) || !profile_has_ops(&pair.new)))
		result = error_set(
		    err, "%s: nothing was recorded in it", profile_has_ops(&pair.old) ? new : old);
	if (result == 0)
		compare_profiles(d, &pair);
	EACH(note, pair.old.notes)
		profile_note(&d->names, "%s", *note);
	EACH(note, pair.new.notes)
		profile_note(&d->names, "%s", *note);
	profile_free(&pair.old);
	profile_free(&pair.new);
	return result;
}

static int
compare_in_folders(struct diff *d, const char *name, struct error *err)
{
	const char *const *folders = d->options->target.files.at;
	char *old = xformat("%s/%s", folders[0], name), *new = xformat("%s/%s", folders[1], name);
	int result = compare_files(d, name, old, new, err);

	if (result == -1 && err->unknown_format) {
		profile_note(&d->names, "%s: skipped: not a known format", name);
		err->unknown_format = false;
		result = 0;
	}
	free(old);
	free(new);
	return result;
}

static int
compare_folders(struct diff *d, struct error *err)
{
	struct names old = { 0 }, new = { 0 };
	const char *const *folders = d->options->target.files.at;
	int result =
	    folder_list(folders[0], &old, err) == 0 ? folder_list(folders[1], &new, err) : -1;

	for (size_t i = 0, j = 0; result == 0 && (i < old.all.n || j < new.all.n);) {
		int order = i == old.all.n ? 1 :
		    j == new.all.n	   ? -1 :
					     strverscmp(old.all.at[i], new.all.at[j]);

		if (order == 0)
			result = compare_in_folders(d, new.all.at[j], err);
		else
			add_result(d, order < 0 ? old.all.at[i] : new.all.at[j], NULL,
			    (struct regression){ order < 0 ? RULING_GONE : RULING_NEW, NAN, NAN,
				NAN, NAN, UNKNOWN, UNKNOWN });
		i += order <= 0;
		j += order >= 0;
	}
	names_free(&old);
	names_free(&new);
	return result;
}

static int
compare_all(struct diff *d, struct error *err)
{
	const char *const *paths = d->options->target.files.at;
	struct stat old, new;
	int result;

	if (stat(paths[0], &old) == 0 && stat(paths[1], &new) == 0 && S_ISDIR(old.st_mode) &&
	    S_ISDIR(new.st_mode))
		result = compare_folders(d, err);
	else
		result = compare_files(d, basename(paths[1]), paths[0], paths[1], err);
	if (result == 0 && d->results.n == d->counts[RULING_NEW] + d->counts[RULING_GONE])
		return error_set(err, "%s and %s have no file and run label in common to compare",
		    paths[0], paths[1]);
	return result;
}

static void
closing_words(const struct diff *d, char *text, size_t size)
{
	size_t slower = d->counts[RULING_SLOWER], unjudged = d->counts[RULING_TOO_FEW],
	       suspects = 0;

	EACH(r, d->results)
		suspects += r->verdict.ruling == RULING_TOO_FEW && r->verdict.change > d->threshold;
	*text = '\0';
	if (slower > 0)
		append(text, size, "%zu regression%s beyond %g%% and the measured noise", slower,
		    slower > 1 ? "s" : "", d->threshold);
	else if (suspects > 0)
		append(text, size, "cannot judge: %zu slower by over %g%%", suspects, d->threshold);
	else
		append(
		    text, size, "no regression beyond %g%% and the measured noise", d->threshold);
	if (d->counts[RULING_FASTER] > 0)
		append(text, size, "; %zu faster", d->counts[RULING_FASTER]);
	if (unjudged > 0)
		append(text, size, "; %zu with too few runs to judge noise", unjudged);
}

static void
print_for_people(FILE *file, const struct diff *d, const struct grid *results, struct grid findings,
    bool markdown)
{
	char text[1024];

	markdown ? grid_print_markdown(file, results, 0, true) :
		   grid_print_text(file, results, 0, true, d->options->ascii);
	for (size_t first = 0, end = 0; first < d->findings.n; first = end) {
		const struct finding *f = findings.rows = &d->findings.at[first];

		while (end < d->findings.n && d->findings.at[end].file == f->file &&
		    d->findings.at[end].label == f->label)
			end++;
		findings.nrows = end - first;
		snprintf(text, sizeof(text), "%s, %s: %s", f->file, f->label,
		    text_is(f->label, OPS_LABEL) ? "self time in all" : "mean self time in a run");
		fputc('\n', file);
		markdown ? markdown_text(file, text) : print_line(file, "%s", text);
		fputs(markdown ? "\n\n" : "", file);
		markdown ? grid_print_markdown(file, &findings, 0, true) :
			   grid_print_text(file, &findings, 0, true, d->options->ascii);
	}
	EACH(note, d->names.notes)
		print_note(file, markdown ? FORMAT_MD : FORMAT_TABLE, *note);
	closing_words(d, text, sizeof(text));
	fprintf(file, markdown ? "\n**Verdict: %s.**\n" : "\nVerdict: %s.\n", text);
}

static void
print_diff(FILE *file, const struct diff *d, enum format format)
{
	struct grid results = { result_columns, COUNT(result_columns), d->results.at, d->results.n,
		sizeof(struct result) };
	struct grid findings = { finding_columns, COUNT(finding_columns), d->findings.at,
		d->findings.n, sizeof(struct finding) };
	struct json_writer j = { file, 3, 0, false };

	if (format == FORMAT_CSV) {
		grid_print_csv(
		    file, d->options->table == TABLE_OPS ? &findings : &results, 0, true);
	} else if (format == FORMAT_JSON) {
		json_open(&j, NULL, '{');
		json_raw(&j, "regression", d->counts[RULING_SLOWER] > 0 ? "true" : "false");
		json_number(&j, "threshold_percent", d->threshold);
		grid_print_json(&j, "results", &results);
		grid_print_json(&j, "ops", &findings);
		json_open(&j, "notes", '[');
		EACH(note, d->names.notes)
			json_string(&j, NULL, *note);
		json_close(&j, ']');
		json_close(&j, '}');
	} else {
		print_for_people(file, d, &results, findings, format == FORMAT_MD);
	}
}

int
cmd_diff(struct options *o, struct error *err)
{
	struct diff d = { o, o->threshold >= 0 ? o->threshold : DEFAULT_THRESHOLD };
	struct report report;
	struct atomic_file out;
	int result = report_init(&report, o, err);

	if (result == 0 && report.format > FORMAT_MD)
		result = error_set(
		    err, "diff writes table, json, csv or md, not %s", format_names[report.format]);
	if (result == 0 && (result = compare_all(&d, err)) == 0 &&
	    (result = atomic_file_open(&out, o->output, err)) == 0) {
		print_diff(out.file, &d, report.format);
		result =
		    atomic_file_commit(&out, NULL, 0, err) == -1 ? -1 : d.counts[RULING_SLOWER] > 0;
	}
	profile_free(&d.names);
	free(d.results.at);
	free(d.findings.at);
	return result;
}
