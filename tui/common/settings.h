/*
 * The user's config.json and themes.  A mistake in either is reported, and the defaults carry on.
 */
#ifndef SETTINGS_H
#define SETTINGS_H

#include "tui/draw/canvas.h"

#define COLUMNS_MAX 32
#define COLOUR_DEFAULT (-1)

struct settings {
	char theme[64], sort[32], ssh_command[1024], remote_path[1024];
	const char *columns[COLUMNS_MAX + 1]; /* Keys, then NULL.  Empty for the usual ones. */
	double delay;
	bool mouse;
};

enum attribute {
	ATTRIBUTE_BOLD = 1,
	ATTRIBUTE_DIM = 2,
	ATTRIBUTE_REVERSE = 4,
	ATTRIBUTE_UNDERLINE = 8
};

struct style {
	int colour, background; /* 0 to 255, or COLOUR_DEFAULT. */
	unsigned attributes;
};

struct theme {
	char name[64];
	struct style styles[ROLES];
};

struct cJSON;

/* settings.c */

/* Fills in usable settings even when it fails. */
int settings_load(struct settings *s, struct error *err);

/* A file's top-level object.  On failure errno is ENOENT if there is no such file. */
struct cJSON *settings_parse(const char *path, struct error *err);

/* theme.c */
extern const char *const role_names[ROLES + 1];

/* Fills in a usable theme even when it fails.  Then errno is ENOENT if no theme has the name. */
int theme_load(struct theme *theme, const char *name, struct error *err);

/* The name that follows this one among the installed themes and the user's.  Free it. */
char *theme_after(const char *name);

/* A style for a terminal that has this many colours: 256, 16, 8 or none. */
struct style theme_style(const struct theme *theme, enum role role, int colours);

#endif
