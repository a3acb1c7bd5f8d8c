/* A profile as counters for Prometheus.  They add up every process, so they outlast each. */
#include <sys/param.h>

#include <stdlib.h>

#include "core/formats/export.h"
#include "core/base/hash.h"
#include "core/analysis/run_summary.h"

#define OPS_MAX 300
#define LABELS_MAX 32
#define NAME_MAX_BYTES 200
#define FIRST_POWER 14 /* Histograms' bounds are 2^n - 1 ns, where ours are exact. */
#define LAST_POWER 37

struct op {
	const char *name, *device;
	const char *label; /* NULL where labels are added up. */
	enum phase phase;
	uint64_t id, calls, self_ns;
};

struct ops {
	VEC(struct op) all;
	struct map places;
};

/*
 * A series that is once left out stays out, or (other) would fall when it came in.  Names are
 * told apart only as far as they are written.
 */
static bool
admit(struct map *admitted, uint64_t id, size_t most)
{
	return map_get(admitted, id) != 0 || (admitted->n < most && (*map_at(admitted, id) = 1));
}

static const char *
clip(struct profile *p, const char *name)
{
	size_t size = name != NULL ? strlen(name) : 0;

	while (size > NAME_MAX_BYTES || (size > 0 && (name[size] & 0xc0) == 0x80))
		size--;
	return size == 0 || name[size] == '\0' ? name : text_intern(&p->texts, name, size);
}

static void
add_op(struct ops *ops, struct op op)
{
	uintptr_t *place;

	op.id = hash_mix(
	    hash_mix(text_hash(op.name), text_hash(op.device)), op.phase + text_hash(op.label));
	if (*(place = map_at(&ops->places, op.id)) == 0) {
		*PUSH(ops->all) = op;
		*place = ops->all.n;
	} else {
		ops->all.at[*place - 1].calls += op.calls;
		ops->all.at[*place - 1].self_ns += op.self_ns;
	}
}

static void
ops_free(struct ops *ops)
{
	map_free(&ops->places);
	free(ops->all.at);
}

static const char *
shown_label(struct profile *p, const char *label, struct exported *memory)
{
	label = clip(p, label);
	return admit(&memory->labels, text_hash(label), LABELS_MAX) ?
	    label :
	    text_of(&p->texts, OTHER_NAME);
}

static int
op_order(const void *a, const void *b)
{
	return ORDER(((const struct op *)b)->self_ns, ((const struct op *)a)->self_ns);
}

/* Adds up the ops, in all or `by_label`.  The series that do not fit are (other). */
static void
gather(struct ops *shown, struct profile *p, const struct query *q, struct exported *memory,
    bool by_label)
{
	const char *other = text_of(&p->texts, OTHER_NAME), *host = text_of(&p->texts, HOST_DEVICE);
	struct map *admitted = by_label ? &memory->run_ops : &memory->ops;
	struct ops ops = { 0 };

	EACH(s, p->sources)
		EACH(v, (*s)->variants) {
			const struct stats *stats = &v->counts.stats;
			const struct key *key = &v->key;

			if (stats->calls == UNKNOWN || stats->self_ns == UNKNOWN ||
			    text_is(key->name, GAPS_NAME) || (by_label && key->label == NULL) ||
			    !query_has_label(q, key->label) || !query_selects(q, *s, key))
				continue;
			add_op(&ops,
			    (struct op){ clip(p, key->name), clip(p, key->device),
				by_label ? shown_label(p, key->label, memory) : NULL, key->phase, 0,
				stats->calls, stats->self_ns });
		}
	SORT(ops.all, op_order);
	EACH(op, ops.all) {
		if (!admit(admitted, op->id, memory->most != 0 ? memory->most : OPS_MAX)) {
			op->name = other;
			op->device = op->device == host ? host : other;
		}
		add_op(shown, *op);
	}
	ops_free(&ops);
}

static void
write_label(FILE *file, const char *opening, const char *text)
{
	fprintf(file, "%s=\"", opening);
	for (; text != NULL && *text != '\0'; text++)
		if (*text == '\n')
			fputs("\\n", file);
		else
			fprintf(file, *text == '"' || *text == '\\' ? "\\%c" : "%c", *text);
	fputc('"', file);
}

/* Ends a series' labels, and its line. */
static void
write_value(FILE *file, const struct exported *memory, uint64_t n, bool ns)
{
	if (memory->user != NULL)
		write_label(file, ",user", memory->user);
	if (ns)
		fprintf(
		    file, "} %ju.%09ju\n", (uintmax_t)(n / SECOND_NS), (uintmax_t)(n % SECOND_NS));
	else
		fprintf(file, "} %ju\n", (uintmax_t)n);
}

