#include <stdlib.h>

#include "core/base/hash.h"
#include "core/base/json_writer.h"
#include "core/analysis/run_summary.h"
#include "core/formats/snapshot.h"

/* A variant, in the whole profile or in one run. */
struct member {
	size_t source;
	const struct variant *variant;
	struct tally tally;
	uint64_t op_ns; /* The self time of its op. */
};

struct members {
	VEC(struct member) all;
};

static void
write_stats(struct json_writer *j, const struct stats *s, const char *calls_key)
{
	const struct histogram *h = &s->histogram;

	json_integer(j, calls_key, s->calls);
	json_integer(j, "total_ns", s->total_ns);
	json_rounded(j, "mean_ns", stats_mean(s));
	json_rounded(j, "std_ns", stats_std(s));
	json_integer(j, "min_ns", stats_min(s));
	json_integer(j, "min_index", s->calls > 0 ? s->min_index : UNKNOWN);
	json_integer(j, "max_ns", stats_max(s));
	json_integer(j, "max_index", s->calls > 0 ? s->max_index : UNKNOWN);
	json_integer(j, "p50_ns", stats_percentile(s, 50));
	json_integer(j, "p90_ns", stats_percentile(s, 90));
	json_integer(j, "p99_ns", stats_percentile(s, 99));
	if (s->sum_squares != SQUARES_UNKNOWN)
		json_wide(j, "sum_squares", s->sum_squares);
	else
		json_string(j, "sum_squares", NULL);
	if (!stats_has_histogram(s)) {
		json_string(j, "histogram", NULL);
		return;
	}
	json_open(j, "histogram", '[');
	for (unsigned b = h->first; b < h->first + h->n; b++) {
		if (histogram_count(h, b) == 0)
			continue;
		json_open(j, NULL, '[');
		json_integer(j, NULL, bucket_low(b));
		json_integer(j, NULL, b + 1 < BUCKETS ? bucket_low(b + 1) : s->max_ns + 1);
		json_integer(j, NULL, histogram_count(h, b));
		json_close(j, ']');
	}
	json_close(j, ']');
}

static void
write_op_stats(struct json_writer *j, const struct stats *s)
{
	json_integer(j, "self_ns", s->self_ns);
	json_integer(j, "alloc_bytes", s->has_alloc ? s->alloc_bytes : UNKNOWN);
	write_stats(j, s, "calls");
}

static void
write_tally(struct json_writer *j, struct tally tally)
{
	json_integer(j, "calls", tally.calls);
	json_integer(j, "total_ns", tally.total_ns);
	json_integer(j, "self_ns", tally.self_ns);
}

static void
write_variant(struct json_writer *j, const struct member *m, bool whole)
{
	const struct key *key = &m->variant->key;
	const struct counts *counts = &m->variant->counts;

	json_open(j, NULL, '{');
	json_integer(j, "source", m->source);
	json_string(j, "thread", key->thread);
	json_string(j, "label", key->label);
	json_string(j, "node", key->node);
	json_string(j, "category", key->category);
	json_string(j, "inputs", key->inputs);
	json_string(j, "phase", phase_names[key->phase]);
	if (whole)
		write_op_stats(j, &counts->stats);
	else
		write_tally(j, m->tally);
	if (whole && counts->unfinished.calls > 0) {
		json_open(j, "unfinished", '{');
		write_tally(j, counts->unfinished);
		json_close(j, '}');
	}
	json_close(j, '}');
}

static void
write_op(struct json_writer *j, const struct member *first, const struct member *end, bool whole)
{
	uint64_t phase_ns[PHASES] = { 0 };
	struct stats stats = { 0 };
	struct tally tally = { 0 };

	for (const struct member *m = first; m < end; m++) {
		enum phase phase = m->variant->key.phase;

		if (whole)
			stats_add(&stats, &m->variant->counts.stats, NULL);
		tally_add(&tally, m->tally);
		phase_ns[phase] = plus(phase_ns[phase], m->tally.self_ns);
	}
	json_open(j, NULL, '{');
	json_string(j, "name", first->variant->key.name != NULL ? first->variant->key.name : "");
	json_string(j, "device", first->variant->key.device);
	if (whole) {
		write_op_stats(j, &stats);
		json_open(j, "phases", '{');
		for (int i = 0; i < PHASES; i++)
			json_integer(j, phase_names[i], phase_ns[i]);
		json_close(j, '}');
	} else {
		write_tally(j, tally);
	}
	json_open(j, "variants", '[');
	for (const struct member *m = first; m < end; m++)
		write_variant(j, m, whole);
	json_close(j, ']');
	json_close(j, '}');
	stats_free(&stats);
}

