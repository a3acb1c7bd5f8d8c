/* Keeps the cache in step with the profile and with what the user has asked for. */
#ifndef REFRESH_H
#define REFRESH_H

#include "tui/views/shared/app.h"

/* Builds the model for the view in front, if the model is stale.  Call this before using it. */
void refresh_model(struct app *app);

#endif
