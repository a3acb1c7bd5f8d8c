/*
 * `optop --complete PREVIOUS WORD`: what the shells' completions offer, as "word<TAB>help" lines.
 */
#include <stdlib.h>

#include "collectors/live/census.h"
#include "tui/common/options.h"
#include "tui/common/settings.h"

static void
offer(const char *typed, const char *word, const char *help)
{
	if (text_starts(word, typed))
		printf("%s%s%s\n", word, help != NULL ? "\t" : "", help != NULL ? help : "");
}

static void
offer_all(const char *typed, const char *const *words)
{
	for (; words != NULL && *words != NULL; words++)
		offer(typed, *words, NULL);
}

static void
offer_themes(const char *typed)
{
	char *name = theme_after(""), *next;

	for (bool more = true; more; name = next) {
		offer(typed, name, NULL);
		more = strcmp(next = theme_after(name), name) > 0;
		free(name);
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
		offer(typed, pid, NULL);
	}
	census_free(&census);
}

static void
offer_values(const char *typed, const struct option_spec *spec)
{
	struct grid grid = grid_of_ops(&(struct op_table){ .units = 1 });

	offer_all(typed, spec->choices);
	if (spec->type == OPTION_PIDS)
		offer_pids(typed);
	if (spec->type == OPTION_SAMPLE)
		offer(typed, "auto", NULL);
	if (text_is(spec->name, "theme"))
		offer_themes(typed);
	for (size_t i = 0; text_is(spec->name, "sort") && i < grid.ncolumns; i++)
		if (grid.columns[i].where & IN_CSV)
			offer(typed, grid.columns[i].key, NULL);
}

void
options_complete(const char *previous, const char *typed)
{
	char name[32];

	for (const struct option_spec *spec = option_specs; spec->name != NULL; spec++) {
		snprintf(name, sizeof(name), "--%s", spec->name);
		if (*typed == '-') {
			offer(typed, name, spec->help);
		} else if (spec->type != OPTION_FLAG &&
		    (text_is(previous, name) ||
			(spec->letter != 0 &&
			    text_is(previous, (char[]){ '-', spec->letter, 0 })))) {
			offer_values(typed, spec);
			return;
		}
	}
	if (text_is(basename(previous), "optop"))
		offer_all(typed, command_names);
}
