#include <pthread.h>
#include <stdlib.h>

#include "collectors/engines/ranges/ranges.h"

#define DEPTH_MAX 256
#define STARTED_MAX 4096
#define RANGE_COST_NS 50

struct pushed {
	const char *domain;
	optop_id id;
};

/* A preloaded library's thread-locals come out of every thread's stack, so they are kept small. */
static _Thread_local struct {
	int depth, excess;
	struct pushed *stack;
} self;

static pthread_key_t stack_key;

static struct started {
	_Atomic uint64_t handle; /* 0 if it is vacant. */
	uint64_t start_ns;
	optop_id id;
} started[STARTED_MAX];

static struct memo memo;

static optop_id
id_of(const char *api, const char *domain, const char *name)
{
	uint64_t hash, id;

	if (name == NULL || *name == '\0')
		name = "(unnamed)";
	hash = hash_bytes((uintptr_t)api + (uintptr_t)domain, name, strlen(name));
	if (memo_get(&memo, hash, &id))
		return (optop_id)id;
	optop_engine(api, RANGE_COST_NS);
	optop_host_time();
	return (optop_id)memo_set(
	    &memo, hash, optop_define(&(struct optop_desc){ name, domain, api }));
}

static int
level_in(const char *domain)
{
	int level = 0;

	for (int i = 0; i < self.depth; i++)
		level += self.stack[i].domain == domain;
	return level;
}

static void
free_stack(void *stack)
{
	free(stack);
	memset(&self, 0, sizeof(self));
}

static void
make_key(void)
{
	if (pthread_key_create(&stack_key, free_stack) != 0)
		stack_key = (pthread_key_t)-1;
}

static bool
have_stack(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (self.stack == NULL) {
		self.stack = calloc(DEPTH_MAX, sizeof(*self.stack));
		pthread_once(&once, make_key);
		pthread_setspecific(stack_key, self.stack);
	}
	return self.stack != NULL;
}

int
range_push(const char *api, const char *domain, const char *name)
{
	int level = level_in(domain);

	if (self.depth == DEPTH_MAX || self.excess > 0 || !have_stack())
		return level + self.excess++;
	self.stack[self.depth] = (struct pushed){ domain, id_of(api, domain, name) };
	optop_begin(self.stack[self.depth++].id);
	return level;
}

int
range_pop(const char *domain)
{
	int i = self.depth - 1;

	if (self.excess > 0)
		return level_in(domain) + --self.excess;
	while (i >= 0 && self.stack[i].domain != domain)
		i--;
	if (i < 0)
		return -1;
	optop_end_overlapped(self.stack[i].id);
	memmove(
	    self.stack + i, self.stack + i + 1, (size_t)(--self.depth - i) * sizeof(*self.stack));
	return level_in(domain);
}

uint64_t
range_start(const char *api, const char *domain, const char *name)
{
	static _Atomic uint64_t count;
	optop_id id = id_of(api, domain, name);

	for (int tries = 0; tries < 64; tries++) {
		uint64_t handle = ++count, vacant = 0;
		struct started *range = &started[handle % STARTED_MAX];

		if (atomic_compare_exchange_strong(&range->handle, &vacant, handle)) {
			range->id = id;
			range->start_ns = optop_now();
			return handle;
		}
	}
	optop_warn("thousands of ranges have been started and not ended: some are not recorded");
	return ++count;
}

void
range_stop(uint64_t handle)
{
	struct started *range = &started[handle % STARTED_MAX];
	uint64_t ns;

	if (handle == 0 || range->handle != handle)
		return;
	ns = less(optop_now(), range->start_ns);
	optop_record_at(range->id, range->start_ns, ns, ns, false);
	range->handle = 0;
}
