/* A table's rows, once they are built. */
#include <math.h>

#include "core/base/hash.h"
#include "core/analysis/op_table.h"

void
op_row_add(struct op_row *sum, const struct op_row *row)
{
	struct tally tally = stats_tally(&sum->stats);
	uint64_t alloc_bytes = sum->stats.alloc_bytes + row->stats.alloc_bytes;
	bool has_alloc = sum->stats.has_alloc || row->stats.has_alloc;

	tally_add(&tally, stats_tally(&row->stats));
	sum->stats = stats_of_tally(tally);
	sum->stats.alloc_bytes = alloc_bytes;
	sum->stats.has_alloc = has_alloc;
	tally_add(&sum->sums, row->sums);
	tally_add(&sum->whole, row->whole);
	for (int i = 0; i < PHASES; i++)
		sum->phase_ns[i] = plus(sum->phase_ns[i], row->phase_ns[i]);
	if (row->own_runs != 0)
		sum->own_runs = NAN; /* Processes' own runs do not add up. */
	sum->weight_ns += row->weight_ns;
	sum->share += row->share;
	sum->variance += row->variance;
	sum->then_ns += row->then_ns;
	sum->change_ns += row->change_ns;
	sum->noise_ns = hypot(sum->noise_ns, row->noise_ns);
}

double
op_row_units(const struct op_table *t, const struct op_row *row)
{
	return t->per == PER_RUN && row->own_runs != 0 ? row->own_runs : t->units;
}

static double
per_unit(const struct op_table *t, const struct op_row *row, uint64_t in_runs, uint64_t in_all)
{
	uint64_t n = t->per == PER_RUN ? in_runs : in_all;

	return n != UNKNOWN ? (double)n / op_row_units(t, row) : NAN;
}

double
op_row_unit_ns(const struct op_table *t, const struct op_row *row)
{
	return per_unit(t, row, row->whole.self_ns, row->sums.self_ns);
}

double
op_row_unit_calls(const struct op_table *t, const struct op_row *row)
{
	return per_unit(t, row, row->whole.calls, row->sums.calls);
}

void
op_table_fold_data(struct op_table *t, const char *device)
{
	struct op_row sum = { .stats = { 0 } }, *data;
	struct op_row outer = sum;
	size_t kept = 0, n = t->rows.n;

	for (struct op_row *row = t->rows.at; n > 0 && row < t->rows.at + n; row++) {
		if (row->kind != ROW_DATA || row->device != device) {
			t->rows.at[kept++] = *row;
			continue;
		}
		op_row_add(&sum, row);
		if (row->stats.total_ns < outer.stats.total_ns) {
			stats_free(&row->stats);
		} else {
			stats_free(&outer.stats);
			outer = *row;
		}
	}
	if ((t->rows.n = kept) == n)
		return;
	if ((double)outer.stats.total_ns >= 0.99 * (double)sum.stats.self_ns) {
		outer.stats.self_ns = sum.stats.self_ns;
		outer.stats.alloc_bytes = sum.stats.alloc_bytes;
		sum.stats = outer.stats;
		sum.sums.calls = outer.sums.calls;
		sum.sums.total_ns = outer.sums.total_ns;
		sum.whole.calls = outer.whole.calls;
		sum.whole.total_ns = outer.whole.total_ns;
	} else {
		sum.stats.total_ns = sum.sums.total_ns = sum.whole.total_ns = UNKNOWN;
		stats_free(&outer.stats);
	}
	*(data = PUSH(t->rows)) = sum;
	data->scope = (struct scope){ .group = GROUP_PHASE, .name = phase_names[PHASE_DATA] };
	data->title = DATA_NAME;
	data->device = device;
	data->id = hash_mix(ROW_DATA, text_hash(device));
	data->kind = ROW_DATA;
	data->then_ns = data->change_ns = data->noise_ns = NAN;
}
