/* Whether the options that were given make sense together. */
#ifndef CHECK_H
#define CHECK_H

#include "tui/common/options.h"

int check_options(const struct options *o, struct error *err);

/* A list of engines, or NULL.  `what` says where it came from. */
int check_engines(const char *list, const char *what, struct error *err);

/* Warns of options that do not apply.  They are no error, since scripts may rely on that. */
void check_ignored(const struct options *o);

#endif
