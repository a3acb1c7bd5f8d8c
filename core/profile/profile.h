/*
 * A profile: what every collector makes and every view reads.  It is a list of sources, each a
 * process or a file, and is empty when zeroed.  All its texts are interned in its pool.
 */
#ifndef PROFILE_H
#define PROFILE_H

#include "core/segment/limits.h"
#include "core/profile/stats.h"
#include "core/base/text.h"

#define HOST_DEVICE "cpu"
#define GAPS_NAME "[gaps]" /* Variants of this name are not ops: they split the gaps by node. */
#define DATA_NAME "[data]"

#define WALL_CATEGORY "wall clock" /* Of a benchmark that timed forward and backward together. */

#define HISTORY_MAX 10000

enum phase { PHASE_FORWARD, PHASE_BACKWARD, PHASE_OPTIMIZER, PHASE_DATA, PHASE_HANDLER, PHASES };
enum kept { KEPT_BEST, KEPT_LAST, KEPT_SLOWEST, KEPT_RUNS };
enum lost {
	LOST_SPANS,
	LOST_MISMATCHED,
	LOST_DEEP,
	LOST_FOLDED,
	LOST_VARIED,
	LOST_PROCESSES,
	LOST_KINDS
};

extern const char *const phase_names[PHASES + 1];
extern const char *const kept_names[KEPT_RUNS];
extern const char *const lost_names[LOST_KINDS];

struct key {
	const char *name, *device, *node, *category, *inputs;
	const char *label; /* NULL outside runs. */
	const char *thread;
	enum phase phase;
};

struct counts {
	struct stats stats;
	struct tally unfinished; /* The part of it in runs that have not ended. */
	struct tally earlier;	 /* In a copy since a mark: what runs open then had already done. */
};

/* The part that is in runs that have ended. */
static inline struct tally
counts_finished(const struct counts *c)
{
	struct tally tally = stats_tally(&c->stats);

	tally_add(&tally, c->earlier);
	return tally_less(tally, c->unfinished);
}

struct variant {
	struct key key;
	struct counts counts;
};

struct run {
	uint64_t index, duration_ns;
	uint64_t start_ns;	   /* On its source's clock, or UNKNOWN. */
	uint64_t phase_ns[PHASES]; /* UNKNOWN if its ops were not recorded. */
};

/* A run snapshot. */
struct breakdown {
	bool valid;
	struct run run;
	VEC(struct part {
		size_t variant;
		struct tally tally;
	})
	parts;
};

struct run_counts {
	struct stats stats;
	uint64_t recorded, recorded_ns;
	uint64_t log_count; /* The runs in log2_sum: all but run 0. */
	double log2_sum;
	uint64_t first_ns, end_ns; /* Of the first and the latest run; equal if unknown. */
};

/* What PyTorch-Ignite's profiler has for an iteration: processing, dataflow, then eight events. */
#define IGNITE_TIMES 10

extern const char *const ignite_names[IGNITE_TIMES];

struct iteration {
	uint64_t index, epoch;
	uint64_t ns[IGNITE_TIMES];
};

/* The runs of one label in one source. */
struct series {
	const char *label;
	struct run_counts counts;
	struct breakdown kept[KEPT_RUNS];
	VEC(struct run) history;	  /* Oldest first. */
	VEC(struct iteration) iterations; /* Of Ignite's runs, by index. */
};

struct span {
	uint64_t start_ns, duration_ns, self_ns;
	uint32_t variant;
	uint32_t run; /* The low 24 bits of its index. */
};

#define SPAN_RUN(index) ((uint32_t)(index)&0xffffff)

/* A source's counters at some past time, by the same indexes.  Later ones were zero then. */
struct mark {
	VEC(struct counts) variants;
	VEC(struct run_counts) series;
};

