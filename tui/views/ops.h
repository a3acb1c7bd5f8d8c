/* What other views and the keys use of the Ops view. */
#ifndef OPS_H
#define OPS_H

#include "tui/views/shared/app.h"

/* Builds and sorts the model's table.  `reference`, if not NULL, gets what it was compared with. */
void ops_build_table(struct app *app, struct op_table *reference);

/* The row under the Ops view's cursor, or NULL if there are no rows. */
const struct op_row *ops_selected(const struct app *app);

/* Does what Enter does: lists what is in a row, or shows an op in detail. */
void ops_open_row(struct app *app, const struct op_row *row);

/* Lists what is in a row, in a given grouping. */
void ops_open_by(struct app *app, const struct op_row *row, enum group group);

/* Lists the processes, for the user to open one. */
void ops_pick_process(struct app *app);

#endif
