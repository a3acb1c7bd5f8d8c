/* The command line. */
#ifndef OPTIONS_H
#define OPTIONS_H

#include <stdio.h>

#include "collectors/bench/bench.h"
#include "core/analysis/query.h"

enum command {
	COMMAND_WATCH,
	COMMAND_DEMO,
	COMMAND_REPORT,
	COMMAND_EXEC,
	COMMAND_LIST,
	COMMAND_DIFF,
	COMMAND_BENCH
};
enum table_kind { TABLE_OPS, TABLE_RUNS, TABLE_HISTORY, TABLE_CALLS, TABLE_BENCH };

#define UNSET (-1)

struct options {
	enum command command;
	struct target target;
	struct bench bench;
	const char *bench_option;	  /* One of those that were given, or NULL. */
	int format, table, window, group; /* Indexes among their choices, or UNSET. */
	const char *output, *sort, *label, *filter, *baseline, *theme;
	long top;		       /* 0 for all. */
	double delay, every, duration; /* Seconds, or 0. */
	double threshold;	       /* In percent, or negative. */
	bool ascii, help, version;
	uint64_t given; /* A bit for each of option_specs. */
};

enum option_type {
	OPTION_FLAG,
	OPTION_TEXT,
	OPTION_COUNT,
	OPTION_SECONDS,
	OPTION_PERCENT,
	OPTION_CHOICE,
	OPTION_PIDS,
	OPTION_WARMUP,
	OPTION_SAMPLE,
	OPTION_ENGINES
};

struct option_spec {
	const char *name;
	char letter;
	enum option_type type;
	size_t offset;
	const char *argument, *help;
	const char *const *choices;
	unsigned commands; /* Those that it applies to, a bit each; 0 for all. */
};

extern const struct option_spec option_specs[]; /* Ends with a NULL name. */
extern const char *const command_names[];	/* From COMMAND_DEMO on, then NULL. */

int options_parse(struct options *o, char *argv[], struct error *err);
void options_warn(const struct options *o); /* Of those that were given, and do not apply. */
void options_free(struct options *o);
void options_help(FILE *file, bool bench);
void options_complete(const char *previous, const char *typed);

/* The index of a name among NULL-terminated choices.  The error lists them. */
int choose(const char *const *choices, const char *name, const char *what, struct error *err);

#endif
