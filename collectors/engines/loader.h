/* Asking the dynamic loader, of any glibc.  The preloaded library shares this file. */
#ifndef LOADER_H
#define LOADER_H

#include <stdbool.h>
#include <stdint.h>

/* The part of a loaded file that an address is in. */
struct mapping {
	uintptr_t start, end;
	char path[1024]; /* Empty for the program itself.  A thread's stack may be small. */
};

/* Fails for an address in no file, such as that of code made at run time. */
bool loader_mapping(const void *address, struct mapping *mapping);

/* dlopen() and dlsym().  A failure leaves nothing for the program's dlerror() to find. */
void *loader_open(const char *path, int mode);
void *loader_symbol(void *library, const char *name);

/* A handle for the library that an address is in, which then stays loaded; or NULL. */
void *loader_library(const void *address);

/*
 * The function that `caller` would have called if `ours` were not there, or NULL.  Its library
 * stays loaded.  The caller of a `versioned` name is bound to the copy that it was linked with, and
 * any other caller to the first global copy.
 */
void *loader_original(const char *name, bool versioned, const void *caller, const void *ours);

#endif
