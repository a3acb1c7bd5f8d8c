/* The collector of files. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "collectors/collector.h"
#include "core/snapshot.h"

static int
load(struct profile *p, const char *path, struct error *err)
{
	FILE *file = text_is(path, "-") ? stdin : fopen(path, "re");
	char *text = NULL;
	ssize_t size;
	int result;

	if (file == NULL)
		return error_set(err, "%s: %s", path, strerror(errno));
	size = getdelim(&text, &(size_t){ 0 }, '\0', file);
	if ((result = snapshot_read(p, size > 0 ? text : "", size > 0 ? (size_t)size : 0, err)) ==
	    -1)
		error_set(err, "%s: %s", path, err->text);
	free(text);
	fclose(file);
	return result;
}

static void *
files_open(const struct target *target, struct profile *p, struct status *status, struct error *err)
{
	EACH(path, target->files)
		if (load(p, *path, err) == -1)
			return NULL;
	status->ended = true;
	return p;
}

static int
files_fd(void *self)
{
	(void)self;
	return -1;
}

static int
files_sample(void *self, bool spans, struct error *err)
{
	(void)self, (void)spans, (void)err;
	return 0;
}

static void
files_stop(void *self, int signal)
{
	(void)self, (void)signal;
}

static void
files_close(void *self)
{
	(void)self;
}

const struct collector files_collector = { files_open, files_fd, NULL, files_sample, files_stop,
	files_close };
