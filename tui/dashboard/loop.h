/* The live screen. */
#ifndef LOOP_H
#define LOOP_H

#include "tui/common/options.h"

/* Returns the exit status, or -1. */
int dashboard_run(struct options *options, struct error *err);

#endif
