/* The rank that the others wait for. */
#ifndef STRAGGLER_H
#define STRAGGLER_H

#include "core/analysis/query.h"

struct straggler {
	const char *name; /* NULL if there is none. */
	const char *op;	  /* The op that it is late in, or NULL. */
	enum phase phase; /* The phase that it is late in, if `op` is NULL. */
	double excess_ns; /* How much longer than a typical rank it takes there, in a run. */
};

/* Among the runs of the query's label, or else of the busiest. */
struct straggler straggler_find(struct profile *p, const struct query *q);

#endif
