#include <errno.h>
#include <stdio.h>

#include "core/base/text.h"
#include "tui/draw/config_file.h"

#define FILE_MAX 65536

cJSON *
config_file_parse(const char *path, struct error *err)
{
	char text[FILE_MAX + 1];
	const char *stop = text;
	FILE *file;
	size_t size;
	cJSON *root;

	file = fopen(path, "re");
	if (file == NULL) {
		error_set(err, "%s: %s", path, strerror(errno));
		return NULL;
	}
	size = fread(text, 1, FILE_MAX, file);
	text[size] = '\0';
	fclose(file);
	root = cJSON_ParseWithLengthOpts(text, size + 1, &stop, true);
	if (cJSON_IsObject(root))
		return root;
	if (root == NULL)
		error_set(err, "%s: line %zu: not valid JSON", path, text_line_of(text, stop));
	else
		error_set(err, "%s: line 1: not a JSON object", path);
	cJSON_Delete(root);
	errno = EINVAL;
	return NULL;
}
