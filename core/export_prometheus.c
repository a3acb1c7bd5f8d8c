/* A profile as counters for Prometheus.  They add up every process, so they outlast each. */
#include <sys/param.h>

#include <stdlib.h>

#include "core/export.h"
#include "core/hash.h"
#include "core/runs.h"

#define OPS_MAX 300
#define LABELS_MAX 32
#define NAME_MAX_BYTES 200
#define FIRST_POWER 14 /* Histograms' bounds are 2^n - 1 ns, where ours are exact. */
#define LAST_POWER 37

struct op {
	const char *name, *device;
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

	op.id = hash_mix(hash_mix(text_hash(op.name), text_hash(op.device)), op.phase);
	if (*(place = map_at(&ops->places, op.id)) == 0) {
		*PUSH(ops->all) = op;
		*place = ops->all.n;
	} else {
		ops->all.at[*place - 1].calls += op.calls;
		ops->all.at[*place - 1].self_ns += op.self_ns;
	}
}

static int
op_order(const void *a, const void *b)
{
	return ORDER(((const struct op *)b)->self_ns, ((const struct op *)a)->self_ns);
}

static void
gather(struct ops *shown, struct profile *p, const struct query *q, struct exported *memory)
{
	const char *other = text_of(&p->texts, OTHER_NAME), *host = text_of(&p->texts, HOST_DEVICE);
	struct ops ops = { 0 };

	EACH(s, p->sources)
		EACH(v, (*s)->variants)
			if (v->counts.stats.calls != UNKNOWN &&
			    v->counts.stats.self_ns != UNKNOWN &&
			    !text_is(v->key.name, GAPS_NAME) && query_has_label(q, v->key.label) &&
			    query_selects(q, *s, &v->key))
				add_op(&ops,
				    (struct op){ clip(p, v->key.name), clip(p, v->key.device),
					v->key.phase, 0, v->counts.stats.calls,
					v->counts.stats.self_ns });
	SORT(ops.all, op_order);
	EACH(op, ops.all) {
		if (!admit(&memory->ops, op->id, memory->most != 0 ? memory->most : OPS_MAX)) {
			op->name = other;
			op->device = op->device == host ? host : other;
		}
		add_op(shown, *op);
	}
	map_free(&ops.places);
	free(ops.all.at);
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

static void
write_value(FILE *file, uint64_t n, bool ns)
{
	if (ns)
		fprintf(
		    file, "} %ju.%09ju\n", (uintmax_t)(n / SECOND_NS), (uintmax_t)(n % SECOND_NS));
	else
		fprintf(file, "} %ju\n", (uintmax_t)n);
}

static void
write_heading(FILE *file, const char *name, const char *type, const char *help)
{
	fprintf(file, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void
write_ops(FILE *file, const struct ops *ops, bool times)
{
	const char *name = times ? "optop_op_self_seconds_total" : "optop_op_calls_total";

	write_heading(file, name, "counter",
	    times ? "Time in an op, less the ops inside it." : "Calls of an op.");
	EACH(op, ops->all) {
		fputs(name, file);
		write_label(file, "{op", op->name);
		write_label(file, ",device", op->device);
		write_label(file, ",phase", phase_names[op->phase]);
		write_value(file, times ? op->self_ns : op->calls, times);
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
write_histogram(FILE *file, const struct runs *runs, struct exported *memory)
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
		write_value(file, *highest, false);
	}
	write_run_series(file, "optop_run_duration_seconds_bucket", runs->label);
	fputs(",le=\"+Inf\"", file);
	write_value(file, s->calls, false);
	write_run_series(file, "optop_run_duration_seconds_sum", runs->label);
	write_value(file, s->total_ns, true);
	write_run_series(file, "optop_run_duration_seconds_count", runs->label);
	write_value(file, s->calls, false);
}

static void
gather_runs(struct labels *shown, struct profile *p, const struct query *q, struct exported *memory)
{
	struct labels labels;

	labels_build(&labels, p, &(struct query){ .window = WINDOW_EVER });
	EACH(runs, labels.runs) {
		const char *label = clip(p, runs->label);
		struct runs *sum = NULL;

		if (runs->counts.stats.calls == 0 || runs->counts.stats.histogram.n == 0 ||
		    !query_has_label(q, runs->label))
			continue;
		if (!admit(&memory->labels, text_hash(label), LABELS_MAX))
			label = text_of(&p->texts, OTHER_NAME);
		EACH(known, shown->runs)
			sum = known->label == label ? known : sum;
		if (sum == NULL)
			(sum = PUSH(shown->runs))->label = label;
		run_counts_add(&sum->counts, &runs->counts, NULL);
	}
	labels_free(&labels);
}

void
export_prometheus(FILE *file, struct profile *p, const struct query *q, struct exported *memory)
{
	struct labels labels = { 0 };
	struct ops ops = { 0 };
	size_t live = 0;

	gather(&ops, p, q, memory);
	write_ops(file, &ops, false);
	write_ops(file, &ops, true);
	gather_runs(&labels, p, q, memory);
	write_heading(file, "optop_run_duration_seconds", "histogram",
	    "Time of a run: an inference, a step, a token.");
	EACH(runs, labels.runs)
		write_histogram(file, runs, memory);
	write_heading(file, "optop_recorded_runs_total", "counter",
	    "Runs whose ops were counted; fewer than all under sampling.");
	EACH(runs, labels.runs) {
		write_run_series(file, "optop_recorded_runs_total", runs->label);
		write_value(file, runs->counts.recorded, false);
	}
	EACH(s, p->sources)
		live += (*s)->live;
	write_heading(file, "optop_processes", "gauge", "Instrumented processes that are running.");
	fprintf(file, "optop_processes %zu\n", live);
	labels_free(&labels);
	map_free(&ops.places);
	free(ops.all.at);
}

void
exported_free(struct exported *memory)
{
	map_free(&memory->ops);
	map_free(&memory->labels);
	map_free(&memory->buckets);
}
