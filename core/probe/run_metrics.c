/* The times that PyTorch-Ignite's own profiler would have for each run. */
#include <string.h>

#include "core/probe/probe.h"

static struct seg_iterations *
iterations_of(struct label *label)
{
	if (label->iterations == NULL &&
	    (label->iterations = segment_add(
		 SEG_ITERATIONS, sizeof(*label->iterations), URGENCY_PLAIN)) != NULL) {
		label->iterations->label = segment_offset(label->shared);
		segment_publish(label->iterations);
	}
	return label->iterations;
}

void
optop_iteration(
    const char *label, uint64_t index, uint64_t epoch, uint64_t amends, const uint64_t *ns)
{
	struct thread *t = thread_enter(false);
	struct seg_iterations *log;
	unsigned number;

	if (t == NULL)
		return;
	pthread_mutex_lock(&probe_mutex);
	if ((number = label_find(label)) != 0 &&
	    (log = iterations_of(&probe.labels[number])) != NULL) {
		struct seg_iteration *entry = &log->ring[peek(&log->head) % SEG_HISTORY];

		*entry = (struct seg_iteration){ index, epoch, amends };
		memcpy(entry->ns, ns, sizeof(entry->ns));
		/*
		 * Pairs with the acquire in reader_iterations(): whoever sees this head sees the
		 * entry.
		 */
		atomic_store_explicit(&log->head, peek(&log->head) + 1, memory_order_release);
	}
	pthread_mutex_unlock(&probe_mutex);
	thread_leave(t);
}
