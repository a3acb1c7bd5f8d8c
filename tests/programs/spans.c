/*
 * What spans cost, for tests/bench.  Each mode prints nanoseconds.
 *
 *	spans ratio	a pair of bare clock reads, and a span: the least of many interleaved
 *batches spans start	the first span in a process spans feed	records as many spans as each line
 *of its input says
 */
#include <sys/wait.h>

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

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

/* Ten runs a second of 500 variants, each called four times in times that scatter twofold. */
static void
rank(unsigned seed)
{
	struct pollfd input = { STDIN_FILENO, POLLIN };
	optop_id variants[500];
	char name[16], node[32];

	for (int i = 0; i < 500; i++) {
		snprintf(name, sizeof(name), "op%d", i % 50);
		snprintf(node, sizeof(node), "layers.%d.part%d", i / 10, i % 10);
		variants[i] = optop_define(&(struct optop_desc){ name, node, NULL, "(8,128,768)" });
	}
	while (poll(&input, 1, 100) == 0) {
		optop_run_begin("step");
		for (int i = 0; i < 2000; i++)
			optop_record(variants[i % 500],
			    (uint64_t)(1 + i % 500 / 8) * (1000 + rand_r(&seed) % 1000));
		optop_run_end_timed(100000000 + rand_r(&seed) % 5000000);
	}
}

static int
ranks(int count)
{
	char number[16];

	for (int i = 0; i < count; i++)
		if (fork() == 0) {
			snprintf(number, sizeof(number), "%d", i);
			setenv("RANK", number, 1);
			rank((unsigned)i);
			_exit(0);
		}
	puts("started");
	fflush(stdout);
	while (wait(NULL) != -1)
		continue;
	return 0;
}

int
main(int argc, char *argv[])
{
	const char *mode = argc > 1 ? argv[1] : "";
	double start = now();
	char name[16];

	if (strcmp(mode, "ranks") == 0)
		return ranks((int)strtol(argv[2], NULL, 10));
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
