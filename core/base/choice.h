/* Picking a name from a list of choices, which ends with NULL. */
#ifndef CHOICE_H
#define CHOICE_H

#include "core/base/base.h"

/* The name's index, or -1. */
int choice_index(const char *const *choices, const char *name);

/* The same, with an error that starts with `what` and lists the choices. */
int choice_require(
    const char *const *choices, const char *name, const char *what, struct error *err);

#endif
