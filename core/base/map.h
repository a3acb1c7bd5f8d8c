/* A table from 64-bit hashes to numbers.  It is empty when zeroed. */
#ifndef MAP_H
#define MAP_H

#include "core/base/base.h"

struct map_entry {
	uint64_t key;
	uintptr_t value; /* 0 in an entry that is free. */
};

struct map {
	struct map_entry *entries;
	size_t n;    /* Entries in use. */
	size_t size; /* All entries: a power of two, or 0. */
};

/* The value of a key, or 0. */
uintptr_t map_get(const struct map *map, uint64_t key);

/* Where a key's value is.  A new key's value is 0, and the caller stores another. */
uintptr_t *map_at(struct map *map, uint64_t key);

void map_free(struct map *map);

/* A map as a set of keys. */
static inline void
map_add(struct map *set, uint64_t key)
{
	*map_at(set, key) = 1;
}

static inline bool
map_has(const struct map *set, uint64_t key)
{
	return map_get(set, key) != 0;
}

#endif
