#include <sys/stat.h>

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/text.h"
#include "tui/report/atomic_file.h"

static int
fail(struct atomic_file *out, struct error *err)
{
	error_set(err, "%s: %s", out->path != NULL ? out->path : "standard output",
	    strerror(errno != 0 ? errno : EIO));
	atomic_file_abandon(out);
	return -1;
}

static FILE *
open_temporary(struct atomic_file *out, const struct stat *old)
{
	FILE *file;

	out->temporary = xformat("%s.%d.tmp", out->path, (int)getpid());
	unlink(out->temporary);
	if ((file = fopen(out->temporary, "wxe")) != NULL && old != NULL)
		fchmod(fileno(file), old->st_mode & 0777);
	return file;
}

int
atomic_file_open(struct atomic_file *out, const char *path, struct error *err)
{
	struct stat status;
	bool exists;

	*out = (struct atomic_file){ stdout, NULL, NULL };
	if (path == NULL || text_is(path, "-") || text_is(path, "/dev/stdout"))
		return 0;
	exists = stat(path, &status) == 0;
	/* A symbolic link stays one. */
	if (!exists || !S_ISREG(status.st_mode) || (out->path = realpath(path, NULL)) == NULL)
		out->path = xformat("%s", path);
	if (exists && !S_ISREG(status.st_mode))
		out->file = fopen(path, "we");
	else
		out->file = open_temporary(out, exists ? &status : NULL);
	return out->file != NULL ? 0 : fail(out, err);
}

int
atomic_file_create(
    struct atomic_file *out, const char *stem, const char *extension, struct error *err)
{
	*out = (struct atomic_file){ .path = xformat("%s.%s", stem, extension) };
	for (int n = 2; (out->file = fopen(out->path, "wxe")) == NULL && errno == EEXIST; n++) {
		free(out->path);
		out->path = xformat("%s-%d.%s", stem, n, extension);
	}
	if (out->file == NULL)
		return fail(out, err);
	out->temporary = xformat("%s", out->path);
	return 0;
}

int
atomic_file_commit(struct atomic_file *out, char *name, size_t size, struct error *err)
{
	FILE *file = out->file;

	if (fflush(file) == EOF || ferror(file) ||
	    (out->temporary != NULL && fsync(fileno(file)) == -1))
		return fail(out, err);
	out->file = NULL;
	if ((file != stdout && fclose(file) == EOF) ||
	    (out->temporary != NULL && rename(out->temporary, out->path) == -1))
		return fail(out, err);
	if (name != NULL)
		snprintf(name, size, "%s", out->path);
	free(out->temporary);
	out->temporary = NULL;
	atomic_file_abandon(out);
	return 0;
}

void
atomic_file_abandon(struct atomic_file *out)
{
	if (out->file != NULL && out->file != stdout)
		fclose(out->file);
	if (out->temporary != NULL)
		unlink(out->temporary);
	free(out->temporary);
	free(out->path);
	*out = (struct atomic_file){ 0 };
}

int
atomic_file_check(const char *path, struct error *err)
{
	struct atomic_file out;
	struct stat status;

	/* Opening a pipe would wait for its reader, and closing it would end that reader. */
	if (path == NULL || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode)))
		return 0;
	if (atomic_file_open(&out, path, err) == -1)
		return -1;
	atomic_file_abandon(&out);
	return 0;
}
