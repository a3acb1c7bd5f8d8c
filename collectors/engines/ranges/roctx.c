/* ROCTX, through the preloaded library.  The program gets the real library's answers. */
#include "collectors/engines/ranges/ranges.h"

#define API "ROCTX"
#define PREFIX "Marker start: " /* MIGraphX's, before the op. */
#define PAIRS_MAX 4096

/* Keeps a domain of its own apart from NVTX's default one. */
static const char domain[] = "";

/* Our handle for each of the real library's, which it counts up. */
static struct pair {
	_Atomic uint64_t theirs, ours;
} pairs[PAIRS_MAX];

static const char *
name_in(const char *message)
{
	return message != NULL && starts(message, PREFIX) ? message + strlen(PREFIX) : message;
}

EXPORT int
optop_roctxRangePushA(int (*real)(const char *), const char *message)
{
	int answer = real != NULL ? real(message) : 0;

	range_push(API, domain, name_in(message));
	return answer;
}

EXPORT int
optop_roctxRangePop(int (*real)(void))
{
	range_pop(domain);
	return real != NULL ? real() : 0;
}

EXPORT uint64_t
optop_roctxRangeStartA(uint64_t (*real)(const char *), const char *message)
{
	uint64_t ours = range_start(API, domain, name_in(message));
	uint64_t theirs = real != NULL ? real(message) : ours;

	pairs[theirs % PAIRS_MAX].theirs = theirs;
	pairs[theirs % PAIRS_MAX].ours = ours;
	return theirs;
}

EXPORT void
optop_roctxRangeStop(void (*real)(uint64_t), uint64_t theirs)
{
	if (pairs[theirs % PAIRS_MAX].theirs == theirs)
		range_stop(pairs[theirs % PAIRS_MAX].ours);
	if (real != NULL)
		real(theirs);
}
