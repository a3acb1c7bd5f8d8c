/* The instrumented processes that this user may see, for `optop list` and the picker. */
#ifndef CENSUS_H
#define CENSUS_H

#include "core/grid/grid.h"
#include "core/profile/profile.h"

/* One process. */
struct census_entry {
	uint64_t pid, rank, elapsed_ns, runs, calls;
	const char *engine, *command;
};

struct census {
	struct profile profile; /* Holds the texts, and notes on what could not be read. */
	VEC(struct census_entry) entries;
};

/*
 * With `roots_only`, leaves out the processes that another of them started.  A census does not
 * count as watching, so it wakes nothing from standby.
 */
void census_take(struct census *census, bool roots_only);
void census_free(struct census *census);
struct grid grid_of_census(const struct census *census);

#endif
