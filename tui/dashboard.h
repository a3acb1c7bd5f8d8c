/* The live screen. */
#ifndef DASHBOARD_H
#define DASHBOARD_H

#include "tui/options.h"

/* Returns the exit status, or -1. */
int dashboard_run(struct options *o, struct error *err);

#endif
