/* Moving through the rows of the view in front, searching them, and sorting them. */
#ifndef BROWSE_H
#define BROWSE_H

#include "tui/dashboard/keys.h"
#include "tui/views/shared/app.h"

/* These take the request that they serve, as the table of actions wants. */
void browse_move(struct app *app, enum request request);
void browse_shift(struct app *app, enum request request);
void browse_step_sort(struct app *app, enum request request);
void browse_invert(struct app *app, enum request request);

/*
 * Goes to the next or the previous match.  REQUEST_SEARCH tries the cursor's own row first, since
 * the text is still being typed.
 */
void browse_find(struct app *app, enum request request);

/* A click on a heading sorts by that column, and one on a row selects the row. */
void browse_click(struct app *app, struct key_press click);

#endif
