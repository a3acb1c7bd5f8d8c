/*
 * The one library in LD_PRELOAD, which is in every process of a job.  It names no other library and
 * no version of libc, and has no constructor and no thread-locals, so it loads wherever a program
 * does.  It stands in for a few functions of engines, and loads an adapter at the first call.
 *
 * Its names have hidden versions.  A call that was linked to one still comes here, but dlsym()
 * passes over them, and so does musl: a program that looks for an engine finds the real one or
 * none.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collectors/engine_names.h"
#include "collectors/engines/loader.h"
#include "collectors/engines/preload/preload.h"
#include "core/segment/layout.h"

#define CALLERS_MAX 16

struct adapter {
	const char *engine, *file;
	bool versioned;
};

/* Where calls of one function go.  Each library that calls it may be bound to another copy. */
struct route {
	const char *name;
	const struct adapter *adapter;
	_Atomic bool sought;
	void *_Atomic adapted; /* The adapter's optop_NAME, or NULL. */
	_Atomic unsigned ncallers;
	struct caller {
		uintptr_t start;
		_Atomic uintptr_t end; /* Set last. */
		void *real;
	} callers[CALLERS_MAX];
};

static const struct adapter ggml = { "ggml", "liboptop-ggml.so", false };
static const struct adapter ort = { "onnxruntime", "liboptop-ort.so", true };
static const struct adapter roctx = { "roctx", "liboptop-ranges.so", false };

/* As handover_fail() does in liboptop. */
static void
tell_launcher(const char *reason)
{
	const char *folder = getenv(SEG_LAUNCHER);
	char path[128];

	if (folder == NULL)
		return;
	snprintf(path, sizeof(path), "%s/%d", folder, (int)getpid());
	if (symlink(reason, path) == -1)
		return; /* The launcher has gone, or has been told. */
}

/* The adapters are beside the folder "preload", which this library is in or under. */
static void *
load_adapter(const struct adapter *adapter)
{
	struct mapping self;
	char *folder = NULL;
	void *library;

	if (!engine_chosen(getenv(ENGINES_VARIABLE), adapter->engine) ||
	    !loader_mapping((const void *)load_adapter, &self))
		return NULL;
	for (char *at = self.path; (at = strstr(at, "/preload/")) != NULL; at++)
		folder = at;
	if (folder == NULL)
		return NULL;
	snprintf(folder, (size_t)(self.path + sizeof(self.path) - folder), "/%s", adapter->file);
	library = loader_open(self.path, RTLD_NOW);
	if (library == NULL)
		tell_launcher(
		    "it cannot load optop's adapters, as when its glibc is older than theirs");
	return library;
}

/* Threads that get here together all find the same. */
static __attribute__((noinline)) void *
find_route(struct route *route, const void *from)
{
	int error = errno;
	void *real = loader_original(route->name, route->adapter->versioned, from, NULL), *library;
	struct mapping mapping;
	char name[64];
	unsigned place;

	library = route->sought ? NULL : load_adapter(route->adapter);
	if (library != NULL) {
		snprintf(name, sizeof(name), "optop_%s", route->name);
		route->adapted = loader_symbol(library, name);
	}
	route->sought = true;
	if (!loader_mapping(from, &mapping)) {
		mapping.start = (uintptr_t)from;
		mapping.end = mapping.start + 1;
	}
	place = route->ncallers < CALLERS_MAX ? atomic_fetch_add(&route->ncallers, 1) : CALLERS_MAX;
	if (place < CALLERS_MAX) {
		route->callers[place].start = mapping.start;
		route->callers[place].real = real;
		route->callers[place].end = mapping.end;
	}
	errno = error;
	return real;
}

/* NULL if the caller only had a weak reference, and the engine is not there. */
static void *
real_for(struct route *route, const void *from)
{
	for (const struct caller *c = route->callers; c < route->callers + CALLERS_MAX; c++)
		if ((uintptr_t)from < c->end && (uintptr_t)from >= c->start)
			return c->real;
	return find_route(route, from);
}

static word
pass_on(struct route *route, const void *from, const word *w)
{
	stand_in *real = real_for(route, from);
	word (*adapted)(void *, word, word, word, word, word, word) = route->adapted;

	if (adapted != NULL)
		return adapted((void *)real, w[0], w[1], w[2], w[3], w[4], w[5]);
	return real != NULL ? real(w[0], w[1], w[2], w[3], w[4], w[5]) : 0;
}

/* Exports stand_in_NAME as NAME@VERSION.  The Makefile lists the versions, STAND_IN first. */
#define ALIAS(name, version)                                 \
	".globl \"" name "." version "\"\n"                  \
	".set \"" name "." version "\", stand_in_" name "\n" \
	".symver \"" name "." version "\", " name "@" version "\n"

#define STAND_IN(adapter, name)                                                      \
	VISIBLE word stand_in_##name(word a, word b, word c, word d, word e, word f) \
	{                                                                            \
		static struct route route = { #name, &adapter };                     \
		const word words[] = { a, b, c, d, e, f };                           \
		return pass_on(&route, __builtin_return_address(0), words);          \
	}                                                                            \
	__asm__(ALIAS(#name, "STAND_IN"))

#define ROCTX_STAND_IN(name)   \
	STAND_IN(roctx, name); \
	__asm__(ALIAS(#name, "ROCTX_4.1"))

STAND_IN(ggml, ggml_backend_sched_new);
STAND_IN(ggml, ggml_backend_sched_graph_compute_async);
STAND_IN(ggml, ggml_backend_sched_set_eval_callback);
STAND_IN(ggml, ggml_backend_sched_synchronize);
STAND_IN(ggml, ggml_backend_sched_free);

ROCTX_STAND_IN(roctxRangePushA);
ROCTX_STAND_IN(roctxRangePop);
ROCTX_STAND_IN(roctxRangeStartA);
ROCTX_STAND_IN(roctxRangeStop);

/* ONNX Runtime gives the name a new version with each release. */
STAND_IN(ort, OrtGetApiBase);
__asm__(".irp version, " ORT_VERSIONS "\n" ALIAS("OrtGetApiBase", "\\version") ".endr");

VISIBLE int
stand_in_llama_decode(void *context, struct llama_batch batch)
{
	static struct route route = { "llama_decode", &ggml };
	llama_decoder *real = real_for(&route, __builtin_return_address(0));
	int (*adapted)(llama_decoder *, void *, const struct llama_batch *) = route.adapted;

	if (real == NULL)
		return -1;
	return adapted != NULL ? adapted(real, context, &batch) : real(context, batch);
}

__asm__(ALIAS("llama_decode", "STAND_IN"));
