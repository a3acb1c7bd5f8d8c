/*
 * What has changed in a source, as bytes.  The sender keeps a mirror of what the receiver has, and
 * one function describes the format for both: each field of the mirror is brought up to date by a
 * difference, which the one side works out and the other reads.
 */
#ifndef WIRE_H
#define WIRE_H

#include "core/profile/profile.h"

struct wire {
	VEC(unsigned char) bytes;
	bool reading;
	unsigned version;    /* Of the stream. */
	bool bad;	     /* What was read makes no sense.  The mirror is still safe to use. */
	size_t at;	     /* The next byte to read. */
	struct texts *texts; /* The mirror's. */
	uint64_t shift_ns;   /* From the sender's clock to the receiver's. */
};

/* Each writes its argument, or else reads; and returns the value. */
uint64_t wire_number(struct wire *d, uint64_t n);
const char *wire_text(struct wire *d, const char *text);

/* The number of items that follow, which is checked against the bytes that are left. */
size_t wire_count(struct wire *d, size_t n);

/* A reader passes its mirror as `now` too.  Names, hosts and single spans are left out. */
void wire_source(struct wire *d, struct source *mirror, const struct source *now);

#endif
