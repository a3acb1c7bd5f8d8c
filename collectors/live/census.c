#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "collectors/live/census.h"
#include "collectors/live/proc.h"
#include "collectors/live/reader/reader.h"

#define ENTRY(field) offsetof(struct entry, field)

static void
count_segment(struct census *census, const struct segment_path *segment)
{
	int fd = open(segment->path, O_RDONLY | O_CLOEXEC);
	struct entry *entry = NULL;
	const struct source *s;
	struct reader r;
	struct error err;

	if (fd == -1)
		return;
	if (reader_open(&r, fd, segment->pid, &census->profile, &err) == -1) {
		profile_note(&census->profile, "%s", err.text);
		return;
	}
	/* Other viewers hold the segment too, and a process may have several. */
	if ((s = r.source)->pid == (uint64_t)segment->pid && reader_alive(&r)) {
		r.alive_ns = monotonic_ns();
		reader_sample(&r);
		EACH(known, census->entries)
			entry = known->pid == s->pid ? known : entry;
		if (entry == NULL)
			*(entry = PUSH(census->entries)) = (struct entry){ s->pid, s->rank,
				less(monotonic_ns(), r.header->started_ns), 0, 0, s->engine,
				s->command };
		EACH(series, s->series)
			entry->runs += series->counts.stats.calls;
		EACH(v, s->variants)
			entry->calls += text_is(v->key.name, GAPS_NAME) ? 0 : v->counts.stats.calls;
	}
	reader_close(&r);
}

void
census_take(struct census *census, bool roots_only)
{
	struct processes list;
	struct found found = { 0 };
	size_t kept = 0;
	bool *child;

	*census = (struct census){ 0 };
	proc_list(&list);
	EACH(process, list.all)
		if (process->pid != getpid())
			proc_find_segments(process->pid, &found);
	EACH(segment, found.segments)
		count_segment(census, segment);

	child = xcalloc(census->entries.n, sizeof(*child));
	EACH(entry, census->entries)
		EACH(other, census->entries)
			child[entry - census->entries.at] |= roots_only && other != entry &&
			    proc_descends(&list, (pid_t)entry->pid, (pid_t)other->pid);
	for (size_t i = 0; i < census->entries.n; i++)
		if (!child[i])
			census->entries.at[kept++] = census->entries.at[i];
	census->entries.n = kept;
	free(child);
	free(found.segments.at);
	free(list.all.at);
}

void
census_free(struct census *census)
{
	profile_free(&census->profile);
	free(census->entries.at);
	*census = (struct census){ 0 };
}

/* clang-format off */
static const struct column census_columns[] = {
	{ "pid",        "PID",     UNIT_INDEX,  7, 0, EVERYWHERE, column_integer, ENTRY(pid) },
	{ "rank",       "RANK",    UNIT_INDEX,  4, 2, EVERYWHERE, column_integer, ENTRY(rank) },
	{ "engine",     "ENGINE",  UNIT_TEXT,  14, 1, EVERYWHERE, column_text, ENTRY(engine) },
	{ "elapsed_ns", "UP",      UNIT_NS,     6, 4, EVERYWHERE, column_integer, ENTRY(elapsed_ns) },
	{ "runs",       "RUNS",    UNIT_COUNT,  6, 3, EVERYWHERE, column_integer, ENTRY(runs) },
	{ "calls",      "CALLS",   UNIT_COUNT,  6, 5, EVERYWHERE, column_integer, ENTRY(calls) },
	{ "command",    "COMMAND", UNIT_TEXT,  24, 0, EVERYWHERE, column_text, ENTRY(command) },
};
/* clang-format on */

struct grid
grid_of_census(const struct census *census)
{
	return (struct grid){ census_columns, COUNT(census_columns), census->entries.at,
		census->entries.n, sizeof(struct entry), .table = NULL };
}
