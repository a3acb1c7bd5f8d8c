/* The collector of files, folders and pipes.  It reads them in turn, a little at a time. */
#include <sys/stat.h>

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "collectors/collector.h"
#include "collectors/files/reader.h"
#include "collectors/files/folder.h"

#define CHUNK (128 << 10)

struct input {
	char *path;
	bool optional; /* Found in a folder, where other files may be too. */
};

struct files {
	struct profile *profile;
	struct status *status;
	uint64_t warmup;
	VEC(struct input) inputs;
	size_t next, skipped;
	uint64_t total_bytes, read_bytes;

	int fd; /* -1 between files. */
	bool pipe, stopped;
	struct file file;
	struct error err;
	char chunk[CHUNK];
};

static int
add_input(struct files *fs, const char *path, bool optional, struct error *err)
{
	struct names names;
	struct stat status;
	int result = 0;

	if ((text_is(path, "-") ? fstat(STDIN_FILENO, &status) : stat(path, &status)) == -1)
		return error_set(err, "%s: %s", path, strerror(errno));
	if (!S_ISDIR(status.st_mode)) {
		*PUSH(fs->inputs) = (struct input){ xformat("%s", path), optional };
		fs->total_bytes += (uint64_t)status.st_size;
		return 0;
	}
	if (folder_list(path, &names, err) == -1)
		return -1;
	EACH(name, names.all) {
		char *inner = xformat("%s/%s", path, *name);

		result = result == 0 ? add_input(fs, inner, true, err) : -1;
		free(inner);
	}
	if (names.all.n == 0)
		result = error_set(err, "%s: the folder has no files", path);
	names_free(&names);
	return result;
}

static int
open_next(struct files *fs, struct error *err)
{
	const char *path;
	struct stat status;

	if (fs->next == fs->inputs.n || fs->stopped) {
		fs->status->ended = true;
		fs->status->live = false;
		fs->status->progress = -1;
		return 0;
	}
	path = fs->inputs.at[fs->next].path;
	/* A named pipe may have no writer yet. */
	fs->fd = text_is(path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3) :
				      open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fs->fd == -1 || fstat(fs->fd, &status) == -1)
		return error_set(err, "%s: %s", path, strerror(errno));
	fs->status->live = fs->pipe = !S_ISREG(status.st_mode);
	fs->status->progress = fs->pipe ? -1 : 0;
	file_init(&fs->file, path, fs->profile, fs->warmup, &fs->err);
	return 0;
}

static void
close_file(struct files *fs)
{
	if (fs->fd == -1)
		return;
	close(fs->fd);
	fs->fd = -1;
	if (fs->file.path != NULL)
		file_free(&fs->file);
	fs->file.path = NULL;
}

static int
end_file(struct files *fs, int result, struct error *err)
{
	bool skip = result == -1 && fs->file.unknown && fs->inputs.at[fs->next].optional &&
	    ++fs->skipped < fs->inputs.n;

	if (skip)
		file_note(&fs->file, "skipped: not a known format");
	close_file(fs);
	fs->next++;
	if (result == 0 || skip)
		return open_next(fs, err);
	*err = fs->err;
	err->unknown_format = fs->file.unknown;
	return -1;
}

static int
files_pump(void *self, struct error *err)
{
	struct files *fs = self;
	ssize_t size = read(fs->fd, fs->chunk, CHUNK);

	if (size == -1 && (errno == EAGAIN || errno == EINTR))
		return 0;
	if (size == -1)
		return error_set(err, "%s: %s", fs->file.path, strerror(errno));
	fs->read_bytes += (uint64_t)size;
	if (!fs->pipe)
		fs->status->progress = (double)fs->read_bytes / (double)(fs->total_bytes + 1);
	if (size == 0)
		return end_file(fs, file_finish(&fs->file, true), err);
	return file_feed(&fs->file, fs->chunk, (size_t)size) == 0 ? 0 : end_file(fs, -1, err);
}

static int
files_sample(void *self, bool spans, struct error *err)
{
	struct files *fs = self;

	(void)spans;
	fs->profile->marks.now_ns = fs->status->live ? monotonic_ns() : 0;
	return fs->stopped && fs->fd != -1 ? end_file(fs, file_finish(&fs->file, false), err) : 0;
}

static int
files_fd(void *self)
{
	return ((const struct files *)self)->fd;
}

static void
files_stop(void *self, int signal)
{
	(void)signal;
	((struct files *)self)->stopped = true;
}

static void
files_close(void *self)
{
	struct files *fs = self;

	close_file(fs);
	EACH(input, fs->inputs)
		free(input->path);
	free(fs->inputs.at);
	free(fs);
}

static void *
files_open(const struct target *target, struct profile *p, struct status *status, struct error *err)
{
	struct files *fs = xcalloc(1, sizeof(*fs));
	int result = 0;

	fs->profile = p;
	fs->status = status;
	fs->warmup =
	    target->recording.warmup != NULL ? strtoull(target->recording.warmup, NULL, 10) : 0;
	fs->fd = -1;
	EACH(path, target->files)
		result = result == 0 ? add_input(fs, *path, false, err) : -1;
	if (result == 0 && open_next(fs, err) == 0)
		return fs;
	files_close(fs);
	return NULL;
}

const struct collector files_collector = { files_open, files_fd, files_pump, files_sample,
	files_stop, files_close };
