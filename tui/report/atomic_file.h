/* Writing a file so that it is either whole or as it was. */
#ifndef ATOMIC_FILE_H
#define ATOMIC_FILE_H

#include <stdio.h>

#include "core/base/base.h"

struct atomic_file {
	FILE *file;
	char *path;	 /* NULL for standard output. */
	char *temporary; /* What to remove if it is abandoned; NULL for a pipe or a device. */
};

/* A NULL path or "-" is standard output.  Pipes and devices are written in place. */
int atomic_file_open(struct atomic_file *out, const char *path, struct error *err);

/* Creates STEM.EXTENSION, or STEM-2.EXTENSION and so on: it never overwrites. */
int atomic_file_create(
    struct atomic_file *out, const char *stem, const char *extension, struct error *err);

/* Puts the file in place, or reports an error in writing it.  `name`, if any, gets its path. */
int atomic_file_commit(struct atomic_file *out, char *name, size_t size, struct error *err);
void atomic_file_abandon(struct atomic_file *out);

/* Whether atomic_file_open() would work: better known before a long job than after it. */
int atomic_file_check(const char *path, struct error *err);

#endif
