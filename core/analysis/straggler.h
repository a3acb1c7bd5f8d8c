/* The rank that the others wait for. */
#ifndef STRAGGLER_H
#define STRAGGLER_H

#include "core/analysis/query.h"

struct straggler {
	const char *name; /* NULL if there is none. */
	const char *op;	  /* Where it differs; or NULL, and then that is a phase. */
	enum phase phase;
	double excess_ns; /* There, in a run, beyond a typical rank. */
};

/* Among the runs of the query's label, or else of the busiest. */
struct straggler straggler_find(struct profile *p, const struct query *q);

#endif
