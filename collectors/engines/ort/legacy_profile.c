/* Before 1.25 only whole sessions can be profiled, so theirs is ended after the first runs. */
#include <sys/syscall.h>

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "collectors/engines/ort/ort.h"

/* The profile lasts for this many runs, or for two and this long. */
#define FIRST_RUNS 20
#define FIRST_NS (2 * SECOND_NS)

struct first_runs {
	pthread_rwlock_t gate; /* Runs read it: to end the profile during one is not safe. */
	char prefix[PREFIX_SIZE];
	_Atomic unsigned running, ended;
	_Atomic uint64_t due_ns;
	_Atomic bool overlapped, over;
	struct first_run {
		char label[LABEL_SIZE];
		uint64_t start_ns, thread; /* The thread is 0 if it failed, or has been recorded. */
	} runs[4 * FIRST_RUNS];
};

struct first_runs *
first_runs_await(const char *prefix)
{
	struct first_runs *first = malloc(sizeof(*first));

	if (first != NULL) {
		*first = (struct first_runs){ PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
			.due_ns = UINT64_MAX };
		snprintf(first->prefix, sizeof(first->prefix), "%s", prefix);
	}
	return first;
}

/* Each thread's runs are in the profile in the order in which it made them. */
static struct first_run *
next_run_of(struct first_runs *first, uint64_t thread)
{
	for (struct first_run *run = first->runs;
	     thread != 0 && run < first->runs + COUNT(first->runs); run++)
		if (run->thread == thread) {
			run->thread = 0;
			return run;
		}
	return NULL;
}

void
first_runs_record(struct first_runs *first, void (*session_end)(void *), void *session)
{
	const struct first_run *run;
	struct nodes nodes = { 0 };
	uint64_t reading_ns;
	struct work work;
	bool ours;

	pthread_rwlock_wrlock(&first->gate);
	reading_ns = optop_now();
	ours = !atomic_exchange(&first->over, true);
	if (ours)
		session_end(session);
	pthread_rwlock_unlock(&first->gate);
	if (ours)
		profile_take(first->prefix, &nodes);
	reading_ns = optop_now() - reading_ns;
	EACH(node, nodes) {
		if (!node->is_run)
			continue;
		run = next_run_of(first, node->thread);
		if (run == NULL)
			continue;
		if (!optop_guess_begin(run->label, true)) {
			optop_warn(
			    "ONNX Runtime before 1.25: nodes cannot be shown in runs that the program marks itself");
			break;
		}
		work = profile_record(&nodes, node, run->start_ns, !first->overlapped);
		cost_count(run->label, node->duration_ns + reading_ns * work.nodes / nodes.n,
		    node->duration_ns, work);
		optop_guess_backdate(run->start_ns);
		optop_guess_end(run->start_ns + node->duration_ns);
	}
	free(nodes.at);
}

bool
first_runs_enter(struct first_runs *first)
{
	if (first == NULL || first->over)
		return false;
	pthread_rwlock_rdlock(&first->gate);
	if (first->over) {
		pthread_rwlock_unlock(&first->gate);
		return false;
	}
	if (atomic_fetch_add(&first->running, 1) > 0)
		first->overlapped = true;
	return true;
}

bool
first_runs_leave(struct first_runs *first, const char *label, uint64_t start_ns, bool succeeded)
{
	unsigned index = first->ended++;
	/* A failed run may or may not be in the profile, so later ones could not be placed. */
	bool enough =
	    !succeeded || index + 1 >= FIRST_RUNS || (index > 0 && start_ns > first->due_ns);

	if (index == 0)
		first->due_ns = start_ns + FIRST_NS;
	if (index < COUNT(first->runs) && succeeded) {
		first->runs[index] = (struct first_run){ .start_ns = start_ns,
			.thread = (uint64_t)syscall(SYS_gettid) };
		memcpy(first->runs[index].label, label, LABEL_SIZE);
	}
	first->running--;
	pthread_rwlock_unlock(&first->gate);
	return enough;
}
