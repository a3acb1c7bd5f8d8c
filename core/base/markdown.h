#ifndef MARKDOWN_H
#define MARKDOWN_H

#include <stdio.h>

/* Text that Markdown shows as it is. */
void markdown_text(FILE *file, const char *text);

#endif
