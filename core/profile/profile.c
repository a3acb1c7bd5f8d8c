#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/hash.h"
#include "core/profile/profile.h"

#define NOTES_MAX 1000

const char *const phase_names[] = { "forward", "backward", "optimizer", "data", "handler", NULL };
const char *const kept_names[] = { "best", "last", "slowest" };
const char *const lost_names[] = { "spans", "mismatched", "too_deep", "folded", "varied",
	"processes" };

const char *const ignite_names[] = { "processing", "dataflow", "STARTED", "COMPLETED",
	"EPOCH_STARTED", "EPOCH_COMPLETED", "ITERATION_STARTED", "ITERATION_COMPLETED",
	"GET_BATCH_STARTED", "GET_BATCH_COMPLETED" };

struct source *
profile_add_source(struct profile *p, const char *command)
{
	struct source *s = *PUSH(p->sources) = xcalloc(1, sizeof(*s));

	s->command = text_of(&p->texts, command);
	s->pid = s->rank = s->started = s->elapsed_ns = s->span_cost_ns = UNKNOWN;
	source_set_name(p, s);
	return s;
}

void
profile_drop_source(struct profile *p, struct source *s)
{
	size_t kept = 0;

	EACH(other, p->sources)
		if (*other != s)
			p->sources.at[kept++] = *other;
	p->sources.n = kept;
	source_free(s);
}

static bool
has_note(const struct profile *p, const char *interned)
{
	EACH(known, p->notes)
		if (*known == interned)
			return true;
	return false;
}

void
profile_note(struct profile *p, const char *format, ...)
{
	char line[1024];
	const char *note;
	va_list args;

	if (p->notes.n >= NOTES_MAX)
		return;
	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	note = text_of(&p->texts, line);
	if (note != NULL && !has_note(p, note))
		*PUSH(p->notes) = note;
}

void
profile_program_note(struct profile *p, const char *text)
{
	size_t before = p->notes.n;

	if (p->program_notes == PROGRAM_NOTES_MAX && !has_note(p, text)) {
		profile_note(p, PROGRAM_NOTES_FULL);
		return;
	}
	profile_note(p, "%s", text);
	p->program_notes += p->notes.n - before;
}

uint64_t
profile_lost(const struct profile *p, enum lost kind)
{
	uint64_t count = kind == LOST_PROCESSES ? p->lost_processes : 0;

	EACH(s, p->sources)
		count += (*s)->lost[kind];
	return count;
}

bool
profile_has_ops(const struct profile *p)
{
	EACH(s, p->sources)
		if ((*s)->variants.n > 0 || (*s)->series.n > 0)
			return true;
	return false;
}

struct key
key_intern(struct texts *pool, struct key key)
{
	const char **texts[] = { &key.name, &key.device, &key.node, &key.category, &key.inputs,
		&key.label, &key.thread };

	for (size_t i = 0; i < COUNT(texts); i++)
		*texts[i] = text_of(pool, *texts[i]);
	return key;
}

uint64_t
key_hash(const struct key *key)
{
	const char *texts[] = { key->name, key->device, key->node, key->category, key->inputs,
		key->label, key->thread };
	uint64_t hash = key->phase;

	for (size_t i = 0; i < COUNT(texts); i++)
		hash = hash_mix(hash, text_hash(texts[i]));
	return hash;
}

size_t
source_variant(struct source *s, const struct key *key)
{
	uintptr_t *known = map_at(&s->index, key_hash(key));

	if (*known == 0) {
		PUSH(s->variants)->key = *key;
		*known = s->variants.n;
	}
	return *known - 1;
}

struct series *
source_series(struct source *s, const char *label)
{
	struct series *series;

	EACH(known, s->series)
		if (known->label == label)
			return known;
	series = PUSH(s->series);
	series->label = label;
	return series;
}

/* The word of a command line that a user knows it by: the script, rather than its interpreter. */
static const char *
program_word(const char *command, int *size)
{
	const char *word = command, *base;
	bool interpreter = false;

	for (;; word += strspn(word, " ")) {
		const char *end = word + strcspn(word, " ");

		base = memrchr(word, '/', (size_t)(end - word));
		base = base != NULL && base + 1 < end ? base + 1 : word;
		*size = (int)(end - base);
		if (interpreter && text_starts(word, "-c ")) {
			*size = (int)strlen("python");
			return "python";
		}
		if (*end == '\0' || (interpreter ? *word != '-' : !text_starts(base, "python")))
			return base;
		interpreter = true;
		word = end;
	}
}

void
source_set_name(struct profile *p, struct source *s)
{
	char name[256] = "";
	bool taken = false;
	int size;
	const char *word = program_word(s->command != NULL ? s->command : "?", &size);

	/* A rank's loaders inherit its number. */
	for (size_t i = 0; i < p->sources.n && p->sources.at[i] != s; i++)
		taken |= p->sources.at[i]->rank == s->rank && p->sources.at[i]->live;
	if (s->rank != UNKNOWN)
		append(name, sizeof(name), taken ? "rank %ju (%ju)" : "rank %ju",
		    (uintmax_t)s->rank, (uintmax_t)s->pid);
	else if (s->pid == UNKNOWN)
		append(name, sizeof(name), "%s", s->command != NULL ? basename(s->command) : "?");
	else
		append(name, sizeof(name), "%.*s %ju", size, word, (uintmax_t)s->pid);
	s->name = text_of(&p->texts, name[0] != '\0' ? name : "?");
}

const struct counts *
source_counts_at(const struct source *s, size_t variant, int mark)
{
	static const struct counts zero;

	if (mark == MARK_NONE || variant >= s->marks[mark].variants.n)
		return &zero;
	return &s->marks[mark].variants.at[variant];
}

