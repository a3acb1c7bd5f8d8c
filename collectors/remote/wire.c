#include <sys/param.h>

#include "collectors/remote/wire.h"

#define RUNS_AT_ONCE 250 /* Of a running process's history.  With more, it starts afresh. */
#define SERIES_MAX 4096

/* Brings a field of the mirror `m` up to date with that of `now`. */
#define FIELD(field) (m->field = difference(d, m->field, now->field))
#define FLAG(field) (m->field = wire_number(d, now->field) != 0)
#define MOMENT(field) (m->field = difference(d, m->field, shifted(d, now->field)))

static unsigned char
byte(struct wire *d, unsigned char value)
{
	if (!d->reading)
		return *PUSH(d->bytes) = value;
	d->bad |= d->at == d->bytes.n;
	return d->bad ? 0 : d->bytes.at[d->at++];
}

/* Seven bits to a byte, lowest first. */
uint64_t
wire_number(struct wire *d, uint64_t n)
{
	uint64_t value = 0;

	for (int shift = 0; shift < 64; shift += 7) {
		unsigned char part = byte(d, (n >> shift & 127) | (n >> shift > 127) << 7);

		value |= (uint64_t)(part & 127) << shift;
		if (part < 128)
			break;
	}
	return value;
}

size_t
wire_count(struct wire *d, size_t n)
{
	n = wire_number(d, n);
	d->bad |= d->reading && n > d->bytes.n - d->at;
	return d->bad ? 0 : n;
}

const char *
wire_text(struct wire *d, const char *text)
{
	size_t size = wire_count(d, text != NULL ? strlen(text) : 0);

	if (d->reading && size > 0)
		text = (const char *)d->bytes.at + d->at;
	for (size_t i = 0; i < size; i++)
		byte(d, (unsigned char)text[i]);
	return size > 0 ? text_intern(d->texts, text, size) : NULL;
}

/* Its sign is its lowest bit, so that a small one is short either way. */
static uint64_t
difference(struct wire *d, uint64_t then, uint64_t now)
{
	uint64_t n = wire_number(d, (now - then) << 1 ^ -((now - then) >> 63));

	return then + (n >> 1 ^ -(n & 1));
}

static uint64_t
shifted(const struct wire *d, uint64_t ns)
{
	return ns != 0 && ns != UNKNOWN ? ns + d->shift_ns : ns;
}

static void
sync_text(struct wire *d, const char **mirror, const char *now)
{
	if (wire_number(d, text_hash(*mirror) != text_hash(now)) != 0)
		*mirror = wire_text(d, now);
}

/* Self time mostly moves with the total. */
static struct tally
sync_tally(struct wire *d, struct tally then, struct tally now)
{
	uint64_t inner_ns = difference(d, then.total_ns - then.self_ns, now.total_ns - now.self_ns);

	then.calls = difference(d, then.calls, now.calls);
	then.total_ns = difference(d, then.total_ns, now.total_ns);
	then.self_ns = then.total_ns - inner_ns;
	return then;
}

static void
sync_histogram(struct wire *d, struct histogram *m, const struct histogram *now)
{
	uint64_t first = difference(d, m->first, now->first), n = difference(d, m->n, now->n),
		 *counts;

	d->bad |= first >= BUCKETS || n > BUCKETS - first;
	if (n == 0 || d->bad)
		return;
	counts = histogram_cover(m, (unsigned)first, (unsigned)(first + n - 1));
	for (unsigned i = 0; i < n; i++)
		counts[i] = difference(d, counts[i], histogram_count(now, (unsigned)first + i));
}

static void
sync_stats(struct wire *d, struct stats *m, const struct stats *now)
{
	struct tally tally = sync_tally(d, stats_tally(m), stats_tally(now));
	uint64_t low = difference(d, (uint64_t)m->sum_squares, (uint64_t)now->sum_squares);
	uint64_t high =
	    difference(d, (uint64_t)(m->sum_squares >> 64), (uint64_t)(now->sum_squares >> 64));

	m->calls = tally.calls;
	m->total_ns = tally.total_ns;
	m->self_ns = tally.self_ns;
	m->sum_squares = (unsigned __int128)high << 64 | low;
	FIELD(alloc_bytes), FIELD(min_ns), FIELD(min_index), FIELD(max_ns), FIELD(max_index);
	for (int i = 0; i < STATED_KINDS; i++)
		FIELD(stated_ns[i]);
	FLAG(has_alloc), FLAG(approximate);
	sync_histogram(d, &m->histogram, &now->histogram);
}

static void
sync_key(struct wire *d, struct key *m, const struct key *now)
{
	sync_text(d, &m->name, now->name);
	sync_text(d, &m->device, now->device);
	sync_text(d, &m->node, now->node);
	sync_text(d, &m->category, now->category);
	sync_text(d, &m->inputs, now->inputs);
	sync_text(d, &m->label, now->label);
	sync_text(d, &m->thread, now->thread);
	m->phase = wire_number(d, now->phase) % PHASES;
	if (m->device == NULL)
		m->device = text_of(d->texts, HOST_DEVICE);
}

static bool
counts_differ(const struct counts *a, const struct counts *b)
{
	return a->stats.calls != b->stats.calls || a->stats.total_ns != b->stats.total_ns ||
	    a->stats.has_alloc != b->stats.has_alloc ||
	    a->unfinished.self_ns != b->unfinished.self_ns ||
	    a->unfinished.calls != b->unfinished.calls;
}

