/* ROCTX.  This library is preloaded; where the real one is there too, it still gets every call. */
#include "collectors/engines/ranges/ranges.h"

#define API "ROCTX"
#define PREFIX "Marker start: " /* MIGraphX's, before the op. */
#define PAIRS_MAX 4096

/* Keeps a domain of its own apart from NVTX's default one. */
static const char domain[] = "";

static struct {
	_Atomic bool sought;
	int (*push)(const char *), (*pop)(void);
	uint64_t (*start)(const char *);
	void (*stop)(uint64_t), (*mark)(const char *);
} real;

/* The program has our handles, and these are the real library's for them. */
static uint64_t their_handles[PAIRS_MAX];

EXPORT int roctxRangePop(void);

static void
seek_real(const void *caller)
{
	void *pop, *library;

	if (real.sought)
		return;
	if ((pop = find_original("roctxRangePop", caller, (void *)roctxRangePop)) != NULL &&
	    (library = library_of(pop)) != NULL) {
		(void)RESOLVE(real.push, library, "roctxRangePushA");
		(void)RESOLVE(real.pop, library, "roctxRangePop");
		(void)RESOLVE(real.start, library, "roctxRangeStartA");
		(void)RESOLVE(real.stop, library, "roctxRangeStop");
		(void)RESOLVE(real.mark, library, "roctxMarkA");
	}
	real.sought = true;
}

static const char *
name_in(const char *message)
{
	return message != NULL && starts(message, PREFIX) ? message + strlen(PREFIX) : message;
}

EXPORT int
roctxRangePushA(const char *message)
{
	seek_real(__builtin_return_address(0));
	if (real.push != NULL)
		real.push(message);
	return range_push(API, domain, name_in(message));
}

EXPORT int
roctxRangePop(void)
{
	int level = range_pop(domain);

	if (real.pop != NULL)
		real.pop();
	return level;
}

EXPORT uint64_t
roctxRangeStartA(const char *message)
{
	uint64_t handle = range_start(API, domain, name_in(message));

	seek_real(__builtin_return_address(0));
	if (real.start != NULL)
		their_handles[handle % PAIRS_MAX] = real.start(message);
	return handle;
}

EXPORT void
roctxRangeStop(uint64_t handle)
{
	if (real.stop != NULL)
		real.stop(their_handles[handle % PAIRS_MAX]);
	range_stop(handle);
}

/* A mark takes no time, so it is no span. */
EXPORT void
roctxMarkA(const char *message)
{
	seek_real(__builtin_return_address(0));
	if (real.mark != NULL)
		real.mark(message);
}
