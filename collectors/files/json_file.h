/* For the readers of small JSON files, which are parsed whole. */
#ifndef JSON_FILE_H
#define JSON_FILE_H

#include "collectors/files/reader.h"
#include "core/formats/python_literal.h"

/*
 * Parses the first object or list, after any title, and moves *text past it.  Returns NULL, with
 * the file's error set, if the value is bad.
 */
cJSON *json_file_parse(struct file *f, const char **text);

/* A number, or a string of one, times 10^shift; UNKNOWN if it is not one. */
uint64_t json_file_amount(const cJSON *value, int shift);

#endif
