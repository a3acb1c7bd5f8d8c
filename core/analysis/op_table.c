#include <sys/param.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/hash.h"
#include "core/analysis/op_table.h"

/* One variant's part in the window. */
struct piece {
	const struct source *source;
	const struct key *key;
	const struct stats *now, *then;
	struct tally gain, whole;
	struct tally sums; /* One of those two; see struct op_row. */
};

struct device_time {
	const char *device;
	uint64_t self_ns;
};

struct builder {
	struct op_table *table;
	struct profile *profile;
	const struct query *query;
	const char *host, *gaps, *varied, *other; /* These, and the next two, are interned. */
	const char *device, *label;
	struct shortcut {
		const char *text, *device;
		const struct source *source;
		size_t row;
	} shortcuts[2048];
	uint64_t seen[4096]; /* Most shapes repeat, and need not be listed again. */
	VEC(struct device_time) devices;
	struct map op_ns; /* By name, for the process in hand. */
	struct map index; /* From a row's id to its place plus one. */
	/* In the finished runs of the source in hand, by label. */
	VEC(struct host_time {
		const char *label;
		uint64_t ns;
	})
	host_times;
	uint64_t placed_gaps_ns; /* What is in rows by node already. */
	uint64_t unfinished_ns, inside_ns, outside_ns;
};

/* Variants are large and many, so going through them waits on memory more than on anything. */
static void
prefetch_ahead(const void *element, size_t size)
{
	for (size_t at = 8 * size; at < 9 * size; at += 64)
		__builtin_prefetch((const void *)((uintptr_t)element + at));
}

static uint64_t
or_zero(uint64_t n)
{
	return n != UNKNOWN ? n : 0;
}

static bool
has_label(const struct builder *b, const char *label)
{
	return b->query->label == NULL || label == b->label;
}

static struct device_time *
device_time(struct builder *b, const char *device)
{
	struct device_time *time;

	EACH(known, b->devices)
		if (known->device == device)
			return known;
	time = PUSH(b->devices);
	time->device = *PUSH(b->table->devices) = device;
	return time;
}

static uint64_t *
host_ns(struct builder *b, const char *label)
{
	EACH(time, b->host_times)
		if (time->label == label)
			return &time->ns;
	PUSH(b->host_times)->label = label;
	return &b->host_times.at[b->host_times.n - 1].ns;
}

static struct op_row *
row_for(struct builder *b, struct scope scope, const char *device, enum row_kind kind)
{
	struct op_table *t = b->table;
	uint64_t id =
	    hash_mix(hash_mix(text_hash(scope.name), text_hash(device)), scope.process + kind);
	uintptr_t *place = map_at(&b->index, id);

	if (*place == 0) {
		*PUSH(t->rows) = (struct op_row){ scope, scope.name, device, id, kind,
			.then_ns = NAN, .change_ns = NAN, .noise_ns = NAN };
		*place = t->rows.n;
	}
	return &t->rows.at[*place - 1];
}

static struct op_row *
gaps_row(struct builder *b)
{
	return row_for(b, (struct scope){ .name = b->gaps }, b->host, ROW_GAPS);
}

static struct op_row *
find_row(struct builder *b, const struct piece *piece, enum row_kind kind)
{
	struct scope scope = query_row_of(b->query, b->profile, piece->source, piece->key);
	struct op_row *row = row_for(b, scope, piece->key->device, kind);
	char title[512];

	row->divisible |=
	    scope.branch && piece->key->node != NULL && piece->key->node != scope.name;
	if (scope.group == GROUP_THREAD && b->profile->sources.n > 1 && row->title == scope.name) {
		snprintf(title, sizeof(title), "%s: %s", piece->source->name, scope.name);
		row->title = text_of(&b->profile->texts, title);
	}
	return row;
}

/* Variants are many and rows few, so most find their row here. */
static struct op_row *
row_of(struct builder *b, const struct piece *piece, enum row_kind kind)
{
	const char *text = group_text(b->query->group, piece->source, piece->key);
	const struct source *source = b->query->group >= GROUP_THREAD ? piece->source : NULL;
	struct shortcut *s = &b->shortcuts[((uintptr_t)text / 16 + kind) % COUNT(b->shortcuts)];

	if (s->text != text || s->device != piece->key->device || s->source != source ||
	    b->table->rows.at[s->row].kind != kind) {
		const struct op_row *row = find_row(b, piece, kind);

		*s = (struct shortcut){ text, piece->key->device, source,
			(size_t)(row - b->table->rows.at) };
	}
	return &b->table->rows.at[s->row];
}

