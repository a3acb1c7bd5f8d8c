/*
 * The segment reader.  The input is a list of edits to a valid segment, some of which are made
 * between two samples, as a hostile engine might make them.
 */
#include "collectors/live/reader/reader.h"
#include "tests/fuzz/fuzz.h"

#define SIZE (1 << 20)
#define HOT_BYTES 8192 /* From the header's end: every object, and the start of the label. */

static _Alignas(SEG_ALIGN) char memory[SIZE];

static void *
add(enum seg_type type, size_t size)
{
	struct seg_header *header = (void *)memory;
	struct seg_object *object = (void *)(memory + header->used);

	*object = (struct seg_object){ type, (uint32_t)(size + SEG_ALIGN) / SEG_ALIGN * SEG_ALIGN };
	header->used += object->size;
	return object;
}

#define OFFSET(object) ((uint32_t)((char *)(object)-memory))

static void
count_once(struct seg_counts *counts, uint32_t *buckets)
{
	*counts = (struct seg_counts){ 1, 100, 100, { [1] = { 100, 100, 10000, 0 } } };
	buckets[bucket_of(100)] = 1;
}

/* Returns where the label's history ends and the other objects start. */
static size_t
build(void)
{
	struct seg_run run = { SEG_RUN(0, 1), 5, 100 };
	struct seg_label *label;
	struct seg_thread *thread;
	struct seg_lane *lane;
	struct seg_slot *slot;
	struct seg_op *op;

	memset(memory, 0, SIZE);
	*(struct seg_header *)(void *)memory =
	    (struct seg_header){ SEG_MAGIC, SEG_VERSION, sizeof(struct seg_header) };
	(label = add(SEG_LABEL, sizeof(*label)))->name[0] = 'l';
	count_once(&label->counts, label->buckets);
	label->records[1] = (struct seg_record){ { run, run, run }, 1, 100 };
	label->history[0] = run;
	memcpy((op = add(SEG_OP, 32))->texts, "op\0cpu\0n", 9);
	(thread = add(SEG_THREAD, sizeof(*thread) + 2 * sizeof(struct seg_span)))->capacity = 2;
	lane = add(SEG_LANE, sizeof(*lane));
	*lane = (struct seg_lane){ lane->object, OFFSET(thread), OFFSET(label), 0, { run.run } };
	slot = add(SEG_SLOT, sizeof(*slot));
	*slot = (struct seg_slot){ slot->object, .cells = { { run.run, 1, 100, 100 } },
		.op = OFFSET(op), .lane = OFFSET(lane) };
	count_once(&slot->counts, slot->buckets);
	thread->ring[thread->head++] =
	    (struct seg_span){ 5, 100, 100, OFFSET(slot), (uint32_t)run.run };
	slot->counts.carry = OFFSET(add(SEG_CARRY, sizeof(struct seg_carry)));
	add(SEG_NOTE, 16);
	return OFFSET(op);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const size_t starts[] = { 0, sizeof(struct seg_header), build(), 0 };
	struct profile p = { 0 };
	struct reader r = { 0 };
	struct error err;

	for (size_t i = 0, half = size / 8 * 4; i <= size; i += 4) {
		if (i == half && reader_open_memory(&r, memory, SIZE, 1, &p, &err) == -1)
			return 0;
		if (i == half || i + 4 > size) {
			reader_sample(&r);
			reader_spans(&r, size % 2 != 0);
		}
		if (i + 4 <= size)
			memory[starts[data[i] % 4] +
			    (data[i + 1] << 8 | data[i + 2]) %
				(data[i] % 4 == 0   ? 128 :
					data[i] & 4 ? 768 :
						      HOT_BYTES)] = (char)data[i + 3];
	}
	fuzz_show(&p, size);
	reader_close(&r);
	profile_free(&p);
	return 0;
}
