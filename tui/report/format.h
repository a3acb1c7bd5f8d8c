/* The formats that a report can have. */
#ifndef FORMAT_H
#define FORMAT_H

#include <stdbool.h>
#include <stdio.h>

enum format {
	FORMAT_TABLE,
	FORMAT_JSON,
	FORMAT_CSV,
	FORMAT_MD,
	FORMAT_TRACE,
	FORMAT_OPPERF,
	FORMAT_OPPERF_MD,
	FORMAT_IGNITE,
	FORMAT_PROMETHEUS
};

extern const char *const format_names[]; /* Ends with NULL. */

/* By a file's extension.  It is FORMAT_TABLE for an unknown one, or a NULL path. */
enum format format_of_path(const char *path);

/* Whether any grid can be printed in a format. */
bool format_is_tabular(enum format format);

#endif