static void
sync_variants(struct wire *d, struct source *m, const struct source *now)
{
	for (size_t fresh = wire_count(d, now->variants.n - m->variants.n); fresh > 0 && !d->bad;
	     fresh--) {
		struct key *key = &PUSH(m->variants)->key;

		sync_key(d, key, &now->variants.at[m->variants.n - 1].key);
	}
	for (size_t i = 0; i < m->variants.n && !d->bad; i++) {
		struct counts *then = &m->variants.at[i].counts;
		const struct counts *c = &now->variants.at[i].counts;

		if (wire_number(d, counts_differ(then, c)) != 0) {
			sync_stats(d, &then->stats, &c->stats);
			then->unfinished = sync_tally(d, then->unfinished, c->unfinished);
		}
	}
}

static void
sync_run(struct wire *d, struct run *m, const struct run *now)
{
	FIELD(index), FIELD(duration_ns), MOMENT(start_ns);
	for (int i = 0; i < PHASES; i++)
		FIELD(phase_ns[i]);
}

static void
sync_breakdown(
    struct wire *d, struct breakdown *m, const struct breakdown *now, const struct source *s)
{
	size_t n;

	if (wire_number(
		d, now->valid && (!m->valid || m->run.index != now->run.index || !s->live)) == 0)
		return;
	m->valid = true;
	sync_run(d, &m->run, &now->run);
	n = wire_count(d, now->parts.n);
	for (size_t i = 0; i < n && !d->bad; i++) {
		struct part *part = i < m->parts.n ? &m->parts.at[i] : PUSH(m->parts);

		part->variant =
		    difference(d, i > 0 ? part[-1].variant : 0, now->parts.at[i].variant);
		part->tally = sync_tally(d, part->tally, now->parts.at[i].tally);
		d->bad |= part->variant >= s->variants.n;
	}
	m->parts.n = d->bad ? 0 : n;
}

/* A history has no holes, and ends with the latest run.  At the end it is made whole. */
static void
sync_history(struct wire *d, struct series *m, const struct series *now, uint64_t gained, bool live)
{
	size_t fresh = MIN(gained, now->history.n),
	       keep = MIN(m->history.n, now->history.n - fresh);

	if (live ? fresh > RUNS_AT_ONCE && m->history.n > 0 : keep + fresh < now->history.n) {
		fresh = live ? RUNS_AT_ONCE : now->history.n;
		keep = 0;
	}
	keep = wire_number(d, keep);
	if (keep > 0 && keep < m->history.n)
		memmove(
		    m->history.at, m->history.at + m->history.n - keep, keep * sizeof(struct run));
	m->history.n = MIN(keep, m->history.n);
	for (fresh = wire_count(d, fresh); fresh > 0 && !d->bad; fresh--) {
		struct run run =
		    m->history.n > 0 ? m->history.at[m->history.n - 1] : (struct run){ 0 };

		sync_run(d, &run, d->reading ? &run : &now->history.at[now->history.n - fresh]);
		*PUSH(m->history) = run;
	}
}

/* Later epochs change earlier ones, so they go whole: at first, and at the end. */
static void
sync_iterations(struct wire *d, struct series *mirror, const struct series *series, bool live)
{
	size_t n = wire_count(d, live && mirror->iterations.n > 0 ? 0 : series->iterations.n);

	for (size_t i = 0; i < n && !d->bad; i++) {
		struct iteration *m =
		    i < mirror->iterations.n ? &mirror->iterations.at[i] : PUSH(mirror->iterations);
		const struct iteration *now = &series->iterations.at[i];

		FIELD(index), FIELD(epoch);
		for (int time = 0; time < IGNITE_TIMES; time++)
			FIELD(ns[time]);
	}
}

static void
sync_series(struct wire *d, struct series *m, const struct series *now, const struct source *s)
{
	uint64_t gained = now->counts.stats.calls - m->counts.stats.calls, bits;

	sync_text(d, &m->label, now->label);
	if (m->label == NULL)
		m->label = text_of(d->texts, "run");
	sync_stats(d, &m->counts.stats, &now->counts.stats);
	FIELD(counts.recorded), FIELD(counts.recorded_ns), FIELD(counts.log_count);
	MOMENT(counts.first_ns), MOMENT(counts.end_ns);
	memcpy(&bits, &now->counts.log2_sum, sizeof(bits));
	bits = wire_number(d, bits);
	memcpy(&m->counts.log2_sum, &bits, sizeof(bits));
	for (int i = 0; i < KEPT_RUNS; i++)
		sync_breakdown(d, &m->kept[i], &now->kept[i], s);
	sync_history(d, m, now, gained, s->live);
	sync_iterations(d, m, now, s->live);
	series_trim(m);
}

void
wire_source(struct wire *d, struct source *m, const struct source *now)
{
	size_t n;

	sync_text(d, &m->command, now->command);
	sync_text(d, &m->engine, now->engine);
	FIELD(pid), FIELD(rank), FIELD(started), FIELD(elapsed_ns), FIELD(sample),
	    FIELD(span_cost_ns);
	FLAG(live), FLAG(standby), FLAG(host_time);
	for (int i = 0; i < LOST_KINDS; i++)
		FIELD(lost[i]);
	sync_variants(d, m, now);
	n = wire_count(d, now->series.n);
	for (size_t i = 0; i < n && !(d->bad |= i == SERIES_MAX); i++) {
		struct series *series = i < m->series.n ? &m->series.at[i] : PUSH(m->series);

		sync_series(d, series, &now->series.at[i], m);
	}
}
