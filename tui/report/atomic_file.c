#include <sys/stat.h>

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/text.h"
#include "tui/report/atomic_file.h"

static void
release(struct atomic_file *out)
{
	free(out->temporary);
	free(out->path);
	*out = (struct atomic_file){ 0 };
}

static int
fail(struct atomic_file *out, struct error *err)
{
	const char *name = out->path != NULL ? out->path : "standard output";
	int cause = errno != 0 ? errno : EIO;

	error_set(err, "%s: %s", name, strerror(cause));
	atomic_file_abandon(out);
	return -1;
}

static void
open_temporary(struct atomic_file *out)
{
	out->temporary = xformat("%s.%d.tmp", out->path, (int)getpid());
	unlink(out->temporary);
	out->file = fopen(out->temporary, "wxe");
}

/* The file keeps its permissions, and a symbolic link to it stays one. */
static void
open_replacement(struct atomic_file *out, const char *path, mode_t mode)
{
	out->path = realpath(path, NULL);
	if (out->path == NULL)
		out->path = xformat("%s", path);
	open_temporary(out);
	if (out->file != NULL)
		fchmod(fileno(out->file), mode & 0777);
}

int
atomic_file_open(struct atomic_file *out, const char *path, struct error *err)
{
	struct stat status;

	*out = (struct atomic_file){ .file = stdout };
	if (path == NULL || text_is(path, "-") || text_is(path, "/dev/stdout"))
		return 0;
	if (stat(path, &status) == -1) {
		out->path = xformat("%s", path);
		open_temporary(out);
	} else if (S_ISREG(status.st_mode)) {
		open_replacement(out, path, status.st_mode);
	} else {
		out->path = xformat("%s", path);
		out->file = fopen(path, "we");
	}
	if (out->file == NULL)
		return fail(out, err);
	return 0;
}

int
atomic_file_create(
    struct atomic_file *out, const char *stem, const char *extension, struct error *err)
{
	*out = (struct atomic_file){ .path = xformat("%s.%s", stem, extension) };
	out->file = fopen(out->path, "wxe");
	for (int n = 2; out->file == NULL && errno == EEXIST; n++) {
		free(out->path);
		out->path = xformat("%s-%d.%s", stem, n, extension);
		out->file = fopen(out->path, "wxe");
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

	if (fflush(file) == EOF || ferror(file))
		return fail(out, err);
	if (out->temporary != NULL && fsync(fileno(file)) == -1)
		return fail(out, err);
	out->file = NULL;
	if (file != stdout && fclose(file) == EOF)
		return fail(out, err);
	if (out->temporary != NULL && rename(out->temporary, out->path) == -1)
		return fail(out, err);
	if (name != NULL)
		snprintf(name, size, "%s", out->path);
	release(out);
	return 0;
}

void
atomic_file_abandon(struct atomic_file *out)
{
	if (out->file != NULL && out->file != stdout)
		fclose(out->file);
	if (out->temporary != NULL)
		unlink(out->temporary);
	release(out);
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
