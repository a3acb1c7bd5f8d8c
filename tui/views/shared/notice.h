/* What a view says when it has no rows to show. */
#ifndef NOTICE_H
#define NOTICE_H

#include "tui/views/shared/app.h"

void notice_draw(struct area area, const char *title, const char *advice);

/* Says why the profile has no ops, and what to do about that. */
void notice_draw_no_ops(const struct app *app, struct area area);

#endif
