/* Any grid as plain text, CSV, Markdown or JSON. */
#ifndef GRID_PRINT_H
#define GRID_PRINT_H

#include <stdio.h>

#include "core/base/json_writer.h"
#include "core/grid/grid.h"

/* These print the first `top` rows, or with 0 all. */
void grid_print_text(FILE *file, const struct grid *grid, size_t top, bool heading, bool ascii);
void grid_print_csv(FILE *file, const struct grid *grid, size_t top, bool heading);
void grid_print_markdown(FILE *file, const struct grid *grid, size_t top, bool heading);

/* An array with an object for each row. */
void grid_print_json(struct json_writer *json, const char *key, const struct grid *grid);

#endif
