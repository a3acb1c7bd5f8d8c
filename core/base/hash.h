/* 64-bit hashes, good enough to stand for a name.  They never leave the process. */
#ifndef HASH_H
#define HASH_H

#include <stdint.h>
#include <string.h>

static inline uint64_t
hash_mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ (hash >> 29)) * UINT64_C(0xbf58476d1ce4e5b9) + value + 1;
	hash = (hash ^ (hash >> 32)) * UINT64_C(0x94d049bb133111eb);
	return hash ^ (hash >> 31);
}

static inline uint64_t
hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
	const unsigned char *p = bytes;
	uint64_t word, tail = size % 8;

	for (; size >= 8; p += 8, size -= 8) {
		memcpy(&word, p, 8);
		hash = hash_mix(hash, word);
	}
	for (; size > 0; size--)
		tail = (tail << 8) | p[size - 1];
	return hash_mix(hash, tail);
}

#endif
