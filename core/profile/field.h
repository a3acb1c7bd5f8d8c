/*
 * A field of a record, described once.  The tables in fields.c drive copying and adding (here),
 * snapshots (core/formats) and the stream (collectors/remote/wire.c).
 */
#ifndef FIELD_H
#define FIELD_H

#include "core/base/text.h"
#include "core/profile/stats.h"

enum field_type {
	FIELD_TEXT,	  /* An interned const char *. */
	FIELD_COUNT,	  /* A uint64_t, or UNKNOWN.  So are the next three. */
	FIELD_MOMENT,	  /* On the monotonic clock, which differs from host to host. */
	FIELD_DATE,	  /* Seconds since the epoch. */
	FIELD_SAMPLE,	  /* One run in so many, or SAMPLE_AUTO; 0 for every run. */
	FIELD_REAL,	  /* A double. */
	FIELD_FLAG,	  /* A bool. */
	FIELD_CHOICE,	  /* An enum.  `detail` is its names, ending in NULL. */
	FIELD_TALLY,	  /* A struct tally. */
	FIELD_SPAN_STATS, /* A struct stats, of spans. */
	FIELD_RUN_STATS,  /* A struct stats, of runs, which have no self time or allocations. */
	FIELD_RECORD,	  /* `detail` is its struct fields. */
};

/* What becomes of a field when records are added up. */
enum field_merge {
	MERGE_OWN,     /* It describes one record: a copy has it, and a sum does not. */
	MERGE_GAIN,    /* A counter: what it has gained since a mark is added. */
	MERGE_LEVEL,   /* It rises and falls: its present value is added, whatever the mark. */
	MERGE_LARGEST, /* For a flag, any that is set. */
	MERGE_NEVER,   /* Not even a copy has it. */
};

enum field_saving { SAVED, SAVED_IF_SET, UNSAVED };

#define UNSENT 0

struct field {
	const char *key; /* In a snapshot.  Statistics are many keys, and this is their count's. */
	enum field_type type;
	size_t offset;
	enum field_merge merge;
	enum field_saving saving;
	unsigned sent_since; /* The first version of the stream that has it, or UNSENT. */
	const void *detail;
};

/* In the order of the stream, so that a new field goes last. */
struct fields {
	const struct field *at;
	size_t n;
};

#define FIELD_IN(record, field, type) (*(type *)((char *)(record) + (field)->offset))

/* Whether it holds anything but zero. */
bool field_is_set(const struct field *field, const void *record);

/* The number of a choice's names. */
unsigned field_choices(const struct field *field);

/* Copies the fields that merge as MERGE_OWN, with their texts interned in a pool. */
void fields_copy_own(const struct fields *fields, void *to, const void *from, struct texts *pool);

/* Adds a record to a sum.  `then` is the same record at a mark, or NULL. */
void fields_add(const struct fields *fields, void *sum, const void *now, const void *then);

/* Whether the fields differ, for two records that are one thing at two times. */
bool fields_changed(const struct fields *fields, const void *then, const void *now);

#endif
