/* What differs between two tables, and whether it is more than noise. */
#ifndef ROW_CHANGES_H
#define ROW_CHANGES_H

#include "core/analysis/op_table.h"

#define CAUSES_MAX 3

extern const char *const change_names[];

/* Why runs take longer, or less long, than some others. */
struct why {
	enum { WHY_UNKNOWN, WHY_TOO_FEW, WHY_STEADY, WHY_CHANGED } verdict;
	const char *versus;
	double change_ns, noise_ns;
	struct cause {
		const char *name;
		double change_ns;
		enum change change;
	} causes[CAUSES_MAX];
	size_t ncauses;
};

/*
 * Fills in each row's change since `then`, if the two measure the same unit of work.  With `gone`,
 * rows that only `then` has are added; their names stay those of its profile.
 */
void row_changes_fill(
    struct op_table *now, const struct op_table *then, const char *versus, bool gone);

/*
 * Compares a table with the same query on the baseline, or without one on the best run.  If `keep`
 * is not NULL, it gets that other table, if there was one.
 */
void row_changes_from_reference(struct op_table *t, struct profile *p, struct profile *baseline,
    bool gone, struct op_table *keep);

/* By time gained or lost, never by ratio; changes within the noise come last. */
void row_changes_sort(struct op_table *t);

/* Whether a row that has been compared moved by more than its spread. */
bool op_row_changed(const struct op_row *row);

/* Fills in the rows behind a change of why->change_ns, largest first. */
void why_find_causes(struct why *why, const struct op_table *compared);

/* Explains a label's runs: against the minute before if they have changed, else the reference. */
void why_explain(
    struct why *why, struct profile *p, struct profile *baseline, const struct query *q);

/* The same from a plain table of ops and its reference, if the caller has them anyway. */
void why_explain_tables(struct why *why, struct profile *p, const struct op_table *now,
    const struct op_table *reference);

#endif
