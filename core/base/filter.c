#include <string.h>
#include <strings.h>

#include "core/base/filter.h"

static bool
contains(const char *text, const char *part, size_t size)
{
	for (; text != NULL && *text != '\0'; text++)
		if (strncasecmp(text, part, size) == 0)
			return true;
	return false;
}

bool
filter_match(const char *list, const char *name, const char *node, const char *category)
{
	bool selective = false, selected = false;

	while (list != NULL && *(list += strspn(list, ", ")) != '\0') {
		bool exclude = *list == '!';
		const char *part = list + exclude;
		size_t size = strcspn(part, ",");

		list = part + size;
		while (size > 0 && part[size - 1] == ' ')
			size--;
		if (size == 0)
			continue;
		selective |= !exclude;
		if (contains(name, part, size) || contains(node, part, size) ||
		    contains(category, part, size)) {
			if (exclude)
				return false;
			selected = true;
		}
	}
	return selected || !selective;
}
