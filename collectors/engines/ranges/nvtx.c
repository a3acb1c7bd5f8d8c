/* NVTX.  Each shared object that uses it loads this library, and lets it fill in its functions. */
#include <wchar.h>

#include "collectors/engines/ranges/ranges.h"

#define API "NVTX"
#define NAME_SIZE 512
#define TABLE_CALLBACKS 1

enum module { MODULE_CORE = 1, MODULE_DOMAINS = 5 };
enum message { MESSAGE_NARROW = 1, MESSAGE_WIDE, MESSAGE_REGISTERED };

/* nvtxEventAttributes_t. */
struct attributes {
	uint16_t version, size;
	uint32_t unused[7];
	int32_t type;
	const void *message;
};

typedef void (*function)(void);

struct callbacks {
	size_t size;
	int (*get_table)(enum module, function ***table, unsigned *last);
};

/* What is not ASCII becomes a question mark. */
static const char *
narrow(const wchar_t *wide, char text[NAME_SIZE])
{
	size_t i = 0;

	for (; wide != NULL && wide[i] != 0 && i + 1 < NAME_SIZE; i++)
		text[i] = (char)(wide[i] > 0 && wide[i] < 128 ? wide[i] : '?');
	text[i] = '\0';
	return text;
}

#define NARROW(wide) narrow(wide, (char[NAME_SIZE]){ "" })

static const char *
message_of(const struct attributes *a, char text[NAME_SIZE])
{
	if (a == NULL || a->size < sizeof(*a) || a->type < MESSAGE_NARROW ||
	    a->type > MESSAGE_REGISTERED)
		return NULL;
	return a->type == MESSAGE_WIDE ? narrow(a->message, text) : a->message;
}

/* The handle of a domain or a registered string is its text. */
static const char *
make_domain(const char *name)
{
	return *keep_text(name);
}

static const char *
make_domain_wide(const wchar_t *name)
{
	return make_domain(NARROW(name));
}

static const char *
register_string(const char *domain, const char *text)
{
	(void)domain;
	return *keep_text(text);
}

static const char *
register_wide(const char *domain, const wchar_t *text)
{
	return register_string(domain, NARROW(text));
}

static int
push_in(const char *domain, const struct attributes *a)
{
	char text[NAME_SIZE];

	return range_push(API, domain, message_of(a, text));
}

static int
push_described(const struct attributes *a)
{
	return push_in(NULL, a);
}

static int
push(const char *name)
{
	return range_push(API, NULL, name);
}

static int
push_wide(const wchar_t *name)
{
	return push(NARROW(name));
}

static int
pop(void)
{
	return range_pop(NULL);
}

static uint64_t
start_in(const char *domain, const struct attributes *a)
{
	char text[NAME_SIZE];

	return range_start(API, domain, message_of(a, text));
}

static uint64_t
start_described(const struct attributes *a)
{
	return start_in(NULL, a);
}

static uint64_t
start(const char *name)
{
	return range_start(API, NULL, name);
}

static uint64_t
start_wide(const wchar_t *name)
{
	return start(NARROW(name));
}

static void
stop_in(const char *domain, uint64_t handle)
{
	(void)domain;
	range_stop(handle);
}

/* clang-format off */
static const struct {
	enum module module;
	unsigned slot;
	function ours;
} hooks[] = {
	{ MODULE_CORE,     4, (function)start_described },
	{ MODULE_CORE,     5, (function)start },
	{ MODULE_CORE,     6, (function)start_wide },
	{ MODULE_CORE,     7, (function)range_stop },
	{ MODULE_CORE,     8, (function)push_described },
	{ MODULE_CORE,     9, (function)push },
	{ MODULE_CORE,    10, (function)push_wide },
	{ MODULE_CORE,    11, (function)pop },
	{ MODULE_DOMAINS,  2, (function)start_in },
	{ MODULE_DOMAINS,  3, (function)stop_in },
	{ MODULE_DOMAINS,  4, (function)push_in },
	{ MODULE_DOMAINS,  5, (function)range_pop },
	{ MODULE_DOMAINS, 10, (function)register_string },
	{ MODULE_DOMAINS, 11, (function)register_wide },
	{ MODULE_DOMAINS, 12, (function)make_domain },
	{ MODULE_DOMAINS, 13, (function)make_domain_wide },
};
/* clang-format on */

EXPORT int
InitializeInjectionNvtx2(const void *(*get_exports)(uint32_t))
{
	const struct callbacks *callbacks = get_exports(TABLE_CALLBACKS);
	function **table;
	unsigned last;

	if (!is_wanted("nvtx") || callbacks == NULL || callbacks->size < sizeof(*callbacks))
		return 0;
	for (size_t i = 0; i < COUNT(hooks); i++)
		if (callbacks->get_table(hooks[i].module, &table, &last) && hooks[i].slot <= last &&
		    table[hooks[i].slot] != NULL)
			*table[hooks[i].slot] = hooks[i].ours;
	return 1;
}