/* Returns the name. */
static const char *
write_heading(FILE *file, const char *name, const char *type, const char *help)
{
	fprintf(file, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
	return name;
}

static void
write_ops(
    FILE *file, const char *name, const struct ops *ops, bool times, const struct exported *memory)
{
	EACH(op, ops->all) {
		fputs(name, file);
		write_label(file, "{op", op->name);
		write_label(file, ",device", op->device);
		write_label(file, ",phase", phase_names[op->phase]);
		if (op->label != NULL)
			write_label(file, ",run", op->label);
		write_value(file, memory, times ? op->self_ns : op->calls, times);
	}
}

static void
write_run_series(FILE *file, const char *name, const char *label)
{
	fputs(name, file);
	write_label(file, "{run", label);
}

/* A sample that is being written can be seen in the wrong bucket, and must not seem to leave it. */
static void
write_histogram(FILE *file, const struct run_summary *runs, struct exported *memory)
{
	const struct stats *s = &runs->counts.stats;
	uint64_t count = 0;
	unsigned bucket = 0;

	for (int power = FIRST_POWER; power <= LAST_POWER; power++) {
		uint64_t bound_ns = (UINT64_C(1) << power) - 1;
		uintptr_t *highest =
		    map_at(&memory->buckets, hash_mix(text_hash(runs->label), (uint64_t)power));

		while (bucket <= bucket_of(bound_ns))
			count += histogram_count(&s->histogram, bucket++);
		*highest = MAX(*highest, count);
		write_run_series(file, "optop_run_duration_seconds_bucket", runs->label);
		fprintf(file, ",le=\"%.15g\"", (double)bound_ns / 1e9);
		write_value(file, memory, *highest, false);
	}
	write_run_series(file, "optop_run_duration_seconds_bucket", runs->label);
	fputs(",le=\"+Inf\"", file);
	write_value(file, memory, s->calls, false);
	write_run_series(file, "optop_run_duration_seconds_sum", runs->label);
	write_value(file, memory, s->total_ns, true);
	write_run_series(file, "optop_run_duration_seconds_count", runs->label);
	write_value(file, memory, s->calls, false);
}

static void
gather_runs(struct labels *shown, struct profile *p, const struct query *q, struct exported *memory)
{
	struct labels labels;

	labels_build(&labels, p, &(struct query){ .window = WINDOW_EVER });
	EACH(runs, labels.runs) {
		const char *label;
		struct run_summary *sum = NULL;

		if (runs->counts.stats.calls == 0 || runs->counts.stats.histogram.n == 0 ||
		    !query_has_label(q, runs->label))
			continue;
		label = shown_label(p, runs->label, memory);
		EACH(known, shown->runs)
			sum = known->label == label ? known : sum;
		if (sum == NULL)
			(sum = PUSH(shown->runs))->label = label;
		run_counts_add(&sum->counts, &runs->counts, NULL);
	}
	labels_free(&labels);
}

static void
write_recorded(FILE *file, const char *name, const struct labels *labels, bool times,
    const struct exported *memory)
{
	EACH(runs, labels->runs) {
		write_run_series(file, name, runs->label);
		write_value(
		    file, memory, times ? runs->counts.recorded_ns : runs->counts.recorded, times);
	}
}

static void
write_processes(FILE *file, const struct profile *p, const struct exported *memory)
{
	size_t live = 0;

	EACH(s, p->sources)
		live += (*s)->live;
	fputs(write_heading(
		  file, "optop_processes", "gauge", "Instrumented processes that are running."),
	    file);
	if (memory->user != NULL) {
		write_label(file, "{user", memory->user);
		fputc('}', file);
	}
	fprintf(file, " %zu\n", live);
}

void
export_prometheus(FILE *file, struct profile *p, const struct query *q, struct exported *memory)
{
	struct ops ops = { 0 }, run_ops = { 0 };
	struct labels labels = { 0 };
	const char *name;

	gather_runs(&labels, p, q, memory);
	gather(&ops, p, q, memory, false);
	gather(&run_ops, p, q, memory, true);
	name = write_heading(file, "optop_op_calls_total", "counter", "Calls of an op.");
	write_ops(file, name, &ops, false, memory);
	name = write_heading(file, "optop_op_self_seconds_total", "counter",
	    "Time in an op, less the ops inside it.");
	write_ops(file, name, &ops, true, memory);
	write_heading(file, "optop_run_duration_seconds", "histogram",
	    "Time of a run: an inference, a step, a token.");
	EACH(runs, labels.runs)
		write_histogram(file, runs, memory);
	name = write_heading(file, "optop_recorded_runs_total", "counter",
	    "Runs whose ops were counted; fewer than all under sampling.");
	write_recorded(file, name, &labels, false, memory);
	name = write_heading(
	    file, "optop_recorded_run_seconds_total", "counter", "Time in those runs.");
	write_recorded(file, name, &labels, true, memory);
	name = write_heading(file, "optop_recorded_op_self_seconds_total", "counter",
	    "An op's self time in those runs.");
	write_ops(file, name, &run_ops, true, memory);
	write_processes(file, p, memory);
	labels_free(&labels);
	ops_free(&ops);
	ops_free(&run_ops);
}

void
exported_free(struct exported *memory)
{
	map_free(&memory->ops);
	map_free(&memory->run_ops);
	map_free(&memory->labels);
	map_free(&memory->buckets);
}
