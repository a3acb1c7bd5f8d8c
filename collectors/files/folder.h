/* The files in a folder. */
#ifndef FOLDER_H
#define FOLDER_H

#include "core/base/base.h"

struct names {
	VEC(char *) all;
};

/* Lists the regular files that are not hidden, so ordered that rank2 comes before rank10. */
int folder_list(const char *path, struct names *names, struct error *err);
void names_free(struct names *names);

#endif
