#include "core/base/choice.h"
#include "core/base/text.h"

int
choice_index(const char *const *choices, const char *name)
{
	for (int i = 0; choices[i] != NULL; i++)
		if (text_is(choices[i], name))
			return i;
	return -1;
}

int
choice_require(const char *const *choices, const char *name, const char *what, struct error *err)
{
	int index = choice_index(choices, name);
	char list[512] = "";

	if (index != -1)
		return index;
	for (int i = 0; choices[i] != NULL; i++)
		append(list, sizeof(list), "%s%s", i > 0 ? ", " : "", choices[i]);
	return error_set(err, "%s: no \"%s\"; choose from: %s", what, name, list);
}
