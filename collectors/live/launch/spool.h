/*
 * What a started command writes to: a file in memory, where a write neither fails nor waits,
 * whatever becomes of the disk or of any other process.  Two keepers move what it gets to the log,
 * within a cap, for as long as the command's processes have it open.  Each replaces the other if
 * that is killed.
 */
#ifndef SPOOL_H
#define SPOOL_H

#include "core/base/base.h"

#define SPOOL_NAME "optop log " /* Then the log's path. */

/* Closed when zeroed. */
struct spool {
	int memory, log;
	struct spool_state *state; /* The keepers share it. */
};

/* Takes over the log's descriptor, and starts the keepers.  Returns the command's descriptor. */
int spool_open(struct spool *spool, int log, const char *path, struct error *err);

/* Brings the log up to date now. */
void spool_drain(const struct spool *spool);

/* The keepers go on. */
void spool_close(struct spool *spool);

#endif
