/*
 * Reading one file.  Bytes are pushed in as they come, so a pipe is shown live and a long load can
 * be cut short.  The format is recognised by content.
 */
#ifndef FILE_READER_H
#define FILE_READER_H

#include <sys/types.h>

#include <zlib.h>

#include "collectors/files/formats/trace_scan.h"
#include "core/profile/profile.h"

struct file;

/* A format has one of `stream`, `whole` and `line`.  All return -1 with the file's error set. */
struct file_format {
	const char *name;
	const char *const *signs; /* Keys that give a JSON format away, then NULL. */
	size_t state_size;	  /* Of the zeroed state that its functions get. */

	/* Returns how much it has used; the rest comes again.  The text ends in a NUL. */
	ssize_t (*stream)(struct file *, void *state, const char *text, size_t size, bool end);
	int (*whole)(struct file *, const char *text, size_t size);
	/* Returns 1 if the line is one of its own.  It may change the line only then. */
	int (*line)(struct file *, void *state, char *line);

	int (*finish)(struct file *, void *state); /* These may be NULL. */
	void (*release)(void *state);
};

extern const struct file_format snapshot_format, trace_format, opperf_format, trtexec_format,
    opperf_md_format, ignite_format, ficus_format, migraphx_format, onednn_format;

#define FORMATS 9

struct bytes {
	char *at;
	size_t n, room;
};

/* Undoes gzip and UTF-16. */
struct decoder {
	struct bytes packed, wide; /* What is waiting at each stage. */
	z_stream zip;
	enum { PACKING_UNKNOWN, PACKING_NONE, PACKING_GZIP, PACKING_BROKEN } packing;
	enum { ENCODING_UNKNOWN, ENCODING_BYTES, ENCODING_UTF16_LE, ENCODING_UTF16_BE } encoding;
	bool whole; /* At the end of a gzip member. */
};

struct file {
	const char *path;
	struct profile *profile;
	struct source *source; /* See file_source(). */
	struct error *err;
	uint64_t warmup;
	bool warmed_up; /* Its reader has heeded `warmup`. */
	bool unknown;	/* Why it failed: it is of no known format. */

	struct decoder decoder;
	struct bytes text;
	size_t examined; /* Bytes of the text that have been offered as lines. */
	size_t line;	 /* The number of the last of them. */
	size_t searched; /* Bytes that have been searched for signs. */
	size_t waiting;	 /* Bytes that the reader last left. */
	const struct file_format *format;
	void *states[FORMATS];

	struct map admitted; /* Names, families and variants, for the limits. */
	size_t names, variants;
};

/* file.c */
void file_init(
    struct file *f, const char *path, struct profile *p, uint64_t warmup, struct error *err);
int file_feed(struct file *f, const void *data, size_t size);

/* With `whole` false, the rest of the file was not read. */
int file_finish(struct file *f, bool whole);
void file_free(struct file *f);
int file_error(struct file *f, const char *format, ...) PRINTF(2, 3);
void file_note(struct file *f, const char *format, ...) PRINTF(2, 3);

/* decode.c */
void bytes_add(struct bytes *b, const void *data, size_t size); /* Keeps a NUL after them. */
void bytes_drop(struct bytes *b, size_t size);

/*
 * Adds up to a megabyte or so of what it was given to `text`.  Returns whether there may be more.
 */
bool decoder_run(struct decoder *d, struct bytes *text, bool end);
void decoder_free(struct decoder *d);

/* record.c: what readers have in common. */
struct source *file_source(struct file *f);
void file_set_engine(struct file *f, const char *name);

/*
 * Interns a key of plain strings, folding it where it passes the limits.  The device may be NULL.
 */
struct key file_admit(struct file *f, struct key key);
size_t file_variant(struct file *f, struct key key);
struct stats *file_stats(struct file *f, struct key key); /* Until the next variant is added. */
void file_add_span(struct file *f, struct key key, uint64_t ns, uint64_t index);
void file_add_stats(struct file *f, struct key key, const struct stats *stats);
struct series *file_series(struct file *f, const char *label);
struct run file_bare_run(uint64_t index, uint64_t duration_ns);

/*
 * Reads a decimal number times 10^shift, exactly, and rounds it half up.  A comma that is followed
 * by a digit is a decimal point if `comma`.  Returns its end, or NULL if there is none that fits.
 */
const char *parse_decimal(const char *text, int shift, bool comma, int64_t *value);

/* A number that is not negative and then `unit`, such as "1.25ms". */
const char *parse_time(const char *text, uint64_t *ns);

/* The same after some words, wherever they are in the line; UNKNOWN if they are not. */
uint64_t time_after(const char *line, const char *words);

/* Splits a row in place, minding quotes, and trims its cells.  Returns how many. */
size_t split_cells(char *line, char separator, char **cells, size_t most);

#endif
