/*
 * A profile: what every collector makes and every view reads.  It is a list of sources, each a
 * process or a file, and is empty when zeroed.  All its texts are interned in its pool.
 */
#ifndef PROFILE_H
#define PROFILE_H

#include "core/base/text.h"
#include "core/profile/stats.h"
#include "core/segment/limits.h"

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

enum source_kind {
	SOURCE_JOB,	   /* A program at its own work. */
	SOURCE_BENCH,	   /* `optop bench`, which times ops one at a time. */
	SOURCE_OTHER_BENCH /* The results of another tool that does. */
};

extern const char *const phase_names[PHASES + 1];
extern const char *const kept_names[KEPT_RUNS];
extern const char *const source_kind_names[];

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

/* A variant's part in one run. */
struct part {
	size_t variant;
	struct tally tally;
};

/* A run snapshot. */
struct breakdown {
	bool valid;
	struct run run;
	VEC(struct part) parts;
};

struct run_counts {
	struct stats stats;
	uint64_t recorded, recorded_ns;
	uint64_t log_count; /* The runs in log2_sum: all but run 0. */
	double log2_sum;
	uint64_t first_ns, end_ns; /* Of the first and the latest run; equal if unknown. */
};

#define METRICS_MAX 16

/* What an engine tells of a run beside its ops.  Its series has the names of the values. */
struct run_metrics {
	uint64_t index, epoch;
	uint64_t values[METRICS_MAX];
};

/* The runs of one label in one source. */
struct series {
	const char *label;
	struct run_counts counts;
	struct breakdown kept[KEPT_RUNS];
	VEC(struct run) history; /* Oldest first. */
	const char *metric_names[METRICS_MAX];
	size_t nmetrics;
	VEC(struct run_metrics) metrics; /* By index, of the runs that have any. */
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

/* A case of a benchmark that has no time: it failed, or it was only listed. */
struct untimed_case {
	const char *name, *inputs, *category;
	const char *failure; /* NULL if it was only listed. */
};

struct source {
	enum source_kind kind;
	const char *command, *host, *engine;
	const char *name; /* For a table: "train.py 4187", "rank 1". */
	uint64_t pid, rank, started, elapsed_ns;
	uint64_t sample, span_cost_ns;
	double run_cost; /* What recording adds to a run, over its bare time; 0 if unknown. */
	bool live, standby, host_time;
	bool stale;	   /* Its host has not been heard from lately. */
	uint64_t identity; /* Tells a running process from any other on its host, or 0. */
	bool crowd;	   /* Several ended processes, added up. */
	uint64_t lost[LOST_KINDS];

	VEC(struct variant) variants; /* Only ever added to. */
	VEC(struct series) series;
	VEC(struct untimed_case) untimed;
	struct map index; /* From key_hash() to a variant's index plus one. */
	struct mark marks[MARKS];

	/* The latest, in order of ending on each thread.  See collector.h. */
	VEC(struct span) spans;
	uint64_t spans_whole_ns; /* No span that ended after this is missing. */
	uint64_t spans_missed;
};

#define SAMPLE_AUTO UINT32_MAX

/* When a live profile's marks were made.  window.h keeps them, and each source's counters then. */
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

/* Adds a case, unless the source has it.  Texts must be interned. */
void source_add_untimed(struct source *s, struct untimed_case untimed);

void source_free(struct source *s);
void mark_free(struct mark *mark);
struct key key_intern(struct texts *pool, struct key key);
uint64_t key_hash(const struct key *key);

/* series.c */

/* Adds what `now` has gained since it was `then`, which may be NULL. */
void run_counts_add(
    struct run_counts *c, const struct run_counts *now, const struct run_counts *then);

/* Counts a finished run.  `ops` is its breakdown, which is copied, or NULL if it has none. */
void series_add_run(struct series *series, const struct run *run, const struct breakdown *ops);

/* The parts of series_add_run(): the counts, and the run as a rival for one that is kept. */
void run_counts_record(struct run_counts *c, const struct run *run, bool recorded);
void series_offer(
    struct series *series, enum kept kind, const struct run *run, const struct breakdown *ops);

/* Whether run `a` has more right than `b` to be the best, last or slowest. */
bool run_beats(const struct run *a, const struct run *b, enum kept kind);

/* A metric's place among a run's values, or METRICS_MAX if the series has none of that name. */
size_t series_find_metric(const struct series *series, const char *name);

/* The same, but a new one is added if there is room.  The name must be interned. */
size_t series_add_metric(struct series *series, const char *name);

/* NULL if the run has none. */
const struct run_metrics *series_metrics_of(const struct series *series, uint64_t index);

/* The first drops all but the latest HISTORY_MAX runs, and the second all but so many. */
void series_trim(struct series *series);
void series_keep_latest(struct series *series, size_t runs);

void series_free(struct series *series);
void breakdown_add(struct breakdown *b, size_t variant, struct tally tally);

#endif