enum {
	MARK_NONE = -1,
	MARK_ORIGIN,	  /* "Count from now". */
	MARK_MINUTE,	  /* Half a minute to a minute ago. */
	MARK_NEXT_MINUTE, /* What will replace it. */
	MARK_RECENT,	  /* The start of the recent window, then its successors. */
	MARKS = MARK_RECENT + 5
};

struct source {
	const char *command, *host, *engine;
	const char *name; /* For a table: "train.py 4187", "rank 1". */
	uint64_t pid, rank, started, elapsed_ns;
	uint64_t sample, span_cost_ns;
	double run_cost; /* What recording adds to a run, over the run's bare time; 0 if not
			    measured. */
	bool live, standby, host_time;
	bool stale;	   /* Its host has not been heard from lately. */
	uint64_t identity; /* Tells a running process from any other on its host, or 0. */
	bool crowd;	   /* Several ended processes, added up. */
	uint64_t lost[LOST_KINDS];

	VEC(struct variant) variants; /* Only ever added to. */
	VEC(struct series) series;
	struct map index; /* From key_hash() to a variant's index plus one. */
	struct mark marks[MARKS];

	VEC(struct span)
	spans; /* The latest, in order of ending on each thread.  See collector.h. */
	uint64_t spans_whole_ns; /* No span that ended after this is missing. */
	uint64_t spans_missed;
};

#define SAMPLE_AUTO UINT32_MAX

/* The times of a live profile's samples, which window.h keeps.  Each source has its counters then.
 */
struct marks {
	uint64_t now_ns;       /* When it was sampled; 0 if it is not live. */
	uint64_t at_ns[MARKS]; /* 0 for a mark that is not set. */
};

struct profile {
	struct texts texts;
	VEC(struct source *) sources;
	VEC(const char *) notes;
	size_t program_notes; /* How many of them the programs left. */
	uint64_t lost_processes;
	struct marks marks;
};

struct source *profile_add_source(struct profile *p, const char *command);
void profile_drop_source(struct profile *p, struct source *s);
void profile_note(struct profile *p, const char *format, ...) PRINTF(2, 3);
void profile_program_note(struct profile *p, const char *interned);
uint64_t profile_lost(const struct profile *p, enum lost kind);
bool profile_has_ops(const struct profile *p);

void profile_free(struct profile *p);

/* The variant's index, or the series; either is added if it is new.  Texts must be interned. */
size_t source_variant(struct source *s, const struct key *key);
struct series *source_series(struct source *s, const char *label);

/* Works out `name` from the command, rank, host and pid. */
void source_set_name(struct profile *p, struct source *s);

/* The counters at a mark.  With MARK_NONE, or before they existed, they are zero. */
const struct counts *source_counts_at(const struct source *s, size_t variant, int mark);
const struct run_counts *source_runs_at(
    const struct source *s, const struct series *series, int mark);

void run_counts_add(
    struct run_counts *c, const struct run_counts *now, const struct run_counts *then);

/*
 * Counts a finished run.  `ops` is its breakdown, which is copied; NULL if they were not recorded.
 */
void series_add_run(struct series *series, const struct run *run, const struct breakdown *ops);
const struct iteration *series_iteration(
    const struct series *series, uint64_t index); /* Or NULL. */
void series_trim(struct series *series);
void series_keep_latest(struct series *series, size_t runs); /* In its history. */

/* The parts of series_add_run(): the counts, and the run as a rival for one that is kept. */
void run_counts_record(struct run_counts *c, const struct run *run, bool recorded);
void series_offer(
    struct series *series, enum kept kind, const struct run *run, const struct breakdown *ops);

/* Whether run `a` has more right than `b` to be the best, last or slowest. */
bool run_beats(const struct run *a, const struct run *b, enum kept kind);

void breakdown_add(struct breakdown *b, size_t variant, struct tally tally);
void source_free(struct source *s);
void mark_free(struct mark *mark);
struct key key_intern(struct texts *pool, struct key key);
uint64_t key_hash(const struct key *key);

#endif
