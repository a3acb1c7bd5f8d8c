/* Writing a file so that it is either whole or as it was. */
#ifndef ATOMIC_FILE_H
#define ATOMIC_FILE_H

#include <stdio.h>

#include "core/base/base.h"

struct output {
	FILE *file;
	char *path, *temporary; /* NULL for standard output, and for what is written in place. */
};

/* A NULL path or "-" is standard output.  Pipes and devices are written in place. */
int output_open(struct output *out, const char *path, struct error *err);

/* Creates STEM.EXTENSION, or STEM-2.EXTENSION and so on: it never overwrites. */
int output_create(struct output *out, const char *stem, const char *extension, struct error *err);

/*
 * Puts the file in place and reports any error in writing it.  `name`, if not NULL, gets its path.
 */
int output_commit(struct output *out, char *name, size_t size, struct error *err);
void output_abandon(struct output *out);

/* Whether output_open() would work: better known before a long job than after it. */
int output_check(const char *path, struct error *err);

#endif
