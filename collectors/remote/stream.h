/*
 * What two optops say over ssh.  The one on the host, `optop --stream`, prints a greeting.  It is
 * sent a request, and then answers with a message every second, until its input ends.  Each later
 * byte of its input is a signal for the command that it started.
 *
 * The greeting names version 1, which every optop speaks.  A line before it may offer all up to a
 * later one, and the request then chooses by its first word.  Those that know nothing of this take
 * that line for a login script's chatter, or do not print it.
 *
 * A request and a message are frames: two sizes, packed and not, then that much of zlib's format.
 */
#ifndef STREAM_H
#define STREAM_H

#include "collectors/collector.h"
#include "collectors/remote/wire.h"

#define STREAM_FLAG "--stream"
#define STREAM_WORDS "optop stream "
#define STREAM_GREETING STREAM_WORDS "1\n"
#define STREAM_OFFER "optop also knows stream "
#define STREAM_CHOICE "stream="
#define STREAM_VERSION 2
#define FRAME_HEAD 8
#define FRAME_MAX (256u << 20)

/* A source, and the number that it goes by in messages. */
struct link {
	uint64_t id;
	struct source *source;
	bool current; /* Whether the source has come on this connection. */
};

/* One side's memory of a connection. */
struct stream {
	struct profile *profile; /* The receiver's, or the sender's mirror of it. */
	const char *host;	 /* What the receiver calls the sender. */
	unsigned version;
	VEC(struct link) links;
	size_t notes; /* How many have been sent. */
	uint64_t shift_ns, lost_processes;
	uint64_t gap_ns; /* When the message before a silence came; else 0. */
};

/* What a message says beside its sources. */
struct bulletin {
	struct status status;
	const char *error;
	uint64_t birth; /* Of the command that it started; see proc_birth(). */
};

/* frame.c */

/* Writes a frame and frees the bytes.  Returns 0, or -1 with errno. */
int frame_send(int fd, struct wire *d);

/* Unpacks the first frame for reading.  Returns its size, 0 if it is not whole yet, or -1. */
ssize_t frame_open(const unsigned char *bytes, size_t size, struct wire *d);

/* stream.c */

/* Adds a message, and frees the sources that have ended: they are the receiver's to keep. */
void stream_write(struct stream *s, struct wire *d, struct profile *p, struct bulletin b);

/* Returns whether the message made sense. */
bool stream_read(struct stream *s, struct wire *d, struct bulletin *b);

/* A new connection sends everything again. */
void stream_restart(struct stream *s);

#endif
