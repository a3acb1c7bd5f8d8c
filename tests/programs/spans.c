/*
 * What spans cost, for tests/bench.  Each mode prints nanoseconds.
 *
 *	spans ratio	a pair of bare clock reads, and a span: the least of many interleaved
 *batches spans start	the first span in a process spans feed	records as many spans as each line
 *of its input says
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <optop.h>

#define OPS 256
#define ROUNDS 8

static optop_id ops[OPS];

static double
now(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return (double)t.tv_sec * 1e9 + (double)t.tv_nsec;
}

static void
clock_pairs(void)
{
	for (int i = 0; i < 2 * OPS * ROUNDS; i++) {
#ifdef __x86_64__
		__asm__ volatile("" : : "r"(__builtin_ia32_rdtsc()));
#else
		now();
#endif
	}
}

static void
spans(int count)
{
	for (const optop_id *op = ops; op < ops + count; op++) {
		optop_id id = *op;

		optop_begin(id);
		__asm__ volatile("" : "+r"(id));
		optop_end(id);
	}
}

/* Each op comes once in a run, which is the dearest case for snapshots. */
static void
runs_of_spans(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		optop_run_begin(NULL);
		spans(OPS);
		optop_run_end();
	}
}

static void
ratio(void)
{
	void (*const batches[])(void) = { clock_pairs, runs_of_spans };
	double least[] = { 1e18, 1e18 };

	for (double end = now() + 8e9; now() < end;)
		for (int i = 0; i < 2; i++) {
			double start = now(), ns;

			batches[i]();
			if ((ns = (now() - start) / (OPS * ROUNDS)) < least[i])
				least[i] = ns;
		}
	printf("%f %f\n", least[0], least[1]);
}

static void
feed(void)
{
	char line[32];

	while (fgets(line, sizeof(line), stdin) != NULL) {
		for (long n = strtol(line, NULL, 10); n > 0; n -= 64) {
			optop_run_begin(NULL);
			spans(64);
			optop_run_end();
		}
		puts("done");
		fflush(stdout);
	}
}

int
main(int argc, char *argv[])
{
	const char *mode = argc > 1 ? argv[1] : "";
	double start = now();
	char name[16];

	ops[0] = optop_op("op0");
	spans(1);
	if (strcmp(mode, "start") == 0)
		return printf("%f\n", now() - start) < 0;
	for (int i = 1; i < OPS; i++) {
		snprintf(name, sizeof(name), "op%d", i);
		ops[i] = optop_op(name);
	}
	(strcmp(mode, "feed") == 0 ? feed : ratio)();
	return 0;
}
