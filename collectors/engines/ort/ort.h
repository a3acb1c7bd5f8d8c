/*
 * The ONNX Runtime adapter.  ORT tells of its nodes only in a file, so a run that is to be recorded
 * writes one, which is read and deleted at once.  api.c drives this for C programs, and
 * optop/_ort.py for Python's through the functions that are marked EXPORT.
 */
#ifndef ORT_H
#define ORT_H

#include "collectors/engines/guest.h"

#define PREFIX_SIZE 256
#define LABEL_SIZE 128

/* The slots of OrtApi that are used. */
enum slot {
	CREATE_SESSION = 7,
	CREATE_SESSION_FROM_ARRAY = 8,
	RUN = 9,
	CREATE_SESSION_OPTIONS = 10,
	CLONE_SESSION_OPTIONS = 12,
	ENABLE_PROFILING = 14,
	CREATE_RUN_OPTIONS = 39,
	IS_TENSOR = 50,
	GET_DIMENSIONS_COUNT = 61,
	GET_DIMENSIONS = 62,
	GET_TENSOR_SHAPE = 65,
	ALLOCATOR_FREE = 76,
	GET_ALLOCATOR = 78,
	RELEASE_STATUS = 93,
	RELEASE_SESSION = 95,
	RELEASE_RUN_OPTIONS = 97,
	RELEASE_TENSOR_SHAPE = 99,
	RELEASE_SESSION_OPTIONS = 100,
	END_PROFILING = 110,
	RUN_WITH_BINDING = 133,
	ENABLE_RUN_PROFILING = 415,
	DISABLE_RUN_PROFILING = 416
};

#define PROFILES_RUNS 25 /* The first minor version that can profile a single run. */

/* runs.c */

/*
 * Takes ORT's functions that turn a run's profile on and off, or NULL if it is too old for them,
 * and one that ends a whole session's profile.  Fails for a second copy of ORT.
 */
EXPORT bool optop_ort_install(const char *version,
    void *(*enable)(void *options, const char *prefix), void *(*disable)(void *options),
    void (*session_end)(void *session));

/* A new prefix, if the session that is about to be made should write a profile; else "". */
EXPORT void optop_ort_session_prefix(char prefix[PREFIX_SIZE]);

/* A NULL session is one that failed to be made.  It is forgotten while it can still be called. */
EXPORT void optop_ort_session_made(void *session, const char *model, const char *prefix);
EXPORT void optop_ort_session_goes(void *session);

/* Around a run, with its first input's shape.  Options are never NULL. */
EXPORT void optop_ort_run_begins(void *session, void *options, const int64_t *sizes, size_t rank);
EXPORT void optop_ort_run_ends(bool succeeded);

/* The program uses ORT's profiler itself. */
EXPORT void optop_ort_stand_aside(void);

/* first.c */

/* For a session that writes a profile under this prefix.  Free it; NULL if there is no memory. */
struct first_runs *first_runs_await(const char *prefix);

/* Around a run.  They say whether it is in the profile, and whether that now has enough. */
bool first_runs_enter(struct first_runs *first);
bool first_runs_leave(
    struct first_runs *first, const char *label, uint64_t start_ns, bool succeeded);

/* Ends the profile, once, and records its runs after the fact. */
void first_runs_record(struct first_runs *first, void (*session_end)(void *), void *session);

/* profile.c */

/* A profile's nodes, in order of ending.  Times are from the start of the profile. */
struct nodes {
	struct node {
		uint64_t start_ns, duration_ns, self_ns, thread;
		optop_id id;
		bool is_run, taken, nested;
	} * at;
	size_t n, room;
};

/* Makes a private folder, and gives a prefix in it.  Returns whether it could. */
bool profile_prepare(char prefix[PREFIX_SIZE]);

/*
 * Reads what was written under the prefix, unless `nodes` is NULL, and removes it.  Free nodes.at.
 */
void profile_take(const char *prefix, struct nodes *nodes);

/* Records the nodes of a run that began at start_ns.  Unless it ran `alone`, only its thread's. */
size_t profile_record(struct nodes *nodes, const struct node *run, uint64_t start_ns, bool alone);

#endif
