/*
 * Run sheets: take_sheet(), write_span() and close_run() against read_snapshot(), in every
 * interleaving.  The worker makes runs of its own, or helps with the only one that is open; two
 * other threads make runs too.  Lanes do not touch one another, so only the worker's is kept.  One
 * kept run stands for the best, last and slowest, and any run may become it; so there are three
 * sheets in place of five.  The worker's part in a run is one span, whose time is the run's id.
 * Defining FEWER_SHEETS, CLOSE_FIRST or NO_RECHECK breaks the protocol, and must be caught.
 */
#ifdef FEWER_SHEETS
#define SHEETS 2
#else
#define SHEETS 3
#endif
#define RUNS 3
#define ONLY_RUN (open_runs == 1 -> open_xor : 0)
#define REUSABLE(i) (i < SHEETS && (sheets[i] == 0 || (sheets[i] != kept && sheets[i] != helped)))

byte sheets[3], cell_run[3], cell_time[3], helped;
byte record, kept; /* What readers see, and the copy that writers look at. */
byte begun, open_runs, open_xor;
bool mutex, ended[RUNS + 1];
bool in_time[RUNS + 1]; /* The worker's span was written before the run ended. */

/* The real one takes the oldest sheet that it may.  Here it takes any. */
inline span()
{
	if
	:: REUSABLE(0) -> sheet = 0
	:: REUSABLE(1) -> sheet = 1
	:: REUSABLE(2) -> sheet = 2
	:: else -> assert(false)
	fi;
	sheets[sheet] = id;
	cell_time[sheet] = id;
	d_step { cell_run[sheet] = id; in_time[id] = !ended[id]; sheet = 0 }
}

inline open()
{
	atomic { !mutex && begun < RUNS -> begun++; id = begun; open_runs++; open_xor = open_xor ^ id }
}

inline close()
{
	atomic { !mutex -> mutex = true; ended[id] = true };
#ifdef CLOSE_FIRST
	d_step { open_runs--; open_xor = open_xor ^ id };
#endif
	if
	:: record = id
	:: skip
	fi;
	kept = record;
#ifndef CLOSE_FIRST
	d_step { open_runs--; open_xor = open_xor ^ id };
#endif
	d_step { mutex = false; id = 0 }
}

active proctype worker()
{
	byte id, sheet;

	do
	:: open(); span(); close()
	:: atomic { ONLY_RUN != 0 && ONLY_RUN != helped -> id = ONLY_RUN }; helped = id; span(); id = 0
	od
}

active [2] proctype other()
{
	byte id;

	do
	:: open(); close()
	od
}

/* A step that blocks is a check that failed: the real reader then keeps its previous snapshot. */
active proctype reader()
{
	byte id, found = SHEETS, i, time;

	atomic { record != 0 -> id = record };
	for (i : 0 .. SHEETS - 1) {
		found = (sheets[i] == id -> i : found)
	}
	record == id;
	if
	:: found < SHEETS && cell_run[found] == id -> time = cell_time[found]
	:: else
	fi;
#ifndef NO_RECHECK
	found == SHEETS || sheets[found] == id;
#endif
	assert(time == id || (time == 0 && !in_time[id]))
}
