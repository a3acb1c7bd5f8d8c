/* Engines that do awkward things.  The argument names one, and each ends by printing its result. */
#include <sys/time.h>
#include <sys/wait.h>

#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "tests/programs/program.h"

/* The span lies between the inner pair of readings and the outer. */
MODE(clocks)
{
	optop_id id = optop_op("wait");
	uint64_t times[4];

	optop_recording();
	times[0] = now();
	optop_begin(id);
	times[1] = now();
	usleep(200000);
	times[2] = now();
	optop_end(id);
	times[3] = now();
	printf("%ju ", (uintmax_t)(times[2] - times[1]));
	return (long)(times[3] - times[0]);
}

MODE(family)
{
	optop_id inherited = optop_op("child");

	optop_run_begin("parent");
	record("parent", 1);
	for (int i = 0; i < 300; i++)
		if (fork() == 0) {
			optop_record(inherited, 1000);
			if (fork() == 0)
				record("grandchild", 2);
			wait(NULL);
			_exit(0);
		}
	while (wait(NULL) != -1)
		continue;
	record("parent", 1);
	optop_run_end();
	return 0;
}

MODE(execs)
{
	record("before", 3);
	return execl("/proc/self/exe", "antics", "plain", (char *)NULL);
}

MODE(plain)
{
	errno = EDOM;
	optop_run_begin(NULL);
	{
		OPTOP_SCOPE("scope");
		record("plain", 5);
	}
	optop_run_end();
	return errno == EDOM;
}

static void *
cut_short(void *unused)
{
	optop_run_begin("cut");
	optop_begin(optop_op("open"));
	record("short", 1);
	return unused;
}

MODE(threads)
{
	pthread_t thread;

	for (int i = 0; i < 3000; i++)
		if (pthread_create(&thread, NULL, cut_short, NULL) != 0 ||
		    pthread_join(thread, NULL) != 0)
			return -1;
	return 0;
}

static void *
meet(void *barrier)
{
	record("crowd", 1);
	pthread_barrier_wait(barrier);
	return NULL;
}

MODE(crowd)
{
	static pthread_t all[10240];
	unsigned n = (unsigned)argument;
	pthread_barrier_t barrier;
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 1 << 17);
	pthread_barrier_init(&barrier, NULL, n);
	for (unsigned i = 0; i < n; i++)
		if (pthread_create(&all[i], &small, meet, &barrier) != 0)
			exit(77);
	for (unsigned i = 0; i < n; i++)
		pthread_join(all[i], NULL);
	return 0;
}

static void *
outlive(void *unused)
{
	record("orphan", 4);
	await_test();
	exit(0);
	return unused;
}

MODE(main_leaves)
{
	pthread_t thread;

	pthread_create(&thread, NULL, outlive, NULL);
	pthread_exit(NULL);
}

MODE(closes_all)
{
	record("before", 1);
	for (int fd = 3; fd < 256; fd++)
		close(fd);
	usleep(
	    700000); /* Long enough for a viewer to have sampled it, and to have found no lock. */
	record("after", 2);
	return optop_watched();
}

static jmp_buf escape;

MODE(jumps)
{
	optop_id outer = optop_op("outer"), inner = optop_op("inner");

	for (volatile int i = 0; i < 1000; i++) {
		optop_begin(outer);
		if (setjmp(escape) == 0) {
			optop_begin(inner);
			longjmp(escape, 1);
		}
		optop_end(outer);
	}
	return 0;
}

static _Atomic long handled;

static void
handler(int number)
{
	OPTOP_SCOPE("handler");
	handled += number == SIGALRM;
}

MODE(signals)
{
	optop_id id = optop_op("main");
	long calls = 0;

	handler(0);
	signal(SIGALRM, handler);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 50 }, { 0, 50 } }, NULL);
	for (; handled < 3000; calls++) {
		optop_run_begin(NULL);
		optop_begin(id);
		optop_end(id);
		optop_run_end();
	}
	signal(SIGALRM, SIG_IGN);
	printf("%ld ", calls);
	return handled + 1;
}

static void
work(void *bests)
{
	OPTOP_SCOPE("work");
	usleep(bests != NULL ? 200 : 0);
}

static void
count_best(void *bests)
{
	++*(long *)bests;
}

MODE(timeit)
{
	long bests = 0;
	struct optop_timing timing = optop_timeit("timed", work, &bests, 20, 3, count_best);

	printf("%.3f %.3f ", timing.gmean_ns, timing.min_ns);
	return bests;
}

int
main(int argc, char *argv[])
{
	static const struct mode modes[] = { { "clocks", clocks }, { "family", family },
		{ "execs", execs }, { "plain", plain }, { "threads", threads }, { "crowd", crowd },
		{ "main_leaves", main_leaves }, { "closes_all", closes_all }, { "jumps", jumps },
		{ "signals", signals }, { "timeit", timeit }, { NULL } };

	return argc > 1 ? run_mode(modes, argv) : 2;
}
