/* The user's config.json.  A mistake in it is reported, and the defaults carry on. */
#ifndef SETTINGS_H
#define SETTINGS_H

#include "tui/draw/theme.h"

#define COLUMNS_MAX 32
#define SETTINGS_COMMAND_SIZE 1024

struct settings {
	char theme[64], sort[32];
	char ssh_command[SETTINGS_COMMAND_SIZE], remote_path[SETTINGS_COMMAND_SIZE];
	const char *columns[COLUMNS_MAX + 1]; /* Keys, then NULL.  Empty for the usual ones. */
	double delay;
	bool mouse;
};

/* Fills in usable settings even when it fails. */
int settings_load(struct settings *settings, struct error *err);

#endif
