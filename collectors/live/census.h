/* The instrumented processes that this user may see, for `optop list` and the picker. */
#ifndef CENSUS_H
#define CENSUS_H

#include "core/grid/grid.h"

struct census {
	struct profile profile;
	VEC(struct entry {
		uint64_t pid, rank, elapsed_ns, runs, calls;
		const char *engine, *command;
	})
	entries;
};

/*
 * With `roots_only`, leaves out those that another of them started.  This does not count as
 * watching, so it wakes nothing from standby.
 */
void census_take(struct census *census, bool roots_only);
void census_free(struct census *census);
struct grid grid_of_census(const struct census *census);

#endif
