#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "core/base/markdown.h"

/* An underscore within a word is plain, and names are full of them. */
static bool
needs_backslash(const char *text, const char *p)
{
	if (*p == '_' && p > text && isalnum((unsigned char)p[-1]) && isalnum((unsigned char)p[1]))
		return false;
	return strchr("\\`*_[]|~$", *p) != NULL;
}

void
markdown_text(FILE *file, const char *text)
{
	for (const char *p = text; *p != '\0'; p++) {
		if (*p == '<')
			fputs("&lt;", file);
		else if (*p == '>')
			fputs("&gt;", file);
		else if (*p == '&')
			fputs("&amp;", file);
		else if (needs_backslash(text, p))
			fprintf(file, "\\%c", *p);
		else if ((unsigned char)*p < ' ' || *p == 0x7f)
			fputc(' ', file);
		else
			fputc(*p, file);
	}
}
