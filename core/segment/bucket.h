/*
 * Log-linear histogram buckets: exact below 32 ns, then 16 to an octave, so a bucket's middle is
 * within 1/32 of any value in it.  The last bucket takes everything from 2^40 ns up.
 */
#ifndef BUCKET_H
#define BUCKET_H

#include <stdint.h>

#define BUCKETS 593

static inline unsigned
bucket_of(uint64_t ns)
{
	unsigned shift = (63 ^ (unsigned)__builtin_clzll(ns | 16)) - 4;

	return ns >> 40 != 0 ? BUCKETS - 1 : shift * 16 + (unsigned)(ns >> shift);
}

/* The least value in a bucket.  That of the next bucket is its excluded upper bound. */
static inline uint64_t
bucket_low(unsigned bucket)
{
	if (bucket >= BUCKETS)
		return UINT64_MAX - 1;
	return bucket < 16 ? bucket : (uint64_t)(16 + bucket % 16) << (bucket / 16 - 1);
}

#endif
