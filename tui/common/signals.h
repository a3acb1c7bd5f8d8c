/* Signals, delivered through a pipe so that one poll(2) waits for everything. */
#ifndef SIGNALS_H
#define SIGNALS_H

#include <stdbool.h>

struct caught {
	int number;	    /* 0 if none is waiting. */
	bool from_terminal; /* So the whole foreground group has had it. */
};

/* Returns the descriptor to poll. */
int signals_catch(void);
struct caught signals_take(void);

#endif
