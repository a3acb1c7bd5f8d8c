#include <sys/stat.h>

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "collectors/files/folder.h"

static int
name_order(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

static bool
is_visible_file(DIR *dir, const char *name)
{
	struct stat status;

	return name[0] != '.' && fstatat(dirfd(dir), name, &status, 0) == 0 &&
	    S_ISREG(status.st_mode);
}

int
folder_list(const char *path, struct names *names, struct error *err)
{
	DIR *dir = opendir(path);
	const struct dirent *entry;

	*names = (struct names){ 0 };
	if (dir == NULL)
		return error_set(err, "%s: %s", path, strerror(errno));
	while ((entry = readdir(dir)) != NULL)
		if (is_visible_file(dir, entry->d_name))
			*PUSH(names->all) = xformat("%s", entry->d_name);
	closedir(dir);
	SORT(names->all, name_order);
	return 0;
}

void
names_free(struct names *names)
{
	EACH(name, names->all)
		free(*name);
	free(names->all.at);
}
