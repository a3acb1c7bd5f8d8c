/* Beginning and ending runs: the program's own, and those that an adapter guesses. */
#include "core/probe/probe.h"

/* The xor of one id is that id.  The caller holds the mutex. */
static void
share_open_runs(uint64_t run, int change)
{
	probe.open_runs += (uint64_t)change;
	probe.open_xor ^= run;
	/* Pairs with the acquire in recording(). */
	atomic_store_explicit(
	    &probe.only_run, probe.open_runs == 1 ? probe.open_xor : 0, memory_order_release);
}

static bool
viewer_allows(void)
{
	return !config.standby || optop_watched();
}

void
run_flush_held(struct thread *t)
{
	t->detour &= ~(unsigned)DETOUR_HELD;
	for (size_t i = 0; i < t->nheld; i++)
		span_commit(t, &t->held[i]);
	t->nheld = 0;
}

/* Gives the thread's new run its index, and decides whether to record it. */
static void
number_run(struct thread *t, unsigned number, bool allowed)
{
	struct label *label = &probe.labels[number];
	uint64_t index = peek(&label->shared->begun), run = SEG_RUN(index, number);

	if (!allowed || index < config.warmup || !label_due(number))
		run |= SEG_RUN_SKIPPED;
	else if (config.sample != SEG_SAMPLE_AUTO)
		label->due = index + config.sample;
	probe.labels[t->last_label].successor = number;
	t->last_label = number;

	poke(&t->own_run, run);
	t->run_source = &t->own_run;
	poke(&t->lanes[number].shared->open, run);
	/* Pairs with the acquire in read_label(): a run that has begun is seen open, or ended. */
	atomic_store_explicit(&label->shared->begun, index + 1, memory_order_release);
	share_open_runs(run, 1);
}

static void
open_run(struct thread *t, const char *label, bool visible)
{
	bool held = t->detour & DETOUR_HELD;
	bool allowed = visible && (held ? !t->skip_held : viewer_allows());
	unsigned number;

	pthread_mutex_lock(&probe_mutex);
	number = label_find(label != NULL && *label != '\0' ? label : "run");
	if (number != 0 && t->lanes[number].shared == NULL) {
		pthread_mutex_unlock(&probe_mutex);
		if (!thread_lane(t, number))
			number = 0;
		pthread_mutex_lock(&probe_mutex);
	}
	if (number != 0)
		number_run(t, number, allowed);
	pthread_mutex_unlock(&probe_mutex);

	for (int i = 0; i < SEG_PHASES; i++)
		poke(&t->own_sums[i], 0);
	t->run_depth = 1;
	t->run_head = t->head;
	thread_meet(t, atomic_load_explicit(t->run_source, memory_order_acquire));
	if (held)
		run_flush_held(t);
	else
		t->run_start_ns = clock_now();
}

/* Returns how many spans they had. */
static uint64_t
add_helpers(struct seg_run *run)
{
	uint64_t spans = 0;

	for (unsigned i = 0; peek(&probe.helped_run) == run->run && i < probe.nthreads; i++) {
		const struct thread *helper = probe.threads[i];

		if (atomic_load_explicit(&helper->helped_run, memory_order_acquire) != run->run)
			continue;
		spans += peek(&helper->shared->head) - peek(&helper->helped_head);
		for (int phase = 0; phase < SEG_PHASES; phase++)
			run->phase_ns[phase] += peek(&helper->helped_sums[phase]);
	}
	return spans;
}

/* A run is published before it is closed, so that no thread reuses its sheet in between. */
static void
close_run(struct thread *t, const uint64_t *duration_ns)
{
	struct seg_run run = { .run = peek(&t->own_run), .start_ns = t->run_start_ns };
	uint64_t spans = t->head - t->run_head;

	t->run_depth = 0;
	t->guessed = false;
	if (run.run == 0)
		return;
	pthread_mutex_lock(&probe_mutex);
	if (duration_ns != NULL && SEG_RUN_INDEX(run.run) >= config.warmup) {
		run.duration_ns = *duration_ns;
		for (int i = 0; i < SEG_PHASES; i++)
			run.phase_ns[i] = peek(&t->own_sums[i]);
		spans += add_helpers(&run);
		label_finish(&run, spans);
	}
	/* Pairs with the acquire in read_label(): a run that is seen closed is seen counted. */
	atomic_store_explicit(
	    &t->lanes[SEG_RUN_LABEL(run.run)].shared->open, 0, memory_order_release);
	share_open_runs(run.run, -1);
	pthread_mutex_unlock(&probe_mutex);
	poke(&t->own_run, 0);
	t->run_source = &probe.only_run;
}

void
run_abandon(struct thread *t)
{
	run_flush_held(t);
	if (peek(&t->own_run) != 0)
		thread_write_off(t, peek(&t->own_run));
	close_run(t, NULL);
}

