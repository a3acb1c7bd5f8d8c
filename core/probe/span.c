/*
 * Spans.  optop_begin() and optop_end() handle the common case without a call, and leave all else
 * to the general functions above them.
 */
#include <string.h>

#include "core/probe/probe.h"

#define MAX_HELD 65536

#define COLD __attribute__((noinline))
#define HOT __attribute__((always_inline)) inline

/* Once in 2^32 samples.  The caller holds the mutex. */
void
counts_carry(struct seg_counts *counts, unsigned bucket)
{
	struct seg_carry *carry;

	if (counts->carry == 0 &&
	    (carry = segment_add(SEG_CARRY, sizeof(*carry), URGENCY_LAST)) != NULL)
		counts->carry = segment_publish(carry);
	if (counts->carry != 0)
		((struct seg_carry *)segment_at(counts->carry))->buckets[bucket]++;
}

static COLD void
carry_and_publish(struct seg_counts *counts, unsigned bucket)
{
	struct guard guard;

	probe_lock(&guard);
	counts_carry(counts, bucket);
	probe_leave(&guard);
	counts_publish(counts);
}

static HOT void
write_span(struct thread *t, uint32_t offset, struct span span)
{
	struct seg_slot *slot = segment_at(offset);
	struct seg_cell *cell = &slot->cells[t->sheet];
	struct seg_thread *shared = t->shared;
	uint64_t run = t->run, head = peek(&shared->head);
	_Atomic uint64_t *sum = &t->sums[ID_SUM(span.id)];
	unsigned bucket;

	shared->ring[head & t->ring_mask] =
	    (struct seg_span){ span.start_ns, span.duration_ns, offset, (uint32_t)run };
	/* Pairs with the acquire in read_ring(): whoever sees this head sees the span. */
	atomic_store_explicit(&shared->head, head + 1, memory_order_release);

	if (run != 0) {
		poke(sum, peek(sum) + span.self_ns);
		if (peek(&cell->run) == run) {
			cell->calls++;
			cell->total_ns += span.duration_ns;
			cell->self_ns += span.self_ns;
		} else {
			cell->calls = 1;
			cell->total_ns = span.duration_ns;
			cell->self_ns = span.self_ns;
			/* Pairs with the acquire in read_cell(). */
			atomic_store_explicit(&cell->run, run, memory_order_release);
		}
	}
	slot->alloc_bytes += span.alloc_bytes;
	bucket = counts_add(&slot->counts, slot->buckets, span.duration_ns, span.self_ns, run);
	if (unlikely(slot->buckets[bucket] == 0))
		carry_and_publish(&slot->counts, bucket);
	else
		counts_publish(&slot->counts);
}

/* Catches up with the run that the thread is in.  Returns whether its spans are recorded. */
static bool
recording(struct thread *t)
{
	/* Pairs with the release in share_open_runs(): the earlier runs' results are seen. */
	uint64_t run = atomic_load_explicit(t->run_source, memory_order_acquire);

	if (t->detour & DETOUR_HELD)
		return !t->skip_held;
	if (run != t->run)
		thread_meet(t, run);
	return run != 0 ? !(run & SEG_RUN_SKIPPED) : !config.standby || optop_watched();
}

static void
hold(struct thread *t, const struct span *span)
{
	if (t->held == NULL && (t->held = probe_map(MAX_HELD * sizeof(*t->held))) == NULL) {
		segment_lose(SEG_LOST_SPANS, 1);
		return;
	}
	t->held[t->nheld++] = *span;
	if (t->nheld == MAX_HELD) {
		run_flush_held(t);
		t->detour |= DETOUR_HELD;
	}
}

void
span_commit(struct thread *t, const struct span *span)
{
	uint32_t slot;

	if (!recording(t))
		return;
	if (t->detour & DETOUR_HELD)
		hold(t, span);
	else if ((slot = t->slots[ID_INDEX(span->id)]) != 0 ||
	    (slot = thread_slot(t, span->id)) != 0)
		write_span(t, slot, *span);
	else
		segment_lose(SEG_LOST_SPANS, 1);
}

static HOT uint64_t
less(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}

static HOT void
charge_parent(struct frame *parent, optop_id child, uint64_t ns)
{
	if (likely(ID_DEVICE(parent->id ^ child) == 0))
		parent->child_ns += ns;
}

static HOT struct span
close_frame(struct frame *f, uint64_t now)
{
	uint64_t duration = less(now, f->start_ns);

	charge_parent(f - 1, f->id, duration);
	return (struct span){ f->start_ns, duration, less(duration, f->child_ns), f->alloc_bytes,
		f->id };
}

static void
remove_frame(struct thread *t, struct frame *f)
{
	memmove(f, f + 1, (size_t)(t->top - f) * sizeof(*f));
	t->top--;
}

/* A span that will never end is as if it had never begun. */
static void
discard_frame(struct thread *t, struct frame *f)
{
	charge_parent(f - 1, f->id, f->child_ns);
	remove_frame(t, f);
}

static void
discard_mismatched(struct thread *t, struct frame *f)
{
	discard_frame(t, f);
	segment_lose(SEG_LOST_MISMATCHED, 1);
}

