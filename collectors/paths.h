/* Where optop's files are: those that it was installed with, and the user's own. */
#ifndef PATHS_H
#define PATHS_H

#include "core/base/base.h"

/* A path under the folder that holds bin/optop, wherever that has been moved to.  Free it. */
char *paths_installed(const char *relative);

/* A path under optop's folder in $variable, or in ~/fallback.  NULL without a home.  Free it. */
char *paths_user(const char *variable, const char *fallback, const char *relative);

#endif
