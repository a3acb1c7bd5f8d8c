#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "core/base/markdown.h"

void
markdown_text(FILE *file, const char *text)
{
	for (const char *p = text; *p != '\0'; p++) {
		/* An underscore within a word is plain, and names are full of them. */
		bool inner = *p == '_' && p > text && isalnum((unsigned char)p[-1]) &&
		    isalnum((unsigned char)p[1]);

		if (*p == '<' || *p == '>' || *p == '&')
			fputs(*p == '<' ? "&lt;" : *p == '>' ? "&gt;" : "&amp;", file);
		else if (!inner && strchr("\\`*_[]|~$", *p) != NULL)
			fprintf(file, "\\%c", *p);
		else
			fputc((unsigned char)*p < ' ' || *p == 0x7f ? ' ' : *p, file);
	}
}
