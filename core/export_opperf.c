/* A profile as MXNet OpPerf's results: each op's mean time for each set of inputs. */
#include <math.h>
#include <stdlib.h>

#include "core/export.h"
#include "core/hash.h"
#include "core/json.h"
#include "core/literal.h"

enum pass { FORWARD, BACKWARD, WALL, PASSES };

struct record {
	const char *name, *device, *inputs;
	size_t first, order; /* The places where its op, and it, were first met. */
	struct stats passes[PASSES];
};

struct records {
	VEC(struct record) all;
};

static int
record_order(const void *a, const void *b)
{
	const struct record *x = a, *y = b;

	return x->first != y->first ? ORDER(x->first, y->first) : ORDER(x->order, y->order);
}

/* Calls at any node add up.  Means without their counts cannot, so those stay apart by node. */
static void
gather(struct records *records, const struct profile *p, const struct query *q)
{
	struct map places = { 0 }, firsts = { 0 };

	*records = (struct records){ 0 };
	EACH(s, p->sources)
		EACH(v, (*s)->variants) {
			const struct key *key = &v->key;
			uint64_t hash =
			    hash_mix(hash_mix(text_hash(key->name), text_hash(key->inputs)),
				text_hash(key->device));
			uintptr_t *place, *first;

			if (stats_empty(&v->counts.stats) || key->name == NULL ||
			    text_is(key->name, GAPS_NAME) || !query_has_label(q, key->label) ||
			    !query_selects(q, *s, key))
				continue;
			if (v->counts.stats.calls == UNKNOWN)
				hash = hash_mix(hash + text_hash(key->node), source_id(*s));
			if (*(first = map_at(&firsts, text_hash(key->name))) == 0)
				*first = firsts.n;
			if (*(place = map_at(&places, hash)) == 0) {
				*place = records->all.n + 1;
				*PUSH(records->all) = (struct record){ key->name, key->device,
					key->inputs, *first, *place };
			}
			stats_add(&records->all.at[*place - 1]
				       .passes[text_is(key->category, WALL_CATEGORY) ? WALL :
					       key->phase == PHASE_BACKWARD	     ? BACKWARD :
										       FORWARD],
			    &v->counts.stats, NULL);
		}
	SORT(records->all, record_order);
	map_free(&places);
	map_free(&firsts);
}

static void
release(struct records *records)
{
	EACH(r, records->all)
		for (int i = 0; i < PASSES; i++)
			stats_free(&r->passes[i]);
	free(records->all.at);
}

/* clang-format off */
static const struct field {
	const char *key, *heading;
	enum pass pass;
	unsigned percent; /* 0 for the mean, and 100 for memory. */
} fields[] = {
	{ "max_storage_mem_alloc_", "Max Mem Usage (Storage) (Bytes)", FORWARD, 100 },
	{ "avg_time_forward_",      "Avg Forward Time (ms)",           FORWARD,  0 },
	{ "avg_time_backward_",     "Avg. Backward Time (ms)",         BACKWARD, 0 },
	{ "avg_time_",              "Avg Time (ms)",                   WALL,     0 },
	{ "p50_time_",              "P50 Time (ms)",                   WALL,    50 },
	{ "p90_time_",              "P90 Time (ms)",                   WALL,    90 },
	{ "p99_time_",              "P99 Time (ms)",                   WALL,    99 },
};
/* clang-format on */

/* Milliseconds, or for memory kB, whatever its heading says.  NAN if it was not measured. */
static double
value_of(const struct record *r, const struct field *field)
{
	const struct stats *s = &r->passes[field->pass];
	double bytes = NAN;

	if (field->percent == 0)
		return round(s->calls == UNKNOWN && s->total_ns != UNKNOWN ?
			       (double)s->total_ns :
			       (double)stats_mean(s)) /
		    1e6;
	if (field->percent < 100)
		return stats_percentile(s, field->percent) != UNKNOWN ?
		    (double)stats_percentile(s, field->percent) / 1e6 :
		    NAN;
	for (s = r->passes; s < r->passes + PASSES; s++)
		if (s->has_alloc)
			bytes = (isnan(bytes) ? 0 : bytes) +
			    (double)s->alloc_bytes / (double)(s->calls != UNKNOWN ? s->calls : 1);
	return round(bytes) / 1e3;
}

static void
write_record(struct json *j, const struct record *r)
{
	cJSON *inputs = inputs_parse(r->inputs);
	char *text = cJSON_PrintUnformatted(inputs);

	json_open(j, NULL, '{');
	json_raw(j, "inputs", "%s", text != NULL ? text : "{}");
	for (const struct field *field = fields; field < fields + COUNT(fields); field++) {
		char *key = field->percent == 100 ? xformat("%s%s/0", field->key, r->device) :
						    xformat("%s%s", field->key, r->name);

		if (!isnan(value_of(r, field)))
			json_number(j, key, value_of(r, field));
		free(key);
	}
	json_close(j, '}');
	free(text);
	cJSON_Delete(inputs);
}

int
export_opperf(FILE *file, struct profile *p, const struct query *q, struct error *err)
{
	struct json j = { file, 3, 0, false };
	struct records records;

	(void)err;
	gather(&records, p, q);
	json_open(&j, NULL, '{');
	EACH(r, records.all) {
		if (r == records.all.at || r[-1].name != r->name)
			json_open(&j, r->name, '[');
		write_record(&j, r);
		if (r + 1 == records.all.at + records.all.n || r[1].name != r->name)
			json_close(&j, ']');
	}
	json_close(&j, '}');
	release(&records);
	return 0;
}

static void
write_row(FILE *file, const struct record *r, bool wall)
{
	cJSON *inputs = inputs_parse(r->inputs);
	char text[2 * TEXT_MAX] = "";

	literal_print(inputs, ", ", text, sizeof(text));
	cJSON_Delete(inputs);
	fputs("| ", file);
	markdown_text(file, r->name);
	for (const struct field *field = fields; field < fields + COUNT(fields); field++) {
		if (field == fields && !wall) {
			fputs(" | ", file);
			markdown_text(file, text);
		}
		if ((field->pass == WALL) == wall)
			fprintf(file, isnan(value_of(r, field)) ? " | ---" : " | %.15g",
			    value_of(r, field));
	}
	if (wall) {
		fputs(" | ", file);
		markdown_text(file, text);
	}
	fputs(" |\n", file);
}

/* A table for each of the two profilers. */
int
export_opperf_md(FILE *file, struct profile *p, const struct query *q, struct error *err)
{
	struct records records;

	(void)err;
	gather(&records, p, q);
	fputs("# Benchmark Results\n", file);
	for (int wall = 0; wall < 2; wall++) {
		bool headed = false;

		EACH(r, records.all) {
			if (stats_empty(&r->passes[WALL]) == wall)
				continue;
			if (!headed) {
				fputs(wall ? "\n| Operator" : "\n| Operator | Inputs", file);
				for (const struct field *field = fields;
				     field < fields + COUNT(fields); field++)
					if ((field->pass == WALL) == wall)
						fprintf(file, " | %s", field->heading);
				fprintf(file, "%s |\n| :---: | :---: | :---: | :---: | :---: |%s\n",
				    wall ? " | Inputs" : "", wall ? " :---: |" : "");
			}
			headed = true;
			write_row(file, r, wall);
		}
	}
	release(&records);
	return 0;
}
