/* The lines above a table, on the screen and in plain reports. */
#ifndef HEADER_LINES_H
#define HEADER_LINES_H

#include "core/analysis/row_changes.h"
#include "core/analysis/straggler.h"
#include "core/base/units.h"
#include "tui/draw/canvas.h"

/* For each phase, then for gaps. */
extern const char *const phase_words[PHASES + 1], *const phase_glyphs[PHASES + 1];

/* Each draws one row, starting at the pen. */
void header_run(struct pen pen, const struct profile *p, const struct op_table *t,
    const struct history *history);
void header_why(struct pen pen, const struct why *why, const struct op_table *t);
void header_straggler(struct pen pen, const struct straggler *late);
void header_time(struct pen pen, const struct op_table *t);

/* "~1.6%", or for a large one "~50x". */
struct figure header_cost(double percent);

/* What qualifies the figures: losses, sampling, host time, cost.  It may be empty. */
void header_caveats(char *text, size_t size, const struct profile *p, const struct op_table *t,
    const char *trouble);

/* "train.py 41872", "4 processes". */
const char *header_sources(char *text, size_t size, const struct profile *p, uint64_t process);

#endif
