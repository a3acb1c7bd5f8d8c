/* What is around every view: the tabs above, and the news and the key bar below. */
#ifndef FRAME_H
#define FRAME_H

#include "tui/views/shared/app.h"

/* Draws the whole screen on a blank canvas, with the view in front inside the frame. */
void frame_draw(struct app *app, struct canvas *canvas);

#endif