static void
add_gap_time(struct op_row *row, uint64_t ns)
{
	row->stats.self_ns += ns;
	row->sums.self_ns += ns;
	row->whole.self_ns += ns;
}

/* Time between ops is a part of [gaps], unless the table is narrowed or split by node. */
static void
add_gap(struct builder *b, const struct piece *piece)
{
	const struct query *q = b->query;

	if (!q->pseudo || piece->whole.self_ns == 0 || (q->group != GROUP_NODE && q->nscopes == 0))
		return;
	add_gap_time(q->group == GROUP_NODE ? row_of(b, piece, ROW_PLAIN) : gaps_row(b),
	    piece->whole.self_ns);
	b->placed_gaps_ns += piece->whole.self_ns;
}

/*
 * Only a yardstick for noise, so rounding does no harm.  Self time is taken to vary as the total
 * does.
 */
static double
self_variance(const struct piece *piece)
{
	double n = (double)piece->gain.calls, total = (double)piece->gain.total_ns, own;
	unsigned __int128 squares = piece->now->sum_squares;

	if (n < 2 || total == 0 || squares == SQUARES_UNKNOWN || piece->then == NULL)
		return 0;
	squares -= piece->then->sum_squares;
	own = (double)piece->gain.self_ns / total;
	return own * own * n / (n - 1) *
	    fmax(0,
		0x1p64 * (double)(uint64_t)(squares >> 64) + (double)(uint64_t)squares -
		    total * total / n);
}

static void
add_to_row(struct builder *b, const struct piece *piece)
{
	const struct query *q = b->query;
	const struct key *key = piece->key;
	bool fold = q->pseudo && q->group == GROUP_OP && q->nscopes == 0 && q->filter == NULL &&
	    key->phase == PHASE_DATA;
	struct op_row *row = row_of(b, piece, fold ? ROW_DATA : ROW_PLAIN);

	(q->brief ? stats_add_sums : stats_add)(&row->stats, piece->now, piece->then);
	tally_add(&row->sums, piece->sums);
	tally_add(&row->whole, piece->whole);
	row->phase_ns[key->phase] = plus(row->phase_ns[key->phase], piece->sums.self_ns);
	row->mixed |= row->op != NULL && row->op != key->name;
	row->op = key->name;
	row->variance += self_variance(piece);
	if (key->phase == PHASE_DATA)
		row->data_ns += or_zero(piece->whole.self_ns);
	if (q->group == GROUP_PROCESS)
		*map_at(&b->op_ns, (uintptr_t)key->name) += or_zero(piece->sums.self_ns);
	if (q->group != GROUP_INPUTS && key->inputs != NULL && key->inputs != b->other) {
		struct shape shape = { row->id,
			key->inputs != b->varied ? text_hash(key->inputs) : 0 };
		uint64_t both = shape.row + shape.inputs, *seen = &b->seen[both % COUNT(b->seen)];

		if (*seen != both)
			*PUSH(b->table->shapes) = shape;
		*seen = both;
	}
}

static void
add_piece(struct builder *b, const struct piece *piece)
{
	const struct query *q = b->query;
	const struct key *key = piece->key;
	bool shown = q->device == NULL || key->device == b->device;

	if (piece->gain.calls == 0 && piece->gain.total_ns == 0 && piece->whole.calls == 0)
		return;
	b->table->spans += or_zero(piece->gain.calls);
	if (key->name != b->gaps && shown && piece->source->series.n > 0)
		*(key->label != NULL ? &b->inside_ns : &b->outside_ns) +=
		    or_zero(piece->gain.self_ns);
	if (!has_label(b, key->label))
		return;
	if (key->name == b->gaps) {
		if (shown && query_selects(q, piece->source, key))
			add_gap(b, piece);
		return;
	}
	if (shown)
		b->unfinished_ns += less(or_zero(piece->gain.self_ns), piece->sums.self_ns);
	if (piece->sums.calls == 0 && piece->sums.total_ns == 0)
		return;
	device_time(b, key->device)->self_ns += or_zero(piece->sums.self_ns);
	if (key->device == b->host)
		*host_ns(b, key->label) += or_zero(piece->whole.self_ns);
	if (!shown)
		return;
	if (q->device != NULL || key->device == b->host)
		b->table->phase_ns[key->phase] += or_zero(piece->sums.self_ns);
	if ((q->nscopes == 0 && q->filter == NULL) || query_selects(q, piece->source, key))
		add_to_row(b, piece);
}

