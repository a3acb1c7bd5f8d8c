/* The syntax of --filter and OPTOP_FILTER.  liboptop shares this file, so it needs only libc. */
#ifndef FILTER_H
#define FILTER_H

#include <stdbool.h>

/*
 * `list` holds comma-separated substrings, in any case.  An op passes if none of the "!x" ones
 * matches, and one of the others does or there are no others.  Any argument may be NULL.
 */
bool filter_match(const char *list, const char *name, const char *node, const char *category);

#endif
