/* What keys do. */
#ifndef ACTIONS_H
#define ACTIONS_H

#include "tui/dashboard/keys.h"
#include "tui/views/shared/app.h"

/*
 * Gives a key to the prompt, else to the view in front, else does what the key does everywhere.
 * Returns what only the main loop can do: REQUEST_THEME, _REDRAW, _SUSPEND, _QUIT, or _NONE.
 */
enum request actions_press(struct app *app, struct key_press press);

#endif
