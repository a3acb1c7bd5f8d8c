#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "collectors/remote/stream.h"

int
frame_send(int fd, struct wire *d)
{
	uLongf size = compressBound(d->bytes.n);
	unsigned char *frame = xcalloc(FRAME_HEAD + size, 1);
	ssize_t sent = 0;
	uint32_t sizes[2];

	if (compress(frame + FRAME_HEAD, &size, d->bytes.at, d->bytes.n) != Z_OK)
		abort();
	sizes[0] = htole32((uint32_t)size);
	sizes[1] = htole32((uint32_t)d->bytes.n);
	memcpy(frame, sizes, FRAME_HEAD);
	for (size_t at = 0; at < FRAME_HEAD + size && sent != -1; at += (size_t)sent)
		sent = TEMP_FAILURE_RETRY(write(fd, frame + at, FRAME_HEAD + size - at));
	free(frame);
	free(d->bytes.at);
	return sent != -1 ? 0 : -1;
}

ssize_t
frame_open(const unsigned char *bytes, size_t size, struct wire *d)
{
	uint32_t sizes[2];
	uLongf packed, whole;

	if (size <= FRAME_HEAD)
		return 0;
	memcpy(sizes, bytes, FRAME_HEAD);
	packed = le32toh(sizes[0]);
	whole = le32toh(sizes[1]);
	if (whole > FRAME_MAX || packed > compressBound(whole) ||
	    (bytes[FRAME_HEAD] & 15) != Z_DEFLATED)
		return -1;
	if (size < FRAME_HEAD + packed)
		return 0;
	*d = (struct wire){ { xcalloc(whole, 1) }, .reading = true, .texts = d->texts };
	if (uncompress(d->bytes.at, &whole, bytes + FRAME_HEAD, packed) == Z_OK) {
		d->bytes.n = whole;
		return (ssize_t)(FRAME_HEAD + packed);
	}
	free(d->bytes.at);
	return -1;
}
