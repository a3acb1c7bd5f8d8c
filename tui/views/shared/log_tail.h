/* The end of the file that has a program's output, as lines of plain text. */
#ifndef LOG_TAIL_H
#define LOG_TAIL_H

#include "core/base/base.h"

struct log_tail {
	VEC(char *) lines;
	char *text;	/* What the lines point into. */
	uint64_t stamp; /* Of the file, when it was read. */
	bool deep;	/* Enough was read to scroll back through, and not just the last line. */
};

/* Reads a file that has changed, or is now wanted deeper.  A failure leaves the old lines. */
void log_tail_read(struct log_tail *tail, const char *path, bool deep);
void log_tail_free(struct log_tail *tail);

/* Whether the last read went back as far as is wanted. */
bool log_tail_covers(const struct log_tail *tail, bool deep);

#endif
