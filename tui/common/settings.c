#include <cjson/cJSON.h>
#include <errno.h>
#include <stdlib.h>

#include "collectors/paths.h"
#include "core/grid/grid.h"
#include "tui/common/options.h"
#include "tui/common/settings.h"

#define FILE_MAX 65536

enum {
	SETTING_THEME,
	SETTING_SORT,
	SETTING_COLUMNS,
	SETTING_DELAY,
	SETTING_MOUSE,
	SETTING_SSH,
	SETTING_PATH
};

static const char *const setting_names[] = { "theme", "sort", "columns", "delay", "mouse",
	"ssh_command", "remote_path", NULL };

cJSON *
settings_parse(const char *path, struct error *err)
{
	FILE *file = fopen(path, "re");
	char text[FILE_MAX + 1];
	const char *stop = text;
	size_t size;
	cJSON *root;

	if (file == NULL) {
		error_set(err, "%s: %s", path, strerror(errno));
		return NULL;
	}
	text[size = fread(text, 1, FILE_MAX, file)] = '\0';
	fclose(file);
	if (cJSON_IsObject(root = cJSON_ParseWithLengthOpts(text, size + 1, &stop, true)))
		return root;
	error_set(err, "%s: line %zu: %s", path, root == NULL ? text_line_of(text, stop) : 1,
	    root == NULL ? "not valid JSON" : "not a JSON object");
	cJSON_Delete(root);
	errno = EINVAL;
	return NULL;
}

static const struct column *
find_column(const cJSON *name, struct error *err)
{
	struct grid grid = grid_of_ops(&(struct op_table){ .units = 1 });

	return grid_find(&grid, cJSON_IsString(name) ? name->valuestring : "", err);
}

static int
set_columns(struct settings *s, const cJSON *list, struct error *err)
{
	const char *keys[COLUMNS_MAX + 1] = { NULL };
	size_t n = 0;

	if (!cJSON_IsArray(list) || cJSON_GetArraySize(list) > COLUMNS_MAX)
		return error_set(err, "not a list of up to %d column names", COLUMNS_MAX);
	for (const cJSON *name = list->child; name != NULL; name = name->next) {
		const struct column *column = find_column(name, err);

		if (column == NULL)
			return -1;
		keys[n++] = column->key;
	}
	memcpy(s->columns, keys, sizeof(keys));
	return 0;
}

static int
set(struct settings *s, int which, const cJSON *value, struct error *err)
{
	switch (which) {
	case SETTING_THEME:
		if (!cJSON_IsString(value))
			return error_set(err, "not a theme's name");
		snprintf(s->theme, sizeof(s->theme), "%s", value->valuestring);
		return 0;
	case SETTING_SORT:
		if (find_column(value, err) == NULL)
			return -1;
		snprintf(s->sort, sizeof(s->sort), "%s", value->valuestring);
		return 0;
	case SETTING_SSH:
	case SETTING_PATH:
		if (!cJSON_IsString(value) || value->valuestring[0] == '\0' ||
		    strlen(value->valuestring) >= sizeof(s->ssh_command))
			return error_set(err, "not a command");
		snprintf(which == SETTING_SSH ? s->ssh_command : s->remote_path,
		    sizeof(s->ssh_command), "%s", value->valuestring);
		return 0;
	case SETTING_COLUMNS:
		return set_columns(s, value, err);
	case SETTING_DELAY:
		if (!cJSON_IsNumber(value) || value->valuedouble < 0.01 || value->valuedouble > 1e9)
			return error_set(err, "not a number of seconds, from 0.01 up");
		s->delay = value->valuedouble;
		return 0;
	default:
		s->mouse = cJSON_IsTrue(value);
		return cJSON_IsBool(value) ? 0 : error_set(err, "not true or false");
	}
}

int
settings_load(struct settings *s, struct error *err)
{
	char *path = paths_user("XDG_CONFIG_HOME", ".config", "config.json");
	cJSON *root = path != NULL ? settings_parse(path, err) : NULL;
	int result = root != NULL || path == NULL || errno == ENOENT ? 0 : -1;

	*s = (struct settings){
		.theme = "default", .ssh_command = "ssh", .remote_path = "optop", .delay = 0.5
	};
	for (const cJSON *value = root != NULL ? root->child : NULL; value != NULL;
	     value = value->next) {
		struct error cause;
		int which = choose(setting_names, value->string, path, &cause);

		if (which == -1)
			result = error_set(err, "%s", cause.text);
		else if (set(s, which, value, &cause) == -1)
			result = error_set(err, "%s: \"%s\": %s", path, value->string, cause.text);
	}
	cJSON_Delete(root);
	free(path);
	return result;
}
