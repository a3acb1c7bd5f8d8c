/* An open collector with its profile: what both reports and the dashboard run on. */
#ifndef WATCH_H
#define WATCH_H

#include "collectors/collector.h"

struct session {
	const struct collector *collector;
	void *self; /* NULL until it is open. */
	struct profile profile;
	struct status status;
	uint64_t kill_ns; /* When a command that was told to stop is killed, or 0. */
	bool stopped;	  /* We told it to. */
};

enum { WOKE_INPUT = 1, WOKE_HANGUP = 2, WOKE_SIGNAL = 4, WOKE_DATA = 8 };

int session_open(struct session *s, const struct target *target, struct error *err);

/* Waits until a time, or for a reason to wake; `input` may be -1.  Returns the reasons, or -1. */
int session_wait(struct session *s, int input, uint64_t until_ns, struct error *err);

/* With `windows`, keeps the marks that the recent window needs. */
int session_sample(struct session *s, bool spans, bool windows, struct error *err);

/* Asks the started command to end, and later insists; or cuts a load short. */
void session_stop(struct session *s);

/* What optop exits with: the command's own status, unless we stopped it. */
int session_exit_status(const struct session *s);

/*
 * The same once all is over; but a missing host is an error, as is a benchmark that timed nothing.
 */
int session_verdict(const struct session *s, struct error *err);
void session_close(struct session *s);

/* Reads a whole file into an empty profile. */
int session_load(struct profile *p, const char *path, const char *warmup, struct error *err);

#endif