static void
add_gaps(struct builder *b, const char *label, uint64_t run_ns)
{
	/* A profile of only a GPU says nothing of what the host did. */
	if (b->devices.n != 1 || b->devices.at[0].device == b->host)
		b->table->gaps_ns += less(run_ns, *host_ns(b, label));
}

static struct op_row *
process_row(struct builder *b, const struct source *s)
{
	return row_for(
	    b, (struct scope){ GROUP_PROCESS, s->name, source_id(s) }, b->host, ROW_PLAIN);
}

/* A process's row is a part of its own runs, gaps and all. */
static void
finish_process(struct builder *b, const struct source *s, uint64_t gaps_ns)
{
	struct query q = *b->query;
	struct op_row *row = NULL;
	struct run_summary runs;
	uint64_t most_ns = 0;

	q.process = source_id(s);
	run_summary_build(&runs, b->profile, &q);
	if (q.pseudo && gaps_ns > 0 && q.nscopes == 0 && q.filter == NULL &&
	    (q.device == NULL || b->device == b->host)) {
		add_gap_time(process_row(b, s), gaps_ns);
		b->placed_gaps_ns += gaps_ns;
	}
	EACH(each, b->table->rows) {
		if (each->scope.process != source_id(s))
			continue;
		row = each;
		row->own_runs = runs.label != NULL && runs.counts.recorded > 0 ?
		    (double)runs.counts.recorded :
		    NAN;
		row->run_ns = run_summary_recorded_mean(&runs);
		if (isnan(row->run_ns) && runs.label != NULL)
			row->run_ns = (double)stats_mean(&runs.counts.stats);
	}
	for (const struct map_entry *e = b->op_ns.entries;
	     row != NULL && e < b->op_ns.entries + b->op_ns.size; e++)
		if (e->value > most_ns) {
			most_ns = e->value;
			row->top_op = (const char *)(uintptr_t)e->key;
		}
	map_free(&b->op_ns);
	run_summary_free(&runs);
}

static void
add_source(struct builder *b, const struct source *s, struct range range)
{
	uint64_t gaps_ns = b->table->gaps_ns;

	for (size_t i = 0; i < s->variants.n; i++) {
		const struct variant *v = &s->variants.at[i];
		const struct counts *now =
		    range.to == MARK_NONE ? &v->counts : source_counts_at(s, i, range.to);
		const struct counts *then = source_counts_at(s, i, range.from);
		struct piece piece = { s, &v->key, &now->stats, &then->stats,
			tally_less(stats_tally(&now->stats), stats_tally(&then->stats)), { 0 } };

		prefetch_ahead(v, sizeof(*v));
		prefetch_ahead(then, sizeof(*then));
		if (v->key.label != NULL)
			piece.whole = tally_less(counts_finished(now), counts_finished(then));
		piece.sums =
		    v->key.label != NULL && b->table->per == PER_RUN ? piece.whole : piece.gain;
		add_piece(b, &piece);
	}
	EACH(series, s->series)
		if (has_label(b, series->label))
			add_gaps(b, series->label,
			    less(window_runs_until(s, series, range)->recorded_ns,
				source_runs_at(s, series, range.from)->recorded_ns));
	b->host_times.n = 0;
	if (b->query->group == GROUP_PROCESS)
		finish_process(b, s, b->table->gaps_ns - gaps_ns);
}

static void
add_run(struct builder *b, struct kept_run kept)
{
	struct stats stats = stats_of_tally((struct tally){ 0 });
	struct op_table *t = b->table;

	if (kept.breakdown == NULL)
		return;
	EACH(part, kept.breakdown->parts) {
		prefetch_ahead(&kept.source->variants.at[part->variant], sizeof(struct variant));
		stats.calls = part->tally.calls;
		stats.total_ns = part->tally.total_ns;
		stats.self_ns = part->tally.self_ns;
		add_piece(b,
		    &(struct piece){ kept.source, &kept.source->variants.at[part->variant].key,
			&stats, NULL, part->tally, part->tally, part->tally });
	}
	add_gaps(b, t->runs.label, t->run->duration_ns);
}

static void
add_pseudo_rows(struct builder *b)
{
	const struct query *q = b->query;
	struct op_table *t = b->table;
	bool opened = q->nscopes == 1 && q->scopes[0].group == GROUP_OP &&
	    text_is(q->scopes[0].name, GAPS_NAME);

	if (t->gaps_ns > b->placed_gaps_ns && (q->nscopes == 0 || opened) && q->filter == NULL)
		add_gap_time(gaps_row(b), t->gaps_ns - b->placed_gaps_ns);
	EACH(device, t->devices)
		op_table_fold_data(t, *device);
	EACH(row, t->rows)
		if (row->stats.calls == 0 && row->whole.calls == 0) {
			row->stats =
			    stats_of_tally((struct tally){ UNKNOWN, UNKNOWN, row->stats.self_ns });
			row->sums.calls = row->sums.total_ns = row->whole.calls = UNKNOWN;
		}
}

