/* The syntax of --engines and OPTOP_ENGINES.  Guests share this file, so it needs only libc. */
#ifndef ENGINE_NAMES_H
#define ENGINE_NAMES_H

#include <stdbool.h>

#define ENGINES_VARIABLE "OPTOP_ENGINES"

extern const char *const engine_names[]; /* Ends with NULL. */

/*
 * `list` has names with commas between them.  An engine is chosen unless the list has "!name", or
 * has "none" or other names and not this one.  An empty or NULL list chooses all.
 */
bool engine_chosen(const char *list, const char *name);

/* The first word in the list that is no engine, or NULL.  It ends at a comma or a space. */
const char *engines_mistake(const char *list);

#endif
