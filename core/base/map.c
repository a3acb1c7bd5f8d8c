#include <stdlib.h>

#include "core/base/map.h"

#define FIRST_SIZE 16

/* The entry that has a key, or else the free one where the key belongs. */
static struct map_entry *
probe(const struct map *map, uint64_t key)
{
	size_t i = (key * UINT64_C(0x9e3779b97f4a7c15)) >> 32;

	for (;; i++) {
		struct map_entry *e = &map->entries[i & (map->size - 1)];

		if (e->value == 0 || e->key == key)
			return e;
	}
}

uintptr_t
map_get(const struct map *map, uint64_t key)
{
	if (map->size == 0)
		return 0;
	return probe(map, key)->value;
}

static void
grow(struct map *map)
{
	struct map old = *map;

	map->size = old.size > 0 ? old.size * 2 : FIRST_SIZE;
	map->entries = xcalloc(map->size, sizeof(*map->entries));
	for (size_t i = 0; i < old.size; i++)
		if (old.entries[i].value != 0)
			*probe(map, old.entries[i].key) = old.entries[i];
	free(old.entries);
}

uintptr_t *
map_at(struct map *map, uint64_t key)
{
	struct map_entry *e;

	if (map->n * 3 >= map->size * 2)
		grow(map);
	e = probe(map, key);
	if (e->value == 0)
		map->n++;
	e->key = key;
	return &e->value;
}

void
map_free(struct map *map)
{
	free(map->entries);
	*map = (struct map){ 0 };
}
