/* What the adapters share.  Like liboptop, they are guests in someone else's process. */
#ifndef GUEST_H
#define GUEST_H

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "core/adapter.h"
#include "core/base.h"
#include "core/hash.h"

#define EXPORT __attribute__((visibility("default")))

/* Sets a pointer to a function or an object from a library, and says whether it is there. */
#define RESOLVE(pointer, library, name) ((*(void **)&(pointer) = dlsym(library, name)) != NULL)

/*
 * Remembers what a hash stood for, so that a description is put into words only once.  Threads
 * share it with no lock: an entry that two of them tore fails its check, and is a miss.
 */
struct memo {
	struct {
		_Atomic uint64_t check, value;
	} entries[1 << 15];
};

static inline bool
memo_get(struct memo *memo, uint64_t hash, uint64_t *value)
{
	size_t i = hash % COUNT(memo->entries);

	*value = atomic_load_explicit(&memo->entries[i].value, memory_order_relaxed);
	return (atomic_load_explicit(&memo->entries[i].check, memory_order_relaxed) ^ *value) ==
	    hash;
}

static inline uint64_t
memo_set(struct memo *memo, uint64_t hash, uint64_t value)
{
	size_t i = hash % COUNT(memo->entries);

	atomic_store_explicit(&memo->entries[i].value, value, memory_order_relaxed);
	atomic_store_explicit(&memo->entries[i].check, hash ^ value, memory_order_relaxed);
	return value;
}

static inline bool
starts(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

/*
 * The function that one of ours stands in for.  RTLD_NEXT misses libraries that were loaded
 * locally, as Python loads them, so then it is looked up from the caller's own library; or, as a
 * tail call hides the caller, from any.
 */
void *find_original(const char *name, const void *caller, const void *ours);

/* A handle for the library that an address is in, or NULL. */
void *library_of(const void *address);

/* Adds ", (2,3)" to a list of shapes, if there is room. */
void add_shape(char *text, size_t size, const char *type, const int64_t *sizes, size_t rank);

/* Adds " 8x256K" to a label: an input's first size, and the rest as a power of two. */
void add_size(char *label, size_t size, const int64_t *sizes, size_t rank);

/* Points to a lasting copy.  Equal texts share one, and memory is bounded: in the end all are
 * "(other)". */
const char *const *keep_text(const char *text);

#endif
