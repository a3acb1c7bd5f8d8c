/* Named ranges, as NVTX and ROCTX have them.  A domain is its name, or NULL. */
#ifndef RANGES_H
#define RANGES_H

#include "collectors/engines/guest.h"

/* These nest, within a thread and a domain.  They return the range's level from 0, or -1. */
int range_push(const char *api, const char *domain, const char *name);
int range_pop(const char *domain);

/* These may overlap, and end on any thread. */
uint64_t range_start(const char *api, const char *domain, const char *name);
void range_stop(uint64_t handle);

#endif
