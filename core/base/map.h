/* A table from 64-bit hashes to numbers.  It is empty when zeroed. */
#ifndef MAP_H
#define MAP_H

#include "core/base/base.h"

struct map {
	struct map_entry {
		uint64_t key;
		uintptr_t value;
	} * entries;
	size_t n, size;
};

/* The value of a key, or 0. */
uintptr_t map_get(const struct map *map, uint64_t key);

/* Where a key's value is.  It is 0 for a new key, and the caller then stores something else. */
uintptr_t *map_at(struct map *map, uint64_t key);

void map_free(struct map *map);

#endif
