#include <bsd/stdlib.h>
#include <limits.h>

#include "collectors/engine_names.h"
#include "tui/common/options.h"
#include "tui/report/report.h"

#define AT(field) offsetof(struct options, field)

const char *const command_names[] = { "demo", "report", "exec", "list", "diff", "bench", NULL };

static const char *const table_names[] = { "ops", "runs", "history", "calls", "bench", NULL };

enum commands {
	DIFF = 1 << COMMAND_DIFF,
	EXEC = 1 << COMMAND_EXEC,
	WATCHING = 1 << COMMAND_WATCH | 1 << COMMAND_DEMO | 1 << COMMAND_REPORT,
	TABLES = WATCHING | 1 << COMMAND_BENCH,
	SCREENS = TABLES & ~(1 << COMMAND_REPORT),
	PRINTING = TABLES | DIFF | 1 << COMMAND_LIST
};

/* clang-format off */
const struct option_spec option_specs[] = {
	{ "pid",      'p', OPTION_PIDS,    0,                  "PID",    "attach to these", NULL },
	{ "format",   'f', OPTION_CHOICE,  AT(format),         "NAME",   "json, csv, md...", format_names, PRINTING },
	{ "output",   'o', OPTION_TEXT,    AT(output),         "FILE",   "write a report", NULL, PRINTING },
	{ "table",    0,   OPTION_CHOICE,  AT(table),          "NAME",   "ops, runs, calls...", table_names, TABLES | DIFF },
	{ "window",   0,   OPTION_CHOICE,  AT(window),         "NAME",   "all, best, last...", window_names, TABLES },
	{ "group-by", 'g', OPTION_CHOICE,  AT(group),          "KEY",    "op, node, inputs...", group_names, TABLES | DIFF },
	{ "sort",     's', OPTION_TEXT,    AT(sort),           "COLUMN", "self, calls, p99...", NULL, TABLES },
	{ "top",      'n', OPTION_COUNT,   AT(top),            "N",      "only N rows", NULL, TABLES | DIFF },
	{ "label",    0,   OPTION_TEXT,    AT(label),          "NAME",   "only these runs", NULL, TABLES | DIFF },
	{ "filter",   0,   OPTION_TEXT,    AT(filter),         "LIST",   "as in conv,!bwd", NULL, TABLES | DIFF },
	{ "baseline", 0,   OPTION_TEXT,    AT(baseline),       "FILE",   "compare with it", NULL, TABLES },
	{ "threshold", 0,  OPTION_PERCENT, AT(threshold),      "PCT",    "for diff; default 3", NULL, DIFF },
	{ "warmup",   0,   OPTION_WARMUP,  AT(target.recording.warmup),  "N",      "drop the first runs", NULL, TABLES | DIFF | EXEC },
	{ "sample",   0,   OPTION_SAMPLE,  AT(target.recording.sample),  "N|auto", "record 1 run in N", NULL },
	{ "standby",  0,   OPTION_FLAG,    AT(target.recording.standby), NULL,     "record if watched", NULL },
	{ "engines",  0,   OPTION_ENGINES, AT(target.recording.engines), "LIST",   "as in torch or !ggml", engine_names, WATCHING | EXEC },
	{ "every",    0,   OPTION_SECONDS, AT(every),          "SECS",   "report repeatedly", NULL, TABLES },
	{ "duration", 0,   OPTION_SECONDS, AT(duration),       "SECS",   "then stop", NULL, TABLES },
	{ "delay",    'd', OPTION_SECONDS, AT(delay),          "SECS",   "between refreshes", NULL, SCREENS },
	{ "ssh",      0,   OPTION_TEXT,    AT(target.remote.hosts),   "HOSTS",  "on these, as in a,b", NULL },
	{ "ssh-command", 0, OPTION_TEXT,   AT(target.remote.ssh),     "C",      "default ssh", NULL },
	{ "remote-path", 0, OPTION_TEXT,   AT(target.remote.path), "P",  "default optop", NULL },
	{ "theme",    0,   OPTION_TEXT,    AT(theme),          "NAME",   "light, nord...", NULL, SCREENS },
	{ "ascii",    0,   OPTION_FLAG,    AT(ascii),          NULL,     "draw in ASCII", NULL, PRINTING },
	{ "help",     'h', OPTION_FLAG,    AT(help),           NULL,     "more: man optop", NULL },
	{ "version",  'V', OPTION_FLAG,    AT(version),        NULL,     "print it", NULL },
	{ "inputs",   0,   OPTION_TEXT,    AT(bench.inputs),   "LIST",   "a row for each set", NULL },
	{ "category", 0,   OPTION_TEXT,    AT(bench.category), "NAME",   "gemm, loss...", NULL },
	{ "all",      0,   OPTION_FLAG,    AT(bench.all),      NULL,     "the whole catalogue", NULL },
	{ "list",     0,   OPTION_FLAG,    AT(bench.list),     NULL,     "only print it", NULL },
	{ "from",     0,   OPTION_TEXT,    AT(bench.from),     "FILE",   "a profile's top ops", NULL },
	{ "profiler", 0,   OPTION_CHOICE,  AT(bench.profiler), "NAME",   "native or python", profiler_names },
	{ "backward", 0,   OPTION_FLAG,    AT(bench.backward), NULL,     "time that too", NULL },
	{ "runs",     0,   OPTION_COUNT,   AT(bench.runs),     "N",      "default 100", NULL },
	{ "batch",    0,   OPTION_COUNT,   AT(bench.batch),    "N",      "calls in a run", NULL },
	{ "dtype",    0,   OPTION_TEXT,    AT(bench.dtype),    "NAME",   "default float32", NULL },
	{ "device",   0,   OPTION_TEXT,    AT(bench.device),   "NAME",   "default cpu", NULL },
	{ "threads",  0,   OPTION_COUNT,   AT(bench.threads),  "N",      "for each op", NULL },
	{ "python",   0,   OPTION_TEXT,    AT(bench.python),   "PATH",   "default python3", NULL },
	{ NULL, 0, OPTION_FLAG, 0, NULL, NULL, NULL },
};

