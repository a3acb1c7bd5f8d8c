/* The keys that write a file.  They overwrite nothing, and a failure is only a message. */
#ifndef SAVE_H
#define SAVE_H

#include "tui/views/shared/app.h"

void save_snapshot(struct app *app);

/* The table of the view in front, as CSV. */
void save_table(struct app *app);

#endif
