/* The lines above a table, on the screen and in plain reports. */
#ifndef HEADER_LINES_H
#define HEADER_LINES_H

#include "core/analysis/row_changes.h"
#include "core/analysis/straggler.h"
#include "core/analysis/why.h"
#include "tui/draw/canvas.h"
#include "tui/draw/header_words.h"

/* For each phase, then for gaps. */
extern const char *const phase_words[PHASES + 1], *const phase_glyphs[PHASES + 1];

/* Each draws one row, starting at the pen.  The history, for a sparkline, may be NULL. */
void header_run(struct pen pen, const struct profile *p, const struct op_table *t,
    const struct history *history);
void header_why(struct pen pen, const struct why *why, const struct op_table *t);
void header_straggler(struct pen pen, const struct straggler *late);
void header_time(struct pen pen, const struct op_table *t);

#endif
