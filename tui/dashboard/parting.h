/* What the dashboard leaves behind: the file for -o, and a few lines in the scrollback. */
#ifndef PARTING_H
#define PARTING_H

#include "tui/report/report.h"
#include "tui/views/shared/app.h"

/* Writes the file for -o, if there is one.  The report is as report_init() left it. */
int parting_save(struct app *app, struct report *report, struct error *err);

/* Prints the top ops, the end of a failed job's log, and where to find the job again. */
void parting_print(const struct app *app);

#endif
