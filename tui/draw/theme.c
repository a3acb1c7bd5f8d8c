/* Themes: files that give each role a style, in words such as "bold yellow" or "231 on 24". */
#include <sys/param.h>

#include <bsd/stdlib.h>
#include <cjson/cJSON.h>
#include <errno.h>
#include <glob.h>
#include <unistd.h>

#include "collectors/paths.h"
#include "tui/common/options.h"
#include "tui/common/settings.h"

const char *const role_names[] = { "text", "quiet", "title", "tab", "label", "heading", "sorted",
	"cursor", "rule", "bar", "faster", "slower", "warning", "key", "forward", "backward",
	"optimizer", "data", "handler", "gaps", NULL };

/* Colours by number, then attributes by bit. */
static const char *const words[] = { "black", "red", "green", "yellow", "blue", "magenta", "cyan",
	"white", "bold", "dim", "reverse", "underline", "default", "on", NULL };

enum { WORD_BOLD = 8, WORD_DEFAULT = 12, WORD_ON };

/* What tells roles apart without colour. */
static const unsigned plain_attributes[ROLES] = { [ROLE_TITLE] = ATTRIBUTE_BOLD,
	[ROLE_TAB] = ATTRIBUTE_REVERSE,
	[ROLE_LABEL] = ATTRIBUTE_BOLD,
	[ROLE_HEADING] = ATTRIBUTE_BOLD,
	[ROLE_SORTED] = ATTRIBUTE_REVERSE,
	[ROLE_CURSOR] = ATTRIBUTE_REVERSE,
	[ROLE_SLOWER] = ATTRIBUTE_BOLD,
	[ROLE_WARNING] = ATTRIBUTE_BOLD,
	[ROLE_KEY] = ATTRIBUTE_BOLD };

static int
parse_style(struct style *out, char *text, const char *role, struct error *err)
{
	struct style style = { COLOUR_DEFAULT, COLOUR_DEFAULT, 0 };
	int *colour = &style.colour;

	for (char *word, *rest; (word = strtok_r(text, " ", &rest)) != NULL; text = NULL) {
		const char *bad;
		int which = (int)strtonum(word, 0, 255, &bad);

		if (bad != NULL && (which = choose(words, word, role, err)) == -1)
			return error_set(err, "%s, 0 to 255", err->text);
		if (bad == NULL || which < WORD_BOLD)
			*colour = which;
		else if (which < WORD_DEFAULT)
			style.attributes |= 1u << (which - WORD_BOLD);
		else if (which == WORD_ON)
			colour = &style.background;
	}
	*out = style;
	return 0;
}

static int
apply(struct theme *theme, const char *path, struct error *err)
{
	cJSON *root = settings_parse(path, err);
	int result = root != NULL ? 0 : -1;

	for (cJSON *value = root != NULL ? root->child : NULL; value != NULL; value = value->next) {
		struct error cause;
		int role = choose(role_names, value->string, "role", &cause);

		if (role != -1 && !cJSON_IsString(value))
			role = error_set(
			    &cause, "%s: not a text such as \"bold cyan\"", value->string);
		if (role == -1 ||
		    parse_style(&theme->styles[role], value->valuestring, value->string, &cause) ==
			-1)
			result = error_set(err, "%s: %s", path, cause.text);
	}
	cJSON_Delete(root);
	return result;
}

/* The user's themes come first, so that one of theirs hides an installed one of its name. */
static void
find_themes(glob_t *found)
{
	char *patterns[] = { paths_user("XDG_CONFIG_HOME", ".config", "themes/*.json"),
		paths_installed("share/optop/themes/*.json") };

	*found = (glob_t){ 0 };
	for (size_t i = 0; i < COUNT(patterns); i++) {
		if (patterns[i] != NULL)
			glob(patterns[i], found->gl_pathc > 0 ? GLOB_APPEND : 0, NULL, found);
		free(patterns[i]);
	}
}

static char *
name_of(const char *path)
{
	return xformat("%.*s", (int)(strlen(basename(path)) - strlen(".json")), basename(path));
}

static int
apply_named(struct theme *theme, const char *name, struct error *err)
{
	char list[512] = "";
	bool known = false;
	glob_t found;
	int result = 0;

	find_themes(&found);
	for (size_t i = 0; !known && i < found.gl_pathc; i++) {
		char *other = name_of(found.gl_pathv[i]);

		if ((known = text_is(other, name)))
			result = apply(theme, found.gl_pathv[i], err);
		append(list, sizeof(list), "%s%s", i > 0 ? ", " : "", other);
		free(other);
	}
	globfree(&found);
	if (!known)
		result = error_set(err, "no theme \"%s\"; choose from: %s", name, list);
	errno = known ? EINVAL : ENOENT;
	return result;
}

int
theme_load(struct theme *theme, const char *name, struct error *err)
{
	char *base = paths_installed("share/optop/themes/default.json");

	snprintf(theme->name, sizeof(theme->name), "%s", name);
	for (enum role role = 0; role < ROLES; role++)
		theme->styles[role] = theme_style(theme, role, 0);
	apply(theme, base, err);
	free(base);
	/* optop may have been copied without its themes, and is still usable. */
	return apply_named(theme, name, err) == -1 &&
		(errno != ENOENT || !text_is(name, "default")) ?
	    -1 :
	    0;
}

char *
theme_after(const char *name)
{
	char *first = NULL, *next = NULL;
	glob_t found;

	find_themes(&found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		char *other = name_of(found.gl_pathv[i]);
		char **least = strcmp(other, name) > 0 ? &next : &first;

		if (*least == NULL || strcmp(other, *least) < 0) {
			free(*least);
			*least = other;
		} else {
			free(other);
		}
	}
	globfree(&found);
	if (next == NULL)
		return first != NULL ? first : xformat("%s", name);
	free(first);
	return next;
}

/* The basic colour of the same hue.  Greys have none, and the terminal's own colour serves. */
static int
basic_colour(int colour)
{
	int red = (colour - 16) / 36, green = (colour - 16) / 6 % 6, blue = (colour - 16) % 6;
	int low = MIN(red, MIN(green, blue)), high = MAX(red, MAX(green, blue));

	if (colour < 16)
		return colour == 8 ? COLOUR_DEFAULT : colour % 8;
	if (colour > 231 || low == high)
		return COLOUR_DEFAULT;
	return (2 * red >= low + high) | (2 * green >= low + high) << 1 |
	    (2 * blue >= low + high) << 2;
}

struct style
theme_style(const struct theme *theme, enum role role, int colours)
{
	struct style plain = { COLOUR_DEFAULT, COLOUR_DEFAULT, plain_attributes[role] }, style;

	if (colours < 8)
		return plain;
	style = theme->styles[role];
	/* Two colours that were made to go together may not, once they are rounded. */
	if (style.background != COLOUR_DEFAULT && MAX(style.colour, style.background) >= colours)
		return plain;
	if (style.colour >= colours)
		style.colour = basic_colour(style.colour);
	return style;
}
