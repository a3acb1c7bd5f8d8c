/* Reading numbers, times and the cells of a row, as other tools write them. */
#ifndef FILE_PARSE_H
#define FILE_PARSE_H

#include "core/base/base.h"

/*
 * Reads a decimal number times 10^shift, exactly, and rounds it half up.  A comma that is followed
 * by a digit is a decimal point if `comma`.  Returns its end, or NULL if there is none that fits.
 */
const char *parse_decimal(const char *text, int shift, bool comma, int64_t *value);

/* Reads a number that is not negative and its unit, such as "1.25ms".  Returns its end, or NULL. */
const char *parse_time(const char *text, uint64_t *ns);

/* The time that follows some words, wherever they are in the line; UNKNOWN if there is none. */
uint64_t parse_time_after(const char *line, const char *words);

/* Splits a row in place, minding quotes, and trims its cells.  Returns how many. */
size_t parse_cells(char *line, char separator, char **cells, size_t most);

#endif
