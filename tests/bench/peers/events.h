/* The event that zones.cc gives LTTng, which reads this file several times. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER bench
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "events.h"

#if !defined(EVENTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define EVENTS_H
#include <lttng/tracepoint.h>

LTTNG_UST_TRACEPOINT_EVENT(bench, edge, LTTNG_UST_TP_ARGS(int, op),
    LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(int, op, op)))
#endif

#include <lttng/tracepoint-event.h>
