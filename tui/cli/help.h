/* `optop --help`. */
#ifndef HELP_H
#define HELP_H

#include <stdbool.h>
#include <stdio.h>

/* With `bench`, the usage and options of `optop bench` in place of the usual ones. */
void help_print(FILE *file, bool bench);

#endif