static uint64_t
op_hash(const struct member *m)
{
	return hash_mix(text_hash(m->variant->key.name), text_hash(m->variant->key.device));
}

/* By self time and then by text, so that the order does not depend on how a profile was made. */
static int
member_order(const void *a, const void *b)
{
	const struct member *x = a, *y = b;
	const struct key *p = &x->variant->key, *q = &y->variant->key;
	int order = ORDER(y->op_ns, x->op_ns);

	order = order != 0 ? order : text_order(p->name, q->name);
	order = order != 0 ? order : text_order(p->device, q->device);
	order = order != 0 ? order : ORDER(y->tally.self_ns, x->tally.self_ns);
	order = order != 0 ? order : ORDER(x->source, y->source);
	return order != 0 ? order : ORDER(key_hash(p), key_hash(q));
}

/* Writes "ops", and "gaps" if there are any.  Frees the members. */
static void
write_ops(struct json_writer *j, struct members *members, bool whole)
{
	struct map op_ns = { 0 };
	const struct member *gaps = NULL, *gaps_end = NULL;

	EACH(m, members->all)
		if (m->tally.self_ns != UNKNOWN && m->tally.self_ns > 0)
			*map_at(&op_ns, op_hash(m)) += m->tally.self_ns;
	EACH(m, members->all)
		m->op_ns = map_get(&op_ns, op_hash(m));
	SORT(members->all, member_order);
	json_open(j, "ops", '[');
	for (size_t i = 0, end = 0; i < members->all.n; i = end) {
		const struct member *first = &members->all.at[i];

		while (end < members->all.n && op_hash(&members->all.at[end]) == op_hash(first))
			end++;
		if (text_is(first->variant->key.name, GAPS_NAME) && gaps == NULL) {
			gaps = first;
			gaps_end = &members->all.at[end];
		} else {
			write_op(j, first, &members->all.at[end], whole);
		}
	}
	json_close(j, ']');
	if (gaps != NULL) {
		json_open(j, "gaps", '[');
		write_op(j, gaps, gaps_end, whole);
		json_close(j, ']');
	}
	map_free(&op_ns);
	free(members->all.at);
}

static size_t
source_index(const struct profile *p, const struct source *s)
{
	size_t i = 0;

	while (p->sources.at[i] != s)
		i++;
	return i;
}

static void
write_run(struct json_writer *j, size_t source, const struct run *run)
{
	char key[32];

	json_integer(j, "source", source);
	json_integer(j, "index", run->index);
	json_integer(j, "duration_ns", run->duration_ns);
	json_integer(j, "start_ns", run->start_ns);
	for (int i = 0; i < PHASES; i++) {
		snprintf(key, sizeof(key), "%s_ns", phase_names[i]);
		json_integer(j, key, run->phase_ns[i]);
	}
}

static void
write_iteration(struct json_writer *j, const struct iteration *iteration)
{
	if (iteration == NULL)
		return;
	json_integer(j, "epoch", iteration->epoch);
	json_open(j, "events", '{');
	for (int i = 0; i < IGNITE_TIMES; i++)
		json_integer(j, ignite_names[i], iteration->ns[i]);
	json_close(j, '}');
}

static void
write_kept(struct json_writer *j, const struct profile *p, const char *key, struct kept_run kept)
{
	struct members members = { 0 };
	size_t source;

	if (kept.breakdown == NULL) {
		json_string(j, key, NULL);
		return;
	}
	source = source_index(p, kept.source);
	EACH(part, kept.breakdown->parts)
		*PUSH(members.all) = (struct member){ source,
			&kept.source->variants.at[part->variant], part->tally, 0 };
	json_open(j, key, '{');
	write_run(j, source, &kept.breakdown->run);
	write_ops(j, &members, false);
	json_close(j, '}');
}

static void
write_runs(struct json_writer *j, const struct profile *p, const struct run_summary *runs)
{
	const struct run_counts *c = &runs->counts;

	json_string(j, "label", runs->label);
	write_stats(j, &c->stats, "count");
	json_rounded(j, "gmean_ns", runs->gmean_ns);
	json_integer(j, "recorded", c->recorded);
	json_integer(j, "recorded_ns", c->recorded_ns);
	json_integer(j, "gmean_count", c->log_count);
	json_number(j, "log2_sum", c->log2_sum);
	json_integer(j, "start_ns", c->end_ns > c->first_ns ? c->first_ns : UNKNOWN);
	json_integer(j, "end_ns", c->end_ns > c->first_ns ? c->end_ns : UNKNOWN);
	for (int i = 0; i < KEPT_RUNS; i++)
		write_kept(j, p, kept_names[i], runs->kept[i]);
}

