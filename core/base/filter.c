#include <string.h>
#include <strings.h>

#include "core/base/filter.h"

/* One item of a filter. */
struct term {
	const char *text; /* Not terminated. */
	size_t size;
	bool excludes;
};

/* Reads the term that a list starts with, and returns the rest of the list. */
static const char *
read_term(const char *list, struct term *term)
{
	const char *end;

	list += strspn(list, ", ");
	term->excludes = *list == '!';
	if (term->excludes)
		list++;
	term->text = list;
	term->size = strcspn(list, ",");
	end = list + term->size;
	while (term->size > 0 && term->text[term->size - 1] == ' ')
		term->size--;
	return end;
}

static bool
contains(const char *text, const struct term *term)
{
	if (text == NULL)
		return false;
	for (; *text != '\0'; text++)
		if (strncasecmp(text, term->text, term->size) == 0)
			return true;
	return false;
}

bool
filter_match(const char *list, const char *name, const char *node, const char *category)
{
	bool selective = false, selected = false;

	while (list != NULL && *list != '\0') {
		struct term term;

		list = read_term(list, &term);
		if (term.size == 0)
			continue;
		if (!term.excludes)
			selective = true;
		if (contains(name, &term) || contains(node, &term) || contains(category, &term)) {
			if (term.excludes)
				return false;
			selected = true;
		}
	}
	return selected || !selective;
}
