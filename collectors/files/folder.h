/* The files in a folder. */
#ifndef FOLDER_H
#define FOLDER_H

#include "core/base/base.h"

struct names {
	VEC(char *) all;
};

/* Its regular files, other than hidden ones, in an order in which rank2 comes before rank10. */
int folder_list(const char *path, struct names *names, struct error *err);
void names_free(struct names *names);

#endif