static const char usage[] =
    "usage: optop [COMMAND] [OPTIONS] [-- CMD | -p PID | FILE...]\n"
    "  optop -- python train.py         start a program and watch its operators\n"
    "  optop [-p PID] | optop list      watch one that is running | list them\n"
    "  optop report -o a.json -- CMD    no screen: print a table, or save a snapshot\n"
    "  optop trace.json.gz              open a snapshot, or another tool's profile\n"
    "  optop diff old.json new.json     say what changed; exit with 1 if slower\n"
    "  optop exec -- CMD | optop demo   start CMD, to watch later | try optop out\n"
    "  optop bench torch.mm             time single operators: optop bench --help\n";

static const char bench_usage[] =
    "usage: optop bench [OPTIONS] [OP... | --category NAME | --all | --from FILE]\n"
    "  optop bench torch.add --inputs '[{\"args0\": [512,512], \"args1\": [512]}]'\n"
    "  optop bench --category reduction --backward -o reduction.md\n"
    "  optop bench --from snapshot.json --top 5\n"
    "\n"
    "In a set of inputs, keys that start with args are positional. [2,3] is a random\n"
    "tensor, [[2,3],[2,3]] a list of them, and {\"value\": [2,3]} the list itself.\n"
    "--warmup N (default 25), --top N (ops of --from), --format, -o, --baseline.\n";
/* clang-format on */

static bool
is_for_bench(const struct option_spec *spec)
{
	return spec->offset - AT(bench) < sizeof(struct bench);
}

void
options_help(FILE *file, bool bench)
{
	const struct option_spec *shown[COUNT(option_specs)] = { NULL };
	size_t n = 0, rows;

	for (const struct option_spec *spec = option_specs; spec->name != NULL; spec++)
		if (is_for_bench(spec) == bench)
			shown[n++] = spec;
	rows = (n + 1) / 2;
	fprintf(file, "%s\n", bench ? bench_usage : usage);
	for (size_t i = 0; i < 2 * rows; i++) {
		const struct option_spec *spec = shown[i / 2 + i % 2 * rows];
		char name[32] = "  ";

		if (spec != NULL) {
			if (spec->letter != 0)
				snprintf(name, sizeof(name), "-%c", spec->letter);
			append(name, sizeof(name), " --%s %s", spec->name,
			    spec->argument != NULL ? spec->argument : "");
			fprintf(file, "%-19s %-*s", name, i % 2 == 0 ? 20 : 0, spec->help);
		}
		if (i % 2 == 1)
			fputc('\n', file);
	}
}

int
choose(const char *const *choices, const char *name, const char *what, struct error *err)
{
	char list[512] = "";

	for (int i = 0; choices[i] != NULL; i++) {
		if (text_is(choices[i], name))
			return i;
		append(list, sizeof(list), "%s%s", i > 0 ? ", " : "", choices[i]);
	}
	return error_set(err, "%s: no \"%s\"; choose from: %s", what, name, list);
}

static int
set_pids(struct options *o, const char *list, struct error *err)
{
	for (const char *p = list;; p++) {
		char *end;
		long pid = strtol(p, &end, 10);

		if (pid <= 0 || pid > INT_MAX || (*end != ',' && *end != '\0'))
			return error_set(err,
			    "-p: \"%s\" is not a list of process ids, such as 41872,41873", list);
		*PUSH(o->target.pids) = (pid_t)pid;
		if (*(p = end) == '\0')
			return 0;
	}
}

