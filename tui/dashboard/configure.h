/* Sets the dashboard up from config.json and the command line. */
#ifndef CONFIGURE_H
#define CONFIGURE_H

#include "tui/report/report.h"
#include "tui/views/shared/app.h"

/*
 * Also fills in the report for -o.  A mistake on the command line is an error.  One in a file is a
 * message, and the defaults carry on.
 */
int configure_app(struct app *app, struct report *report, struct error *err);

#endif
