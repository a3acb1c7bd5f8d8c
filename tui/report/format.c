#include <string.h>
#include <strings.h>

#include "core/base/base.h"
#include "tui/report/format.h"

const char *const format_names[] = { "table", "json", "csv", "md", "trace", "opperf", "opperf-md",
	"ignite", "prometheus", NULL };

/* The first that matches counts. */
static const struct {
	const char *extension;
	enum format format;
} extensions[] = {
	{ ".trace.json", FORMAT_TRACE },
	{ ".json", FORMAT_JSON },
	{ ".csv", FORMAT_CSV },
	{ ".md", FORMAT_MD },
	{ ".prom", FORMAT_PROMETHEUS },
};

static bool
has_extension(const char *path, const char *extension)
{
	size_t length = strlen(path), tail = strlen(extension);

	return length >= tail && strcasecmp(path + length - tail, extension) == 0;
}

enum format
format_of_path(const char *path)
{
	if (path == NULL)
		return FORMAT_TABLE;
	for (size_t i = 0; i < COUNT(extensions); i++)
		if (has_extension(path, extensions[i].extension))
			return extensions[i].format;
	return FORMAT_TABLE;
}

bool
format_is_tabular(enum format format)
{
	return format == FORMAT_TABLE || format == FORMAT_JSON || format == FORMAT_CSV ||
	    format == FORMAT_MD;
}