static void
choose_unit(struct op_table *t)
{
	t->run_ns =
	    t->run != NULL ? (double)t->run->duration_ns : run_summary_recorded_mean(&t->runs);
	t->per = PER_WHOLE;
	t->units = 1;
	if (!isnan(t->run_ns)) {
		t->per = PER_RUN;
		t->units = t->run != NULL ? 1 : (double)t->runs.counts.recorded;
	} else if (t->elapsed_ns != UNKNOWN && t->elapsed_ns > 0) {
		t->per = PER_SECOND;
		t->units = (double)t->elapsed_ns / 1e9;
	}
}

/*
 * The spans of a group lie inside one another, and to add up their totals would count an instant
 * many times.  Self times count it once.  One op's total stands, unless it is seen to hold itself.
 */
static void
total_group(struct op_row *row, uint64_t device_ns)
{
	bool nests =
	    row->mixed || row->scope.group >= GROUP_THREAD || row->sums.total_ns > device_ns;

	if (row->sums.total_ns == UNKNOWN || row->sums.self_ns == UNKNOWN)
		return;
	if (nests || row->sums.total_ns < row->sums.self_ns) {
		row->sums.total_ns = row->sums.self_ns;
		row->whole.total_ns = row->whole.self_ns;
	}
}

static void
weigh_rows(struct builder *b)
{
	struct op_table *t = b->table;

	EACH(row, t->rows) {
		uint64_t all_ns = device_time(b, row->device)->self_ns;

		all_ns += row->device == b->host ? t->gaps_ns : 0;
		row->weight_ns = or_zero(row->sums.self_ns);
		row->share = all_ns > 0 && row->sums.self_ns != UNKNOWN ?
		    100 * (double)row->weight_ns / (double)all_ns :
		    NAN;
		if (b->query->group != GROUP_OP)
			total_group(row, all_ns);
	}
}

static int
row_order(const void *a, const void *b)
{
	const struct op_row *x = a, *y = b;
	int order = ORDER(y->weight_ns, x->weight_ns);

	if (order == 0)
		order = text_order(x->title, y->title);
	return order != 0 ? order : text_order(x->device, y->device);
}

void
op_table_build(struct op_table *t, struct profile *p, const struct query *q)
{
	struct texts *texts = &p->texts;
	struct builder b = { t, p, q, text_of(texts, HOST_DEVICE), text_of(texts, GAPS_NAME),
		text_of(texts, VARIED_NAME), text_of(texts, OTHER_NAME), text_of(texts, q->device),
		text_is(q->label, NO_RUN_LABEL) ? NULL : text_of(texts, q->label),
		.devices = { 0 } };
	struct range range = window_range(p, q->window);
	enum kept kept = window_kept(q->window);

	*t = (struct op_table){ .query = *q, .elapsed_ns = window_elapsed_ns(p, range) };
	run_summary_build(&t->runs, p, q);
	if (kept != KEPT_RUNS && t->runs.kept[kept].breakdown != NULL) {
		t->source = t->runs.kept[kept].source;
		t->run = &t->runs.kept[kept].breakdown->run;
	}
	choose_unit(t);
	if (kept != KEPT_RUNS)
		add_run(&b, t->runs.kept[kept]);
	else
		EACH(s, p->sources)
			if (query_has_source(q, *s))
				add_source(&b, *s, range);
	if (q->device != NULL && !text_is(q->device, HOST_DEVICE))
		t->gaps_ns = 0;
	if (q->pseudo)
		add_pseudo_rows(&b);
	weigh_rows(&b);
	t->outside_share = 100 * (double)b.outside_ns / (double)MAX(b.inside_ns + b.outside_ns, 1);
	t->unfinished_share =
	    100 * (double)b.unfinished_ns / (double)MAX(b.inside_ns + b.outside_ns, 1);
	SORT(t->rows, row_order);
	map_free(&b.index);
	map_free(&b.op_ns);
	free(b.devices.at);
	free(b.host_times.at);
}

void
op_table_free(struct op_table *t)
{
	EACH(row, t->rows)
		stats_free(&row->stats);
	free(t->rows.at);
	free(t->shapes.at);
	free(t->devices.at);
	run_summary_free(&t->runs);
	*t = (struct op_table){ 0 };
}
