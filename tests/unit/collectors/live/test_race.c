/* Reading while the engine writes at full speed, and after it is stopped or killed in mid-write. */
#include <sys/wait.h>

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/optop.h"
#include "tests/unit/engine.h"
#include "tests/unit/unit.h"

#define SPAN_NS 1000003
#define OPS 3

/*
 * Every span takes the same time, and a run's duration says how many it has: both can be checked.
 */
static void *
spin(void *arg)
{
	optop_id ops[OPS] = { optop_op("a"), optop_op("b"), optop_op("c") };
	uint64_t seed = (uintptr_t)arg;

	for (;;) {
		uint64_t spans = 1 + random_below(&seed, 40);

		optop_run_begin("run");
		for (uint64_t i = 0; i < spans; i++)
			optop_record(ops[random_below(&seed, OPS)], SPAN_NS);
		optop_run_end_timed(spans * SPAN_NS);
	}
	return NULL;
}

static void
play(void *threads)
{
	pthread_t thread;

	optop_op("a");
	for (uintptr_t i = 0; i < (uintptr_t)threads; i++)
		pthread_create(&thread, NULL, spin, (void *)i);
}

/* Returns how many runs have ended. */
static uint64_t
sample_and_check(struct engine *e)
{
	const struct source *s = e->reader.source;

	reader_sample(&e->reader);
	EACH(v, s->variants) {
		const struct stats *stats = &v->counts.stats;

		assert_int_equal(stats->total_ns, stats->calls * SPAN_NS);
		assert_int_equal(stats->self_ns, stats->total_ns);
		assert_true(stats->sum_squares == (unsigned __int128)stats->total_ns * SPAN_NS);
		assert_int_equal(histogram_total(&stats->histogram), stats->calls);
	}
	EACH(series, s->series) {
		for (const struct breakdown *b = series->kept; b < series->kept + KEPT_RUNS; b++) {
			struct tally sum = { 0 };

			EACH(part, b->parts)
				tally_add(&sum, part->tally);
			assert_int_equal(sum.total_ns, b->run.duration_ns);
			assert_int_equal(sum.calls * SPAN_NS, b->run.duration_ns);
		}
		for (size_t i = less(series->history.n, 300); i < series->history.n; i++)
			assert_int_equal(
			    series->history.at[i].phase_ns[0], series->history.at[i].duration_ns);
	}
	return s->series.n > 0 ? s->series.at[0].counts.stats.calls : 0;
}

TEST(concurrent_runs_never_give_a_wrong_snapshot)
{
	struct engine e;

	engine_start(&e, play, (void *)8);
	for (int i = 0; sample_and_check(&e) < 100000 || i < 2000; i++)
		continue;
	engine_kill(&e);
	sample_and_check(&e);
	assert_true(e.reader.source->series.at[0].kept[KEPT_LAST].valid);
	engine_free(&e);
}

/* Each span is in a finished run or the open one, but for the one that was being written. */
static void
assert_all_accounted_for(struct engine *e)
{
	const struct source *s = e->reader.source;
	uint64_t ns = 0;

	sample_and_check(e);
	EACH(v, s->variants)
		ns += v->counts.stats.total_ns - v->counts.unfinished.total_ns;
	assert_in_range(s->series.at[0].counts.stats.total_ns - ns, 0, SPAN_NS);
}

TEST(an_engine_stopped_or_killed_at_any_moment_leaves_whole_figures)
{
	/* Under qemu a fork takes a tenth of a second. */
	for (uint64_t i = 0, seed = 1; i < (getenv("EMULATED") != NULL ? 50 : 1000); i++) {
		struct engine e;

		engine_start(&e, play, (void *)1);
		while (sample_and_check(&e) == 0)
			usleep(20);
		usleep((useconds_t)random_below(&seed, 100));
		kill(e.pid, SIGSTOP);
		waitpid(e.pid, NULL, WUNTRACED);
		assert_all_accounted_for(&e);
		kill(e.pid, SIGCONT);
		usleep((useconds_t)random_below(&seed, 200));
		engine_kill(&e);
		assert_all_accounted_for(&e);
		engine_free(&e);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
						concurrent_runs_never_give_a_wrong_snapshot),
		cmocka_unit_test(an_engine_stopped_or_killed_at_any_moment_leaves_whole_figures) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