/* Whether another span can nest.  Spans whose ends were missed do not get to fill the stack. */
static bool
make_room(struct thread *t)
{
	if (t->top == &t->frames[MAX_DEPTH] && t->excess == 0)
		for (struct frame *f = t->top; f > t->frames; f--)
			if (f->suspect)
				discard_mismatched(t, f);
	if (t->top < &t->frames[MAX_DEPTH])
		return true;
	segment_lose(SEG_LOST_DEEP, 1);
	return false;
}

static COLD void
begin_in_general(optop_id id)
{
	struct thread *t;
	bool recorded;

	if (id == 0)
		return;
	if ((t = thread_enter(true)) == NULL) {
		segment_lose(SEG_LOST_SPANS, 1);
		return;
	}
	if (make_room(t)) {
		recorded = recording(t);
		*++t->top = (struct frame){ .id = id, .start_ns = recorded ? clock_now() : 0 };
	} else {
		t->excess++;
		t->detour |= DETOUR_DEEP;
	}
	thread_leave(t);
}

static void
end_frame(struct thread *t, struct frame *f, uint64_t now)
{
	struct span span = { 0 };

	if (f->start_ns != 0) {
		/* Time since an overlapping span began is that span's own. */
		span = close_frame(f, f < t->top && f[1].start_ns != 0 ? f[1].start_ns : now);
		span.duration_ns = less(now, f->start_ns);
	}
	remove_frame(t, f);
	if (span.id != 0)
		span_commit(t, &span);
}

static COLD void
end_in_general(optop_id id, bool overlapped)
{
	struct thread *t;
	struct frame *f;

	if (id == 0 || (t = thread_enter(false)) == NULL)
		return;
	for (f = t->top; f > t->frames && f->id != id; f--)
		continue;
	if (t->excess > 0) {
		if (--t->excess == 0)
			t->detour &= ~(unsigned)DETOUR_DEEP;
	} else if (f == t->frames) {
		t->top->suspect = true;
		segment_lose(SEG_LOST_MISMATCHED, 1);
	} else {
		uint64_t now = f->start_ns != 0 ? clock_now() : 0;

		while (!overlapped && t->top > f)
			discard_mismatched(t, t->top);
		end_frame(t, f, now);
	}
	thread_leave(t);
}

void
optop_begin(optop_id id)
{
	struct thread *t = thread_self;
	struct frame *f;

	if (unlikely(t == NULL || t->detour != 0 || id == 0 || t->top == &t->frames[MAX_DEPTH])) {
		begin_in_general(id);
		return;
	}
	/* Taking the frame first keeps a signal handler's spans out of it. */
	f = ++t->top;
	atomic_signal_fence(memory_order_seq_cst);
	*f = (struct frame){ .id = id };
	f->start_ns = clock_tsc();
}

void
optop_end(optop_id id)
{
	struct thread *t = thread_self;
	struct frame *f;
	uint32_t slot;

	if (unlikely(t == NULL || t->detour != 0)) {
		end_in_general(id, false);
		return;
	}
	t->detour = DETOUR_BUSY;
	atomic_signal_fence(memory_order_seq_cst);
	f = t->top;
	if (unlikely(f->id != id || f->start_ns == 0 || peek(t->run_source) != t->run ||
		(slot = t->slots[ID_INDEX(id)]) == 0)) {
		t->detour = 0;
		end_in_general(id, false);
		return;
	}
	t->top = f - 1;
	write_span(t, slot, close_frame(f, clock_tsc()));
	atomic_signal_fence(memory_order_seq_cst);
	t->detour = 0;
}

void
optop_end_overlapped(optop_id id)
{
	end_in_general(id, true);
}

void
optop_rename(optop_id id)
{
	struct thread *t = thread_self;

	if (t != NULL && t->top > t->frames && t->excess == 0)
		t->top->id = id;
}

void
optop_cancel(optop_id id)
{
	struct thread *t = id != 0 ? thread_enter(false) : NULL;

	if (t == NULL)
		return;
	if (t->top->id == id)
		discard_frame(t, t->top);
	thread_leave(t);
}

void
optop_record_at(optop_id id, uint64_t start_ns, uint64_t duration_ns, uint64_t self_ns)
{
	struct thread *t;

	if (id == 0)
		return;
	if ((t = thread_enter(true)) == NULL) {
		segment_lose(SEG_LOST_SPANS, 1);
		return;
	}
	if (make_room(t) && recording(t)) {
		charge_parent(t->top, id, self_ns);
		span_commit(t, &(struct span){ start_ns, duration_ns, self_ns, 0, id });
	}
	thread_leave(t);
}

void
optop_record(optop_id id, uint64_t duration_ns)
{
	if (id != 0)
		optop_record_at(id, less(clock_now(), duration_ns), duration_ns, duration_ns);
}

void
optop_alloc(uint64_t bytes)
{
	struct thread *t = thread_self;

	if (t == NULL)
		return;
	t->top->alloc_bytes += bytes;
	if (unlikely(!(peek(&peek(&probe.header)->flags) & SEG_ALLOCS)))
		atomic_fetch_or(&peek(&probe.header)->flags, SEG_ALLOCS);
}

int
optop_recording(void)
{
	struct thread *t = thread_enter(true);
	bool answer = t != NULL && recording(t);

	if (t != NULL)
		thread_leave(t);
	return answer;
}
