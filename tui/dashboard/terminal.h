/* The terminal.  Only terminal.c knows of curses. */
#ifndef TERMINAL_H
#define TERMINAL_H

#include "tui/dashboard/keys.h"
#include "tui/common/settings.h"

struct terminal;

/* Whether there is a keyboard, and a terminal that can move its cursor. */
bool terminal_usable(void);

/* From here until terminal_close(), a crash restores the terminal too. */
struct terminal *terminal_open(bool mouse, struct error *err);
void terminal_close(struct terminal *t);

int terminal_fd(const struct terminal *t); /* Of the keyboard. */
void terminal_set_theme(struct terminal *t, const struct theme *theme);

/* Gives the canvas the terminal's present size, and blanks it. */
void terminal_fit(struct terminal *t, struct canvas *canvas);

/* Sends what has changed. */
void terminal_show(struct terminal *t, const struct canvas *canvas);
void terminal_repaint(struct terminal *t);
void terminal_suspend(struct terminal *t);

/* K_NONE when no more are waiting. */
struct key_press terminal_key(struct terminal *t);

/* Whether input that polls as ready is really the end of it. */
bool terminal_gone(const struct terminal *t);

#endif
