/*
 * The PyTorch adapter.  A global RecordFunction callback sees the ops; optop/_torch.py tells it of
 * modules and optimizers, and calls the functions here that are marked EXPORT.
 */
#ifndef TORCH_H
#define TORCH_H

#include "collectors/engines/guest.h"

#pragma GCC visibility push(hidden)

/* at::RecordScope. */
enum scope { SCOPE_OP = 0, SCOPE_BACKWARD = 1, SCOPE_RANGE = 7 };

/* Each has those before it.  Any at all makes torch do more at every backward node. */
enum hooks { HOOKS_NONE, HOOKS_RANGES, HOOKS_OPS };

/* abi.c: torch's private layouts. */
void abi_hook(enum hooks hooks);
const char *abi_name(const void *function);
uint64_t abi_hash_shapes(const void *function);
void abi_print_shapes(const void *function, char *text, size_t size);
int64_t abi_sequence_of(const void *function); /* The autograd node's number, or -1. */
int64_t abi_next_sequence(void);

/* spans.c */
void spans_begin(const void *function, enum scope scope);
void spans_end(const void *function);
void spans_prepare(void);
bool spans_asleep(void); /* The same as runs_asleep(), but never inside a span. */
bool spans_in_step(void);

/*
 * Around a module's call.  The first enters only if asleep.  The second fails if the call may begin
 * a run, and then needs the third.  Inside a call that is not recorded, modules are to keep quiet.
 */
bool spans_enter_asleep(void);
bool spans_enter(unsigned node, bool has_parameters);
void spans_enter_model(unsigned node, const char *size, int flags);
bool spans_quiet(void);
void spans_leave(void);

/* runs.c: told of what happens outside any op or module. */
void runs_prepare(void);
bool runs_asleep(void); /* On standby with no viewer, when not even runs are followed. */
bool runs_await_step(void);
void runs_op_begins(void);
void runs_op_ends(void);
void runs_data_begins(void);
void runs_backward_begins(void);
void runs_model_begins(uintptr_t model, const char *size, int flags);
void runs_model_ends(void);
void runs_step_ends(void);
void runs_zero_grad_ends(void);

#pragma GCC visibility pop

#endif
