/* Turns a file's bytes into UTF-8 text, whether or not they are gzipped, or are UTF-16. */
#ifndef FILE_DECODE_H
#define FILE_DECODE_H

#include <zlib.h>

#include "core/base/base.h"

/* A growing buffer, empty when zeroed.  Once anything has been added, a NUL follows its bytes. */
struct bytes {
	char *at;
	size_t n, room;
};

void bytes_add(struct bytes *b, const void *data, size_t size);
void bytes_drop(struct bytes *b, size_t size); /* From the front. */

/* Ready when zeroed.  The caller adds the file's bytes to `packed`. */
struct decoder {
	struct bytes packed;   /* Waiting to be unzipped. */
	struct bytes unpacked; /* Waiting to be turned into UTF-8. */
	z_stream zip;
	enum { PACKING_UNKNOWN, PACKING_NONE, PACKING_GZIP, PACKING_BROKEN } packing;
	enum { ENCODING_UNKNOWN, ENCODING_BYTES, ENCODING_UTF16_LE, ENCODING_UTF16_BE } encoding;
	bool member_ended; /* A gzip member has ended, and no other has begun. */
};

/*
 * Adds up to a megabyte or so of text to `text`, and returns whether another call may add more.
 * `end` says that the file has no more bytes.
 */
bool decoder_run(struct decoder *d, struct bytes *text, bool end);

/* Whether the bytes so far are gzip data that stops before its proper end. */
bool decoder_cut_short(const struct decoder *d);
void decoder_free(struct decoder *d);

#endif
