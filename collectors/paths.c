#include <libgen.h>
#include <stdlib.h>

#include "collectors/paths.h"

char *
paths_installed(const char *relative)
{
	char *program = realpath("/proc/self/exe", NULL);
	const char *prefix = program != NULL ? dirname(dirname(program)) : "/usr";
	char *path = xformat("%s/%s", prefix, relative);

	free(program);
	return path;
}

char *
paths_user(const char *variable, const char *fallback, const char *relative)
{
	const char *base = getenv(variable), *home = getenv("HOME");

	if (base != NULL && base[0] == '/')
		return xformat("%s/optop/%s", base, relative);
	if (home != NULL && home[0] == '/')
		return xformat("%s/%s/optop/%s", home, fallback, relative);
	return NULL;
}
