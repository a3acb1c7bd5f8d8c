/* A table: a profile's variants over a window, added up into rows. */
#ifndef OP_TABLE_H
#define OP_TABLE_H

#include "core/analysis/run_summary.h"

enum row_kind { ROW_PLAIN, ROW_DATA, ROW_GAPS };

/* What else differs from the table that a row was compared with. */
enum change {
	CHANGE_NONE,
	CHANGE_NEW,
	CHANGE_GONE,
	CHANGE_SHAPE,
	CHANGE_MORE_CALLS,
	CHANGE_FEWER_CALLS
};

struct op_row {
	struct scope scope; /* Its name, and what opening it narrows a query to. */
	const char *title;  /* The name, with its process where that is needed. */
	const char *device;
	uint64_t id; /* The same for the same row of another table or profile. */
	enum row_kind kind;
	bool divisible; /* A node with others under it. */

	struct stats stats; /* Of every call in the window.  They give the figures for one call. */
	struct tally sums;  /* Less the runs that have not ended, if the table is by the run. */
	struct tally whole; /* The part in finished runs, and so none outside runs. */
	uint64_t phase_ns[PHASES]; /* Of the sums. */
	const char *op;		   /* The one op that is in it, unless it is `mixed`. */
	bool mixed;
	uint64_t weight_ns; /* Self time, as it counts for the share and the order. */
	double share;	    /* In percent. */
	double variance;    /* Of its self time, summed over its calls. */

	/* Of a process's row; else zero.  Its data time is that in finished runs. */
	double own_runs, run_ns;
	uint64_t data_ns;
	const char *top_op;

	/* From row_changes_fill(), for one unit of work.  NAN before that. */
	double then_ns, change_ns, noise_ns;
	enum change change;
};

struct shape {
	uint64_t row, inputs; /* A row's id and a hash. */
};

struct op_table {
	const struct source *source; /* Of the run, in a window of one run. */
	struct query query;
	VEC(struct op_row) rows;
	VEC(struct shape) shapes;
	VEC(const char *) devices; /* Every one in the window, whichever the query names. */

	struct run_summary runs;
	const struct run *run; /* In a window of one run. */
	uint64_t elapsed_ns;

	/* Figures are for one unit of work: a run, else a second, else the whole. */
	enum per { PER_RUN, PER_SECOND, PER_WHOLE } per;
	double units;
	double run_ns; /* The mean run that the rows are a part of, or NAN. */

	/* Of the device's time, whatever the filter and the scopes. */
	uint64_t phase_ns[PHASES], gaps_ns;
	double outside_share;	 /* The percentage of op time that is in no run. */
	double unfinished_share; /* And that which is left out, as its runs have not ended. */
	uint64_t spans;
	const char *versus; /* What it was compared with: "best", "baseline", or NULL. */
};

/* Rows come by self time.  The profile only gains interned names. */
void op_table_build(struct op_table *t, struct profile *p, const struct query *q);
void op_table_free(struct op_table *t);

/* A row's figures for one unit of work; NAN if unknown. */
double op_row_units(const struct op_table *t, const struct op_row *row);
double op_row_unit_ns(const struct op_table *t, const struct op_row *row);
double op_row_unit_calls(const struct op_table *t, const struct op_row *row);

/* Adds a row up into another, such as "(13 more)". */
void op_row_add(struct op_row *sum, const struct op_row *row);

/*
 * Replaces a device's data rows by one.  If one op, such as a loader, encloses the others, its
 * calls and their spread stand for the whole.
 */
void op_table_fold_data(struct op_table *t, const char *device);

#endif