const struct run_counts *
source_runs_at(const struct source *s, const struct series *series, int mark)
{
	static const struct run_counts zero;
	size_t index = (size_t)(series - s->series.at);

	if (mark == MARK_NONE || index >= s->marks[mark].series.n)
		return &zero;
	return &s->marks[mark].series.at[index];
}

void
run_counts_add(struct run_counts *c, const struct run_counts *now, const struct run_counts *then)
{
	static const struct run_counts zero;
	uint64_t first_ns;

	if (then == NULL)
		then = &zero;
	if (now->stats.calls <= then->stats.calls)
		return;
	first_ns = then->stats.calls > 0 ? then->end_ns : now->first_ns;
	if (c->stats.calls == 0 || first_ns < c->first_ns)
		c->first_ns = first_ns;
	if (now->end_ns > c->end_ns)
		c->end_ns = now->end_ns;
	stats_add(&c->stats, &now->stats, &then->stats);
	c->recorded += less(now->recorded, then->recorded);
	c->recorded_ns += less(now->recorded_ns, then->recorded_ns);
	c->log_count += less(now->log_count, then->log_count);
	c->log2_sum += now->log2_sum - then->log2_sum;
}

bool
run_beats(const struct run *a, const struct run *b, enum kept kind)
{
	if (kind == KEPT_LAST && (a->start_ns == UNKNOWN || b->start_ns == UNKNOWN))
		return a->index >= b->index;
	if (kind == KEPT_LAST)
		return a->start_ns + a->duration_ns >= b->start_ns + b->duration_ns;
	if (kind == KEPT_SLOWEST && (a->index == 0) != (b->index == 0))
		return b->index == 0;
	if (a->duration_ns == b->duration_ns)
		return a->index < b->index;
	return (a->duration_ns < b->duration_ns) == (kind == KEPT_BEST);
}

void
run_counts_record(struct run_counts *c, const struct run *run, bool recorded)
{
	if (run->start_ns != UNKNOWN) {
		if (c->stats.calls == 0 || run->start_ns < c->first_ns)
			c->first_ns = run->start_ns;
		if (run->start_ns + run->duration_ns > c->end_ns)
			c->end_ns = run->start_ns + run->duration_ns;
	}
	stats_record(&c->stats, run->duration_ns, run->duration_ns, run->index);
	if (run->index != 0) {
		c->log_count++;
		c->log2_sum += log2(run->duration_ns > 0 ? (double)run->duration_ns : 1);
	}
	if (recorded) {
		c->recorded++;
		c->recorded_ns += run->duration_ns;
	}
}

void
series_offer(
    struct series *series, enum kept kind, const struct run *run, const struct breakdown *ops)
{
	struct breakdown *b = &series->kept[kind];

	if (b->valid && !run_beats(run, &b->run, kind))
		return;
	b->valid = true;
	b->run = *run;
	b->parts.n = 0;
	EACH(part, ops->parts)
		*PUSH(b->parts) = *part;
}

void
series_add_run(struct series *series, const struct run *run, const struct breakdown *ops)
{
	run_counts_record(&series->counts, run, ops != NULL);
	*PUSH(series->history) = *run;
	if (series->history.n >= 2 * (size_t)HISTORY_MAX)
		series_trim(series);
	for (enum kept kind = 0; ops != NULL && kind < KEPT_RUNS; kind++)
		series_offer(series, kind, run, ops);
}

static int
iteration_order(const void *index, const void *iteration)
{
	return ORDER(*(const uint64_t *)index, ((const struct iteration *)iteration)->index);
}

const struct iteration *
series_iteration(const struct series *series, uint64_t index)
{
	return series->iterations.n == 0 ?
	    NULL :
	    bsearch(&index, series->iterations.at, series->iterations.n, sizeof(struct iteration),
		iteration_order);
}

static void
keep_latest(void *at, size_t *n, size_t size, size_t most)
{
	if (*n > most) {
		memmove(at, (char *)at + (*n - most) * size, most * size);
		*n = most;
	}
}

void
series_keep_latest(struct series *series, size_t runs)
{
	keep_latest(series->history.at, &series->history.n, sizeof(struct run), runs);
}

void
series_trim(struct series *series)
{
	series_keep_latest(series, HISTORY_MAX);
	keep_latest(
	    series->iterations.at, &series->iterations.n, sizeof(struct iteration), HISTORY_MAX);
}

void
breakdown_add(struct breakdown *b, size_t variant, struct tally tally)
{
	*PUSH(b->parts) = (struct part){ variant, tally };
}

void
mark_free(struct mark *mark)
{
	EACH(c, mark->variants)
		stats_free(&c->stats);
	EACH(c, mark->series)
		stats_free(&c->stats);
	free(mark->variants.at);
	free(mark->series.at);
	*mark = (struct mark){ 0 };
}

void
source_free(struct source *s)
{
	EACH(v, s->variants)
		stats_free(&v->counts.stats);
	EACH(series, s->series) {
		stats_free(&series->counts.stats);
		for (int i = 0; i < KEPT_RUNS; i++)
			free(series->kept[i].parts.at);
		free(series->history.at);
		free(series->iterations.at);
	}
	for (int i = 0; i < MARKS; i++)
		mark_free(&s->marks[i]);
	map_free(&s->index);
	free(s->variants.at);
	free(s->series.at);
	free(s->spans.at);
	free(s);
}

void
profile_free(struct profile *p)
{
	EACH(s, p->sources)
		source_free(*s);
	free(p->sources.at);
	free(p->notes.at);
	texts_free(&p->texts);
	*p = (struct profile){ 0 };
}
