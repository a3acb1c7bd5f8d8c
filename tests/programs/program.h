/* What the test programs share. */
#ifndef PROGRAM_H
#define PROGRAM_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <optop.h>

/* What a program can do.  Its first argument chooses, and the second is a number or absent. */
struct mode {
	const char *name;
	long (*run)(long argument);
};

#define MODE(name) static long name(long argument __attribute__((unused)))

static inline uint64_t
clock_of(clockid_t clock)
{
	struct timespec t;

	clock_gettime(clock, &t);
	return (uint64_t)t.tv_sec * 1000000000 + (uint64_t)t.tv_nsec;
}

static inline uint64_t
now(void)
{
	return clock_of(CLOCK_MONOTONIC);
}

static inline void
record(const char *name, int times)
{
	for (int i = 0; i < times; i++)
		optop_record(optop_op(name), 1000);
}

/* Says that it is ready, and waits for a line or the end of its input. */
static inline void
await_test(void)
{
	puts("ready");
	fflush(stdout);
	getchar();
}

/* Prints the mode's result.  The list ends with a NULL name. */
static inline int
run_mode(const struct mode *mode, char *argv[])
{
	for (; argv[1] != NULL && mode->name != NULL; mode++)
		if (strcmp(argv[1], mode->name) == 0)
			return printf("%ld\n",
				   mode->run(argv[2] != NULL ? strtol(argv[2], NULL, 10) : 0)) < 0;
	return 2;
}

#endif
