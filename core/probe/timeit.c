/* optop_timeit(), and the logarithms that geometric means need without libm. */
#include <string.h>
#include <time.h>

#include "core/probe/probe.h"

#define LN2 0.693147180559945309417

/* For x >= 1.  The mantissa m is near 1, where ln m = 2 atanh((m - 1) / (m + 1)) converges fast. */
double
log2_of(double x)
{
	uint64_t bits, exponent;
	double z, sum = 0;

	memcpy(&bits, &x, sizeof(bits));
	exponent = (bits - UINT64_C(0x3fe6a09e667f3bcd)) >> 52; /* The bits of sqrt(1/2). */
	bits -= exponent << 52;
	memcpy(&x, &bits, sizeof(x));
	z = (x - 1) / (x + 1);
#pragma GCC unroll 10
	for (int n = 19; n > 0; n -= 2)
		sum = sum * z * z + 1.0 / n;
	return (double)exponent + 2 / LN2 * z * sum;
}

/* For 0 <= x < 64. */
static double
exp2_of(double x)
{
	unsigned whole = (unsigned)x;
	double y = (x - whole) * LN2, sum = 1;

	for (int n = 18; n > 0; n--)
		sum = 1 + sum * y / n;
	return sum * (double)(UINT64_C(1) << whole);
}

struct optop_timing
optop_timeit(const char *label, void (*fn)(void *), void *arg, unsigned iterations, unsigned batch,
    void (*on_best)(void *))
{
	uint64_t best_ns = UINT64_MAX;
	double log2_sum = 0;

	if (fn == NULL || iterations == 0)
		return (struct optop_timing){ 0, 0 };
	if (batch == 0)
		batch = 1;
	for (unsigned i = 0; i < iterations; i++) {
		uint64_t ns;

		optop_run_begin(label);
		ns = clock_read(CLOCK_MONOTONIC);
		for (unsigned j = 0; j < batch; j++)
			fn(arg);
		ns = clock_read(CLOCK_MONOTONIC) - ns;
		optop_run_end_timed(ns);

		/* As in the viewer, the first run is a warm-up unless it is the only one. */
		if (i > 0 || iterations == 1)
			log2_sum += log2_of(ns > 0 ? (double)ns : 1);
		if (ns < best_ns) {
			best_ns = ns;
			if (on_best != NULL)
				on_best(arg);
		}
	}
	return (
	    struct optop_timing){ exp2_of(log2_sum / (iterations > 1 ? iterations - 1 : 1)) / batch,
		(double)best_ns / batch };
}
