#include <errno.h>
#include <stdlib.h>

#include "collectors/paths.h"
#include "core/base/choice.h"
#include "core/grid/grid.h"
#include "core/grid/op_columns.h"
#include "tui/common/settings.h"
#include "tui/draw/config_file.h"

enum setting {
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

static const struct column *
find_column(const cJSON *name, struct error *err)
{
	struct op_table empty = { .units = 1 };
	struct grid grid = grid_of_ops(&empty);

	return grid_find(&grid, cJSON_IsString(name) ? name->valuestring : "", err);
}

static int
set_columns(struct settings *settings, const cJSON *list, struct error *err)
{
	const char *keys[COLUMNS_MAX + 1] = { NULL };
	size_t count = 0;

	if (!cJSON_IsArray(list) || cJSON_GetArraySize(list) > COLUMNS_MAX)
		return error_set(err, "not a list of up to %d column names", COLUMNS_MAX);
	for (const cJSON *name = list->child; name != NULL; name = name->next) {
		const struct column *column = find_column(name, err);

		if (column == NULL)
			return -1;
		keys[count++] = column->key;
	}
	memcpy(settings->columns, keys, sizeof(keys));
	return 0;
}

static int
set_command(char *command, const cJSON *value, struct error *err)
{
	if (!cJSON_IsString(value) || value->valuestring[0] == '\0' ||
	    strlen(value->valuestring) >= SETTINGS_COMMAND_SIZE)
		return error_set(err, "not a command");
	snprintf(command, SETTINGS_COMMAND_SIZE, "%s", value->valuestring);
	return 0;
}

static int
set(struct settings *settings, enum setting which, const cJSON *value, struct error *err)
{
	switch (which) {
	case SETTING_THEME:
		if (!cJSON_IsString(value))
			return error_set(err, "not a theme's name");
		snprintf(settings->theme, sizeof(settings->theme), "%s", value->valuestring);
		break;
	case SETTING_SORT:
		if (find_column(value, err) == NULL)
			return -1;
		snprintf(settings->sort, sizeof(settings->sort), "%s", value->valuestring);
		break;
	case SETTING_COLUMNS:
		return set_columns(settings, value, err);
	case SETTING_DELAY:
		if (!cJSON_IsNumber(value) || value->valuedouble < 0.01 || value->valuedouble > 1e9)
			return error_set(err, "not a number of seconds, from 0.01 up");
		settings->delay = value->valuedouble;
		break;
	case SETTING_MOUSE:
		settings->mouse = cJSON_IsTrue(value);
		if (!cJSON_IsBool(value))
			return error_set(err, "not true or false");
		break;
	case SETTING_SSH:
		return set_command(settings->ssh_command, value, err);
	case SETTING_PATH:
		return set_command(settings->remote_path, value, err);
	}
	return 0;
}

/* Applies every setting that is right, and reports the last mistake.  The file need not exist. */
static int
apply_file(struct settings *settings, const char *path, struct error *err)
{
	cJSON *root = config_file_parse(path, err);
	int result = 0;

	if (root == NULL)
		return errno == ENOENT ? 0 : -1;
	for (const cJSON *member = root->child; member != NULL; member = member->next) {
		int which = choice_require(setting_names, member->string, path, err);
		struct error cause;

		if (which == -1)
			result = -1;
		else if (set(settings, (enum setting)which, member, &cause) == -1)
			result = error_set(err, "%s: \"%s\": %s", path, member->string, cause.text);
	}
	cJSON_Delete(root);
	return result;
}

int
settings_load(struct settings *settings, struct error *err)
{
	char *path = paths_user("XDG_CONFIG_HOME", ".config", "config.json");
	int result;

	*settings = (struct settings){
		.theme = "default",
		.ssh_command = "ssh",
		.remote_path = "optop",
		.delay = 0.5,
	};
	if (path == NULL)
		return 0;
	result = apply_file(settings, path, err);
	free(path);
	return result;
}
