/* Reading the command line. */
#ifndef PARSE_H
#define PARSE_H

#include "tui/common/options.h"

/*
 * Fills in the options and checks them.  They point into `argv`, and need options_free() even if
 * this fails.
 */
int parse_command_line(struct options *o, char *argv[], struct error *err);

#endif
