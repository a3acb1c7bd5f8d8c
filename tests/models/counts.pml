/*
 * A slot's sums: counts_add() and counts_publish() against counts_read(), in every interleaving,
 * with the writer killed at any step.  Each sample adds one to both sums.
 * Defining ONE_COPY or NO_RECHECK breaks the protocol, and must be caught.
 */
#ifdef ONE_COPY
#define HALF(calls) 0
#else
#define HALF(calls) ((calls) % 2)
#endif

byte calls, total[2], squares[2];
bool killed;

active proctype writer() provided (!killed)
{
	byte sum;
	do
	:: calls < 5 ->
		sum = total[HALF(calls)];
		total[HALF(calls + 1)] = sum + 1;
		sum = squares[HALF(calls)];
		squares[HALF(calls + 1)] = sum + 1;
		calls++
	od
}

active proctype killer()
{
	killed = true
}

active proctype reader()
{
	byte seen, a, b;
	bool was_dead;

	do
	:: was_dead = killed;
		seen = calls;
		a = total[HALF(seen)];
		b = squares[HALF(seen)];
		if
#ifndef NO_RECHECK
		:: calls != seen -> assert(!was_dead) /* A dead writer never makes it try again. */
#endif
		:: else -> assert(a == seen && b == seen)
		fi
	od
}