static void
finish_run(struct thread *t, uint64_t end_ns, const uint64_t *timed_ns)
{
	uint64_t elapsed_ns = end_ns > t->run_start_ns ? end_ns - t->run_start_ns : 0;
	struct frame *f;

	for (f = t->top; f > t->frames && (f->start_ns == 0 || f->start_ns > t->run_start_ns); f--)
		f->suspect = true;
	if (t->excess > 0 && f < t->top)
		span_give_up(t, f);
	/* What a skipped run did is not the self time of the span around it. */
	if (peek(&t->own_run) & SEG_RUN_SKIPPED)
		f->child_ns += elapsed_ns;
	close_run(t, timed_ns != NULL ? timed_ns : &elapsed_ns);
}

void
optop_run_begin(const char *label)
{
	struct thread *t = thread_enter(true);

	if (t == NULL)
		return;
	if (!peek(&probe.own_runs))
		poke(&probe.own_runs, true);
	if (t->guessed)
		run_abandon(t);
	if (t->run_depth > 0)
		t->run_depth++;
	else
		open_run(t, label, true);
	thread_leave(t);
}

static void
end_own_run(const uint64_t *timed_ns)
{
	struct thread *t = thread_enter(false);

	if (t == NULL)
		return;
	if (t->run_depth == 0 || t->guessed)
		segment_lose(SEG_LOST_MISMATCHED, 1);
	else if (--t->run_depth == 0)
		finish_run(t, clock_now(), timed_ns);
	thread_leave(t);
}

void
optop_run_end(void)
{
	end_own_run(NULL);
}

void
optop_run_end_timed(uint64_t duration_ns)
{
	end_own_run(&duration_ns);
}

uint64_t
optop_run_index(void)
{
	const struct thread *t = thread_self;
	uint64_t run = t != NULL && t->run_depth == 1 ? peek(&t->own_run) : 0;

	return run != 0 && SEG_RUN_INDEX(run) >= config.warmup ? SEG_RUN_INDEX(run) : UINT64_MAX;
}

/* The next run gets its index, unless another has begun meanwhile. */
void
optop_run_cancel(void)
{
	struct thread *t = thread_enter(false);
	uint64_t run;

	if (t == NULL)
		return;
	if (t->run_depth > 0 && --t->run_depth == 0 && (run = peek(&t->own_run)) != 0) {
		struct label *label = &probe.labels[SEG_RUN_LABEL(run)];

		run_abandon(t);
		pthread_mutex_lock(&probe_mutex);
		if (peek(&label->shared->begun) == SEG_RUN_INDEX(run) + 1) {
			poke(&label->shared->begun, SEG_RUN_INDEX(run));
			if (!(run & SEG_RUN_SKIPPED))
				label->due = SEG_RUN_INDEX(run);
		}
		pthread_mutex_unlock(&probe_mutex);
	}
	thread_leave(t);
}

/* The thread, if it may guess and is between runs. */
static struct thread *
enter_to_guess(void)
{
	struct thread *t = thread_enter(true);

	if (t == NULL)
		return NULL;
	if (t->run_depth == 0 && !peek(&probe.own_runs)) {
		t->guessed = true;
		return t;
	}
	if (t->detour & DETOUR_HELD)
		run_abandon(t);
	thread_leave(t);
	return NULL;
}

/* Whether to record must be settled now, so it goes by the label that came next last time. */
void
optop_guess_hold(void)
{
	struct thread *t = enter_to_guess();

	if (t == NULL)
		return;
	if (!(t->detour & DETOUR_HELD)) {
		t->skip_held = !viewer_allows();
		pthread_mutex_lock(&probe_mutex);
		t->skip_held |= !label_due(probe.labels[t->last_label].successor);
		pthread_mutex_unlock(&probe_mutex);
		t->detour |= DETOUR_HELD;
		t->run_start_ns = clock_now();
	}
	thread_leave(t);
}

bool
optop_guess_begin(const char *label, bool visible)
{
	struct thread *t = enter_to_guess();

	if (t != NULL) {
		open_run(t, label, visible);
		thread_leave(t);
	}
	return t != NULL;
}

void
optop_guess_backdate(uint64_t start_ns)
{
	if (thread_self != NULL && thread_self->guessed)
		thread_self->run_start_ns = start_ns;
}

void
optop_guess_release(void)
{
	struct thread *t = thread_enter(false);

	if (t == NULL)
		return;
	if (t->guessed)
		run_abandon(t);
	thread_leave(t);
}

void
optop_guess_end(uint64_t end_ns)
{
	struct thread *t = thread_enter(false);

	if (t == NULL)
		return;
	if (t->guessed && t->run_depth > 0)
		finish_run(t, end_ns, NULL);
	thread_leave(t);
}
