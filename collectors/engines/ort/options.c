/*
 * Turning a run's profile on and off in its RunOptions.  Several threads may be using the same
 * ones, and ORT reads them with no lock.  So they are changed only while no run is using them: by
 * the first run in, and the last one out.
 */
#include <pthread.h>

#include "collectors/engines/ort/ort.h"

#define OPTIONS_MAX 256

struct use {
	void *options;
	unsigned runs;
	bool shared;		  /* Once it is, the entry stays until its place is needed. */
	char prefix[PREFIX_SIZE]; /* Empty unless the profile is on. */
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct use uses[OPTIONS_MAX];
static unsigned untracked; /* Runs for whose options there was no room. */
static struct switches switches;

static void
after_fork(void)
{
	pthread_mutex_init(&mutex, NULL);
	memset(uses, 0, sizeof(uses));
	untracked = 0;
}

void
options_prepare(struct switches given)
{
	switches = given;
	pthread_atfork(NULL, NULL, after_fork);
}

/* The caller holds the mutex.  NULL if there is no room. */
static struct use *
find(void *options)
{
	struct use *vacant = NULL;

	for (struct use *u = uses; u < uses + OPTIONS_MAX; u++) {
		if (u->options == options)
			return u;
		if (u->runs == 0 && (vacant == NULL || vacant->shared > u->shared))
			vacant = u;
	}
	if (vacant != NULL)
		*vacant = (struct use){ options };
	return vacant;
}

struct use *
options_take(void *options, bool *alone)
{
	struct use *use;

	pthread_mutex_lock(&mutex);
	use = find(options);
	if (use == NULL) {
		untracked++;
	} else {
		use->shared |= use->runs > 0;
		use->runs++;
	}
	*alone = use != NULL && !use->shared && untracked == 0;
	pthread_mutex_unlock(&mutex);
	return use;
}

bool
options_profile(struct use *use, const char *prefix)
{
	bool alone;

	pthread_mutex_lock(&mutex);
	alone = !use->shared;
	if (alone) {
		memcpy(use->prefix, prefix, PREFIX_SIZE);
		switches.enable(use->options, prefix);
	}
	pthread_mutex_unlock(&mutex);
	return alone;
}

bool
options_release(struct use *use)
{
	char spoilt[PREFIX_SIZE] = "";
	bool shared = false;

	pthread_mutex_lock(&mutex);
	if (use == NULL) {
		untracked--;
	} else {
		shared = use->shared;
		use->runs--;
		if (use->runs == 0 && use->prefix[0] != '\0') {
			switches.disable(use->options);
			if (shared)
				memcpy(spoilt, use->prefix, PREFIX_SIZE);
			use->prefix[0] = '\0';
		}
	}
	pthread_mutex_unlock(&mutex);
	if (spoilt[0] != '\0')
		profile_take(spoilt, NULL);
	if (shared && switches.enable != NULL)
		optop_warn(
		    "ONNX Runtime: runs that share one RunOptions across threads are only timed");
	return !shared;
}

/* The run's end is not seen, so if the profile is on just now, it has to stay on. */
void
optop_ort_run_leaves(void *options)
{
	struct use *use;

	pthread_mutex_lock(&mutex);
	use = find(options);
	if (use != NULL) {
		use->shared = true;
		use->runs += use->prefix[0] != '\0';
	}
	pthread_mutex_unlock(&mutex);
}
