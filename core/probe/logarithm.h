/* What geometric means need, without libm. */
#ifndef LOGARITHM_H
#define LOGARITHM_H

#pragma GCC visibility push(hidden)

double log2_of(double x); /* For x >= 1. */
double exp2_of(double x); /* For 0 <= x < 64. */

#pragma GCC visibility pop

#endif