static int
check_engines(const char *list, const char *what, struct error *err)
{
	const char *mistake = engines_mistake(list);
	char word[64];

	if (mistake == NULL)
		return 0;
	snprintf(word, sizeof(word), "%.*s", (int)strcspn(mistake, ", "), mistake);
	choose(engine_names, word, what, err);
	append(err->text, sizeof(err->text), "; !NAME for all but one; or none");
	return -1;
}

static int
set_option(struct options *o, const struct option_spec *spec, const char *value, struct error *err)
{
	void *field = (char *)o + spec->offset;
	long least = spec->type != OPTION_WARMUP, count;
	const char *bad = NULL;
	char name[32], *end;

	snprintf(name, sizeof(name), "--%s", spec->name);
	switch (spec->type) {
	case OPTION_FLAG:
		*(bool *)field = true;
		return 0;
	case OPTION_PIDS:
		return set_pids(o, value, err);
	case OPTION_CHOICE:
		return (*(int *)field = choose(spec->choices, value, name, err)) == -1 ? -1 : 0;
	case OPTION_SECONDS:
		*(double *)field = strtod(value, &end);
		if (*end != '\0' || !(*(double *)field >= 0.01 && *(double *)field <= 1e9))
			return error_set(err, "%s: \"%s\" is not a number of seconds, from 0.01 up",
			    name, value);
		return 0;
	case OPTION_PERCENT:
		*(double *)field = strtod(value, &end);
		if (end == value || end[*end == '%'] != '\0' || !(*(double *)field >= 0))
			return error_set(
			    err, "%s: \"%s\" is not a percentage, such as 3 or 2.5%%", name, value);
		return 0;
	case OPTION_ENGINES:
		*(const char **)field = value;
		return check_engines(value, name, err);
	case OPTION_TEXT:
		*(const char **)field = value;
		return 0;
	default:
		count = (long)strtonum(value, least, 999999999, &bad);
		if ((bad != NULL || *value < '0') &&
		    !(spec->type == OPTION_SAMPLE && text_is(value, "auto")))
			return error_set(err, "%s: \"%s\" is not a whole number from %ld up%s",
			    name, value, least, spec->type == OPTION_SAMPLE ? ", or auto" : "");
		if (spec->type == OPTION_COUNT)
			*(long *)field = count;
		else
			*(const char **)field = value;
		return 0;
	}
}

/* `*attached` is a value within the same word, or NULL. */
static const struct option_spec *
find_option(const char *word, const char **attached, struct error *err)
{
	size_t size = strcspn(word + 2, "=");
	char list[768] = "";

	for (const struct option_spec *spec = option_specs; spec->name != NULL; spec++) {
		if (word[1] == '-' ?
			strlen(spec->name) == size && strncmp(spec->name, word + 2, size) == 0 :
			word[1] == spec->letter) {
			*attached = word[1] == '-' ? word + 2 + size : word + 2;
			*attached = **attached == '\0' ? NULL : *attached + (word[1] == '-');
			return spec;
		}
		append(list, sizeof(list), " --%s", spec->name);
	}
	error_set(err, "no option %.*s; there are:%s", (int)size + 2, word, list);
	return NULL;
}

/* Returns how many more words it took, or -1. */
static int
take_option(struct options *o, char *const *words, struct error *err)
{
	const char *value;
	const struct option_spec *spec = find_option(words[0], &value, err);
	bool next = spec != NULL && spec->type != OPTION_FLAG && value == NULL;

	if (spec == NULL)
		return -1;
	o->given |= UINT64_C(1) << (spec - option_specs);
	if (is_for_bench(spec))
		o->bench_option = spec->name;
	if (spec->type == OPTION_FLAG && value != NULL)
		return error_set(err, "--%s takes no value", spec->name);
	if (next && ((value = words[1]) == NULL || text_is(value, "--")))
		return error_set(err, "%s needs a value: %s", words[0], spec->argument);
	return set_option(o, spec, value, err) == -1 ? -1 : next;
}

static int
check_bench(const struct options *o, struct error *err)
{
	const struct bench *b = &o->bench;
	const struct target *t = &o->target;
	bool named = b->ops.n > 0 || b->category != NULL;

	if (t->launch.command != NULL || t->pids.n > 0 || t->recording.sample != NULL ||
	    t->recording.standby)
		return error_set(err, "bench takes no command, pid, --sample or --standby");
	if (named + b->all + (b->from != NULL) > 1)
		return error_set(err, "bench takes one of: ops and --category, --all, or --from");
	if (!named && !b->all && b->from == NULL && !b->list)
		return error_set(err,
		    "bench needs an op, --category, --all or --from; try: optop bench torch.mm");
	if (b->inputs != NULL && b->ops.n == 0)
		return error_set(err,
		    "--inputs is for the ops that you name: optop bench torch.add --inputs LIST");
	if (b->from != NULL && (o->baseline != NULL || b->backward))
		return error_set(err,
		    "--from times each op as the job called it, so it takes no --baseline or --backward");
	return 0;
}

