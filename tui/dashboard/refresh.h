/* Keeps the cache in step with the profile and with what the user has asked for. */
#ifndef REFRESH_H
#define REFRESH_H

#include "tui/views/shared/app.h"

/* Builds a stale model again, for the view in front.  Call this before using the model. */
void refresh_model(struct app *app);

#endif
