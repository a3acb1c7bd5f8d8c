/* The small JSON files that a user edits: themes, and config.json. */
#ifndef CONFIG_FILE_H
#define CONFIG_FILE_H

#include <cjson/cJSON.h>

#include "core/base/base.h"

/* A file's top-level object, or NULL.  Then errno is ENOENT if there is no such file. */
cJSON *config_file_parse(const char *path, struct error *err);

#endif
