#include <sys/param.h>
#include <sys/stat.h>

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/hash.h"
#include "tui/views/shared/log_tail.h"

#define DEEP_BYTES (256 << 10)
#define SHALLOW_BYTES 4096

/* After ESC [ come parameters, and then one final character. */
static const char *
skip_control_sequence(const char *in, const char *end)
{
	for (; in < end && *in != '\n'; in++)
		if (*in >= '@' && *in <= '~')
			return in + 1;
	return in;
}

/* After ESC ] comes a text, such as a title.  A bell or another escape sequence ends it. */
static const char *
skip_command_string(const char *in, const char *end)
{
	for (; in < end && *in != '\n' && *in != '\033'; in++)
		if (*in == '\a')
			return in + 1;
	return in;
}

/* Returns what follows the escape sequence at `in`.  Colours and cursor moves mean nothing here. */
static const char *
skip_escape(const char *in, const char *end)
{
	if (end - in < 2)
		return end;
	if (in[1] == '[')
		return skip_control_sequence(in + 2, end);
	if (in[1] == ']')
		return skip_command_string(in + 2, end);
	return in + 2;
}

/* Works in place.  What follows a carriage return replaces its line, as in a progress bar. */
static void
split_lines(struct log_tail *tail, size_t size)
{
	const char *in = tail->text;
	const char *end = in + size;
	char *line = tail->text;
	char *out = line;
	bool returned = false;

	tail->lines.n = 0;
	while (in < end) {
		char c = *in;

		if (c == '\033') {
			in = skip_escape(in, end);
			continue;
		}
		in++;
		if (c == '\n') {
			*out++ = '\0';
			*PUSH(tail->lines) = line;
			line = out;
		} else if (c != '\r') {
			if (returned)
				out = line;
			if (c == '\t' || c == '\0')
				c = ' ';
			*out++ = c;
		}
		returned = c == '\r';
	}
	*out = '\0';
	if (out > line)
		*PUSH(tail->lines) = line;
}

static void
drop_first_line(struct log_tail *tail)
{
	tail->lines.n--;
	memmove(tail->lines.at, tail->lines.at + 1, tail->lines.n * sizeof(*tail->lines.at));
}

/* The size alone would not do: a log that has been cut may grow to the same size again. */
static uint64_t
stamp_of(const struct stat *file)
{
	return hash_mix((uint64_t)file->st_size, (uint64_t)file->st_mtim.tv_nsec);
}

bool
log_tail_covers(const struct log_tail *tail, bool deep)
{
	return tail->deep || !deep;
}

void
log_tail_read(struct log_tail *tail, const char *path, bool deep)
{
	off_t most = deep ? DEEP_BYTES : SHALLOW_BYTES;
	struct stat file;
	off_t offset;
	ssize_t size;
	int fd;

	if (stat(path, &file) == -1)
		return;
	if (stamp_of(&file) == tail->stamp && log_tail_covers(tail, deep))
		return;
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd == -1)
		return;
	offset = MAX(file.st_size - most, 0);
	tail->text = xrealloc(tail->text, (size_t)most + 1, 1);
	size = pread(fd, tail->text, (size_t)most, offset);
	close(fd);
	split_lines(tail, (size_t)MAX(size, 0));
	/* A read from the middle of the file may begin in the middle of a line. */
	if (offset > 0 && tail->lines.n > 1)
		drop_first_line(tail);
	tail->stamp = stamp_of(&file);
	tail->deep = deep;
}

void
log_tail_free(struct log_tail *tail)
{
	free(tail->lines.at);
	free(tail->text);
}
