/* Under sampling and standby, only what some thread needs is hooked. */
#include <pthread.h>

#include "collectors/engines/torch/torch.h"

static _Atomic int threads[NEEDS]; /* How many have each need. */

static enum hooks
hooks_needed(bool standby)
{
	if (threads[NEED_OPS] > 0)
		return HOOKS_OPS;
	if (threads[NEED_NOTHING] > 0 && threads[NEED_RANGES] == 0)
		return HOOKS_NONE;
	return standby && !optop_watched() ? HOOKS_NONE : HOOKS_RANGES;
}

void
needs_change(enum need from, enum need to, bool standby)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	static _Atomic enum hooks hooked = HOOKS_OPS;
	enum hooks hooks;

	if (to != from) {
		threads[to]++;
		threads[from]--;
	}
	hooks = hooks_needed(standby);
	/* Never waits, since a forked child may find the mutex taken; the next run tries again. */
	if (hooks != hooked && pthread_mutex_trylock(&mutex) == 0) {
		abi_hook(hooks);
		hooked = hooks;
		pthread_mutex_unlock(&mutex);
	}
}