static int
check(const struct options *o, struct error *err)
{
	const struct target *t = &o->target;
	int kinds = (t->files.n > 0) + (t->pids.n > 0) + (t->launch.command != NULL);
	bool starts = t->launch.command != NULL || o->command == COMMAND_DEMO;

	if (t->remote.hosts != NULL && o->command != COMMAND_WATCH && o->command != COMMAND_REPORT)
		return error_set(err, "%s takes no --ssh%s", command_names[o->command - 1],
		    o->command == COMMAND_LIST ? "; try: optop --ssh HOST -g process" : "");
	EACH(file, t->files)
		if (t->remote.hosts != NULL && text_is(*file, "-"))
			return error_set(
			    err, "standard input is on this host, so it cannot go with --ssh");
	if (o->command == COMMAND_BENCH)
		return check_bench(o, err);
	if (o->bench_option != NULL)
		return error_set(err, "--%s is an option of `optop bench`", o->bench_option);
	if (t->launch.command != NULL && t->launch.command[0] == NULL)
		return error_set(err, "no command after --; try: optop -- python train.py");
	if (o->command == COMMAND_EXEC && (t->launch.command == NULL || kinds > 1))
		return error_set(
		    err, "exec takes a command after --; try: optop exec -- python train.py");
	if (o->command == COMMAND_DIFF && (t->files.n != 2 || kinds > 1))
		return error_set(err, "diff takes two files or two folders: optop diff OLD NEW");
	if (kinds > 1)
		return error_set(err, "give one kind of source: files, -p PID, or -- CMD");
	if (kinds > 0 && (o->command == COMMAND_DEMO || o->command == COMMAND_LIST))
		return error_set(
		    err, "%s takes no file, pid or command", command_names[o->command - 1]);
	if (!starts && (t->recording.sample != NULL || t->recording.standby))
		return error_set(
		    err, "--sample and --standby apply only to a command that optop starts");
	if (!starts && t->recording.warmup != NULL && t->files.n == 0)
		return error_set(
		    err, "--warmup cannot change a running process; press r to count from now");
	if (starts && t->recording.engines == NULL)
		return check_engines(getenv(ENGINES_VARIABLE), ENGINES_VARIABLE, err);
	return 0;
}

int
options_parse(struct options *o, char *argv[], struct error *err)
{
	bool first = true;
	int taken;

	*o = (struct options){ .format = UNSET,
		.table = UNSET,
		.window = UNSET,
		.group = UNSET,
		.threshold = -1,
		.bench.profiler = UNSET };
	while (o->target.launch.command == NULL && *++argv != NULL) {
		if (text_is(*argv, "--")) {
			o->target.launch.command = argv + 1;
		} else if ((*argv)[0] == '-' && (*argv)[1] != '\0') {
			if ((taken = take_option(o, argv, err)) == -1)
				return -1;
			argv += taken;
		} else {
			if (first && (taken = choose(command_names, *argv, "", err)) != -1)
				o->command = (enum command)(taken + 1);
			else if (o->command == COMMAND_BENCH)
				*PUSH(o->bench.ops) = *argv;
			else
				*PUSH(o->target.files) = *argv;
			first = false;
		}
	}
	return o->help || o->version ? 0 : check(o, err);
}

/* What else it needs, as the end of a sentence; or NULL. */
static const char *
unmet_need(const struct options *o, const struct option_spec *spec)
{
	const struct target *t = &o->target;

	if (spec->type == OPTION_ENGINES && t->launch.command == NULL)
		return "a command that optop starts";
	if ((spec->offset == AT(target.remote.ssh) || spec->offset == AT(target.remote.path)) &&
	    t->remote.hosts == NULL)
		return "--ssh";
	return NULL;
}

/* These have always been accepted, so a script that has one must go on working. */
void
options_warn(const struct options *o)
{
	const char *command =
	    o->command != COMMAND_WATCH ? command_names[o->command - 1] : "the dashboard";

	_Static_assert(COUNT(option_specs) <= 64, "each has a bit");
	for (const struct option_spec *spec = option_specs; spec->name != NULL; spec++) {
		if (!(o->given >> (spec - option_specs) & 1))
			continue;
		if (spec->commands != 0 && !(spec->commands >> o->command & 1))
			print_line(stderr,
			    "optop: warning: --%s does not apply to %s, and is ignored", spec->name,
			    command);
		else if (unmet_need(o, spec) != NULL)
			print_line(stderr, "optop: warning: --%s is ignored without %s", spec->name,
			    unmet_need(o, spec));
	}
}

void
options_free(struct options *o)
{
	free(o->target.files.at);
	free(o->target.pids.at);
	free(o->bench.ops.at);
}
