#include <stdio.h>
#include <stdlib.h>

#include "collectors/live/census.h"
#include "core/grid/grid.h"
#include "core/grid/op_columns.h"
#include "tui/cli/complete.h"
#include "tui/cli/option_table.h"
#include "tui/draw/theme.h"

static void
offer(const char *typed, const char *word)
{
	if (text_starts(word, typed))
		puts(word);
}

static void
offer_all(const char *typed, const char *const *words)
{
	for (; *words != NULL; words++)
		offer(typed, *words);
}

static void
offer_options(const char *typed)
{
	for (const struct option_spec *spec = option_specs; spec->name != NULL; spec++) {
		char name[32];

		snprintf(name, sizeof(name), "--%s", spec->name);
		if (text_starts(name, typed))
			printf("%s\t%s\n", name, spec->help);
	}
}

static void
offer_themes(const char *typed)
{
	char *name = theme_after("");
	bool wrapped = false;

	while (!wrapped) {
		char *next = theme_after(name);

		offer(typed, name);
		wrapped = strcmp(next, name) <= 0;
		free(name);
		name = next;
	}
	free(name);
}

static void
offer_pids(const char *typed)
{
	struct census census;
	char pid[24];

	census_take(&census, false);
	EACH(entry, census.entries) {
		snprintf(pid, sizeof(pid), "%ju", (uintmax_t)entry->pid);
		offer(typed, pid);
	}
	census_free(&census);
}

static void
offer_columns(const char *typed)
{
	struct op_table empty = { .units = 1 };
	struct grid grid = grid_of_ops(&empty);

	for (size_t i = 0; i < grid.ncolumns; i++)
		if (grid.columns[i].where & IN_CSV)
			offer(typed, grid.columns[i].key);
}

static void
offer_values(const char *typed, const struct option_spec *spec)
{
	if (spec->choices != NULL)
		offer_all(typed, spec->choices);
	else if (spec->type == OPTION_PIDS)
		offer_pids(typed);
	else if (spec->type == OPTION_SAMPLE)
		offer(typed, "auto");
	else if (text_is(spec->name, "theme"))
		offer_themes(typed);
	else if (text_is(spec->name, "sort"))
		offer_columns(typed);
}

/* The option that is exactly this word, as --name or -n; or NULL. */
static const struct option_spec *
option_spelled(const char *word)
{
	for (const struct option_spec *spec = option_specs; spec->name != NULL; spec++) {
		char short_form[] = { '-', spec->letter, '\0' };

		if (text_starts(word, "--") && text_is(word + 2, spec->name))
			return spec;
		if (spec->letter != 0 && text_is(word, short_form))
			return spec;
	}
	return NULL;
}

void
complete_print(const char *previous, const char *typed)
{
	const struct option_spec *spec = option_spelled(previous);

	if (*typed == '-')
		offer_options(typed);
	else if (spec != NULL)
		offer_values(typed, spec);
	else if (text_is(basename(previous), "optop"))
		offer_all(typed, command_names);
}
