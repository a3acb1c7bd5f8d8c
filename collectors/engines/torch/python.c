/*
 * What optop/_torch.py calls around every module and step, as Python's own built-in functions.
 * Through ctypes, those calls would take as long as a small module.
 */
#include "collectors/engines/torch/torch.h"

#define METH_NOARGS 4
#define METH_O 8
#define METH_FASTCALL 0x80

/* All of it is in Python's stable ABI. */
static struct {
	long (*as_long)(void *);
	void *(*from_long)(long);
	char *(*as_bytes)(void *);
} python;

/* Takes a module's node, doubled, plus one if it has parameters.  See spans_enter(). */
static void *
enter(void *self, void *code)
{
	long n = python.as_long(code);

	(void)self;
	return python.from_long(spans_enter((unsigned)n / 2, n % 2));
}

/* Takes that number, the end of a label, and enum flag. */
static void *
enter_model(void *self, void *const *args, ssize_t count)
{
	(void)self, (void)count;
	spans_enter_model((unsigned)python.as_long(args[0]) / 2, python.as_bytes(args[1]),
	    (int)python.as_long(args[2]));
	return python.from_long(0);
}

#define BUILTIN(name, answer)                     \
	static void *name(void *self, void *none) \
	{                                         \
		(void)self, (void)none;           \
		return python.from_long(answer);  \
	}

BUILTIN(asleep, spans_asleep())
BUILTIN(enter_asleep, spans_enter_asleep())
BUILTIN(quiet, spans_quiet())
BUILTIN(leave, (spans_leave(), 0))
BUILTIN(step_unseen, runs_await_step() && !spans_in_step())
BUILTIN(end_step, (runs_step_ends(), 0))

/* A new function object, or NULL. */
EXPORT void *
optop_torch_builtin(const char *name)
{
	static const struct method {
		const char *name;
		void *function;
		int flags;
		const char *doc;
	} methods[] = {
		{ "enter", (void *)enter, METH_O },
		{ "enter_model", (void *)enter_model, METH_FASTCALL },
		{ "asleep", (void *)asleep, METH_NOARGS },
		{ "enter_asleep", (void *)enter_asleep, METH_NOARGS },
		{ "quiet", (void *)quiet, METH_NOARGS },
		{ "step_unseen", (void *)step_unseen, METH_NOARGS },
		{ "end_step", (void *)end_step, METH_NOARGS },
		{ "leave", (void *)leave, METH_NOARGS },
	};
	void *(*make)(const struct method *, void *, void *);

	if (!RESOLVE(python.as_long, RTLD_DEFAULT, "PyLong_AsLong") ||
	    !RESOLVE(python.from_long, RTLD_DEFAULT, "PyLong_FromLong") ||
	    !RESOLVE(python.as_bytes, RTLD_DEFAULT, "PyBytes_AsString") ||
	    !RESOLVE(make, RTLD_DEFAULT, "PyCFunction_NewEx"))
		return NULL;
	for (size_t i = 0; i < COUNT(methods); i++)
		if (strcmp(methods[i].name, name) == 0)
			return make(&methods[i], NULL, NULL);
	return NULL;
}
