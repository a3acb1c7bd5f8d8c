/* Printing a profile, with no screen. */
#ifndef REPORT_H
#define REPORT_H

#include "core/grid/grid.h"
#include "core/formats/export.h"
#include "core/base/json_writer.h"
#include "tui/common/options.h"

enum format {
	FORMAT_TABLE,
	FORMAT_JSON,
	FORMAT_CSV,
	FORMAT_MD,
	FORMAT_TRACE,
	FORMAT_OPPERF,
	FORMAT_OPPERF_MD,
	FORMAT_IGNITE,
	FORMAT_PROMETHEUS
};

extern const char *const format_names[];

struct report {
	struct profile *profile, *baseline; /* The baseline may be NULL. */
	enum format format;
	enum table_kind table;
	struct query query;
	const char *sort;
	size_t top;		   /* 0 for all rows. */
	struct exported *exported; /* For Prometheus, from one report to the next; or NULL. */
	const char *trouble;	   /* The collector's, or NULL. */
	bool ascii;
	bool any_table; /* A benchmark's profile gets its own. */
	bool repeated;	/* One of several. */
	bool continued; /* More rows for the last one's headings. */
};

/* report.c */

/* Fills in all but the profiles from the options, and checks them. */
int report_init(struct report *r, const struct options *o, struct error *err);
int report_write(const struct report *r, FILE *file, struct error *err);
void print_note(FILE *file, enum format format, const char *note);
int report_save(const struct report *r, const char *path, struct error *err);

/* print.c: the first `top` rows of a grid, or with 0 all. */
void grid_print_text(FILE *file, const struct grid *grid, size_t top, bool heading, bool ascii);
void grid_print_csv(FILE *file, const struct grid *grid, size_t top, bool heading);
void grid_print_markdown(FILE *file, const struct grid *grid, size_t top, bool heading);
void grid_print_json(struct json_writer *j, const char *key, const struct grid *grid);

/* A line that holds names from outside, with whatever could steer a terminal replaced. */
void print_line(FILE *file, const char *format, ...) PRINTF(2, 3);

/* The terminal's width, or a generous one for a file. */
int print_width(FILE *file);

/* batch.c and diff.c: `optop report` and `optop diff`.  They return the exit status, or -1. */
int cmd_report(struct options *o, struct error *err);
int cmd_diff(struct options *o, struct error *err);

/* serve.c: the far end of --ssh. */
int cmd_stream(struct error *err);

#endif
