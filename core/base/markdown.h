#ifndef MARKDOWN_H
#define MARKDOWN_H

#include <stdio.h>

/* Writes a text, escaped so that Markdown shows it as it is. */
void markdown_text(FILE *file, const char *text);

#endif