static void
write_label(struct json_writer *j, const struct profile *p, const struct run_summary *runs)
{
	json_open(j, NULL, '{');
	write_runs(j, p, runs);
	json_open(j, "history", '[');
	for (size_t i = 0; i < p->sources.n; i++)
		EACH(series, p->sources.at[i]->series)
			for (size_t n = 0; series->label == runs->label && n < series->history.n;
			     n++) {
				json_open(j, NULL, '{');
				write_run(j, i, &series->history.at[n]);
				write_iteration(
				    j, series_iteration(series, series->history.at[n].index));
				json_close(j, '}');
			}
	json_close(j, ']');
	if (p->sources.n > 1) {
		json_open(j, "by_source", '[');
		for (size_t i = 0; i < p->sources.n; i++) {
			struct run_summary one;

			run_summary_build(&one, p,
			    &(struct query){ WINDOW_EVER, .label = runs->label,
				.process = source_id(p->sources.at[i]) });
			if (one.label != NULL) {
				json_open(j, NULL, '{');
				json_integer(j, "source", i);
				write_runs(j, p, &one);
				json_close(j, '}');
			}
			run_summary_free(&one);
		}
		json_close(j, ']');
	}
	json_close(j, '}');
}

static void
write_source(struct json_writer *j, const struct source *s)
{
	json_open(j, NULL, '{');
	json_string(j, "name", s->name);
	json_string(j, "command", s->command);
	json_string(j, "host", s->host);
	json_integer(j, "pid", s->pid);
	json_integer(j, "rank", s->rank);
	json_string(j, "engine", s->engine);
	json_integer(j, "started", s->started);
	json_integer(j, "elapsed_ns", s->elapsed_ns);
	json_integer(j, "span_cost_ns", s->span_cost_ns);
	if (s->run_cost > 0)
		json_number(j, "run_cost", s->run_cost);
	if (s->sample == SAMPLE_AUTO)
		json_string(j, "sample", "auto");
	else
		json_integer(j, "sample", s->sample > 1 ? s->sample : UNKNOWN);
	json_raw(j, "standby", s->standby ? "true" : "false");
	json_raw(j, "host_time", s->host_time ? "true" : "false");
	if (s->stale)
		json_raw(j, "stale", "true");
	json_open(j, "lost", '{');
	for (int i = 0; i < LOST_PROCESSES; i++)
		json_integer(j, lost_names[i], s->lost[i]);
	json_close(j, '}');
	json_close(j, '}');
}

void
snapshot_write(FILE *file, struct profile *p, const char *last_note, bool one_line)
{
	struct json_writer json = { file, one_line ? 0 : 3, 0, false }, *j = &json;
	struct members members = { 0 };
	struct labels labels;

	json_open(j, NULL, '{');
	json_string(j, "format", "optop");
	json_integer(j, "version", SNAPSHOT_VERSION);
	json_open(j, "sources", '[');
	EACH(s, p->sources)
		write_source(j, *s);
	json_close(j, ']');
	json_open(j, "notes", '[');
	EACH(note, p->notes)
		json_string(j, NULL, *note);
	if (last_note != NULL)
		json_string(j, NULL, last_note);
	json_close(j, ']');
	json_open(j, "lost", '{');
	for (enum lost kind = 0; kind < LOST_KINDS; kind++)
		json_integer(j, lost_names[kind], profile_lost(p, kind));
	json_close(j, '}');

	for (size_t i = 0; i < p->sources.n; i++)
		EACH(v, p->sources.at[i]->variants)
			if (!stats_empty(&v->counts.stats))
				*PUSH(members.all) =
				    (struct member){ i, v, stats_tally(&v->counts.stats), 0 };
	write_ops(j, &members, true);

	labels_build(&labels, p, &(struct query){ .window = WINDOW_EVER });
	json_open(j, "runs", '[');
	EACH(runs, labels.runs)
		if (runs->counts.stats.calls > 0)
			write_label(j, p, runs);
	json_close(j, ']');
	labels_free(&labels);
	json_close(j, '}');
}
