// Records as many zones as each line of its input says: Tracy's, or a pair of LTTng's events.
#include <cstdio>
#include <cstdlib>

#ifdef TRACY_ENABLE
#include <tracy/Tracy.hpp>

static void
zone(int)
{
	ZoneScopedN("op");
}
#else
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "events.h"

static void
zone(int op)
{
	lttng_ust_tracepoint(bench, edge, op);
	lttng_ust_tracepoint(bench, edge, -op);
}
#endif

int
main()
{
	char line[32];

	while (std::fgets(line, sizeof(line), stdin) != nullptr) {
		for (long n = std::atol(line); n > 0; n--)
			zone(n % 256);
		std::puts("0");
		std::fflush(stdout);
	}
	std::_Exit(0);
}
