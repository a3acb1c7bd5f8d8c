/* A forked child that records through liboptop, and the parent's reader of its segment. */
#ifndef ENGINE_H
#define ENGINE_H

#include "collectors/live/reader/reader.h"

struct engine {
	pid_t pid;
	struct profile profile;
	struct reader reader;
};

/* Returns once play(arg) has.  The child then waits to be killed, with any threads that it left. */
void engine_start(struct engine *e, void (*play)(void *), void *arg);
void engine_kill(struct engine *e);
void engine_free(struct engine *e);

#endif
