/* Turns a file's bytes into UTF-8 text, whether or not they are gzipped, or are UTF-16. */
#include <stdlib.h>

#include "collectors/files/reader.h"

#define STEP (256 << 10)

static char *
bytes_reserve(struct bytes *b, size_t size)
{
	if (b->n + size >= b->room)
		b->at = xrealloc(b->at, b->room = b->n + b->n / 2 + size + 1, 1);
	return b->at + b->n;
}

void
bytes_add(struct bytes *b, const void *data, size_t size)
{
	char *end = bytes_reserve(b, size);

	if (size > 0)
		memcpy(end, data, size);
	b->at[b->n += size] = '\0';
}

void
bytes_drop(struct bytes *b, size_t size)
{
	if (size > 0)
		memmove(b->at, b->at + size, (b->n -= size) + 1);
}

static void
move_all(struct bytes *to, struct bytes *from)
{
	struct bytes empty = *to;

	if (to->n == 0) {
		*to = *from;
		*from = empty;
	} else {
		bytes_add(to, from->at, from->n);
		bytes_drop(from, from->n);
	}
	bytes_add(to, "", 0);
}

/* Whatever follows damage is dropped; so are the zeros that some tools pad with. */
static bool
unzip(struct decoder *d)
{
	int result;

	if (d->whole && d->packed.n > 0 && d->packed.at[0] == '\x1f')
		d->whole = inflateReset(&d->zip) != Z_OK;
	if (d->whole || d->packing == PACKING_BROKEN) {
		bytes_drop(&d->packed, d->packed.n);
		return false;
	}
	d->zip.next_in = (Bytef *)d->packed.at;
	d->zip.avail_in = (uInt)d->packed.n;
	d->zip.next_out = (Bytef *)bytes_reserve(&d->wide, STEP);
	d->zip.avail_out = STEP;
	result = inflate(&d->zip, Z_SYNC_FLUSH);
	d->wide.at[d->wide.n += STEP - d->zip.avail_out] = '\0';
	bytes_drop(&d->packed, d->packed.n - d->zip.avail_in);
	d->whole = result == Z_STREAM_END;
	if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
		d->packing = PACKING_BROKEN;
	return result != Z_BUF_ERROR;
}

/* Windows tools may leave out the byte-order mark, but all our formats start with ASCII. */
static void
choose_encoding(struct decoder *d)
{
	const unsigned char *p = (const unsigned char *)d->wide.at;

	d->encoding = ENCODING_BYTES;
	if (d->wide.n >= 3 && memcmp(p, "\xef\xbb\xbf", 3) == 0)
		bytes_drop(&d->wide, 3);
	else if (d->wide.n < 4)
		return;
	else if ((p[0] == 0xff && p[1] == 0xfe) || (p[0] && !p[1] && p[2] && !p[3]))
		d->encoding = ENCODING_UTF16_LE;
	else if ((p[0] == 0xfe && p[1] == 0xff) || (!p[0] && p[1] && !p[2] && p[3]))
		d->encoding = ENCODING_UTF16_BE;
}

static void
narrow(struct decoder *d, struct bytes *text)
{
	const unsigned char *p = (const unsigned char *)d->wide.at;
	size_t high = d->encoding == ENCODING_UTF16_LE, i;
	char out[4];

	for (i = 0; i + 2 <= d->wide.n; i += 2) {
		uint32_t code = (uint32_t)p[i + high] << 8 | p[i + !high];

		if (code >> 10 == 0xd800 >> 10) {
			if (i + 4 > d->wide.n)
				break;
			if (p[i + 2 + high] >> 2 == 0xdc >> 2) {
				i += 2;
				code = 0x10000 +
				    ((code & 0x3ff) << 10 | (p[i + high] & 3u) << 8 | p[i + !high]);
			}
		}
		if (code != 0xfeff)
			bytes_add(text, out, utf8_encode(out, code));
	}
	bytes_drop(&d->wide, i);
}

bool
decoder_run(struct decoder *d, struct bytes *text, bool end)
{
	bool more = false;

	bytes_add(text, "", 0);
	if (d->packing == PACKING_UNKNOWN && d->packed.n < 2 && !end)
		return false;
	if (d->packing == PACKING_UNKNOWN)
		d->packing = d->packed.n >= 2 && memcmp(d->packed.at, "\x1f\x8b", 2) == 0 &&
			inflateInit2(&d->zip, 16 + MAX_WBITS) == Z_OK ?
		    PACKING_GZIP :
		    PACKING_NONE;
	if (d->packing == PACKING_NONE)
		move_all(&d->wide, &d->packed);
	else
		more = unzip(d);
	if (d->encoding == ENCODING_UNKNOWN && (d->wide.n >= 4 || (end && !more)))
		choose_encoding(d);
	if (d->encoding == ENCODING_BYTES)
		move_all(text, &d->wide);
	else if (d->encoding != ENCODING_UNKNOWN)
		narrow(d, text);
	return more;
}

void
decoder_free(struct decoder *d)
{
	if (d->packing >= PACKING_GZIP)
		inflateEnd(&d->zip);
	free(d->packed.at);
	free(d->wide.at);
}
