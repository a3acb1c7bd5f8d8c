#include <link.h>
#include <stdlib.h>

#include "collectors/engines/guest.h"

#define KEPT_MAX (16 << 20) /* Bytes of text. */

struct kept {
	const char *text;
	struct kept *next;
	char bytes[];
};

/* The function of this name that a loaded library has or uses, unless it is ours. */
static void *
find_in(const char *path, const char *name, const void *ours)
{
	void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
	void *found = library != NULL ? dlsym(library, name) : NULL;

	/* Only a library whose function we go on to call is kept from being unloaded. */
	if (library != NULL && (found == NULL || found == ours))
		dlclose(library);
	return found != ours ? found : NULL;
}

void *
find_original(const char *name, const void *caller, const void *ours)
{
	void *found = dlsym(RTLD_NEXT, name);
	Dl_info place;

	if (found == NULL && dladdr(caller, &place) != 0)
		found = find_in(place.dli_fname, name, ours);
	for (const struct link_map *map = _r_debug.r_map; found == NULL && map != NULL;
	     map = map->l_next)
		found = find_in(map->l_name, name, ours);
	return found;
}

void *
library_of(const void *address)
{
	Dl_info place;

	return dladdr(address, &place) != 0 ? dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD) :
					      NULL;
}

void
add_shape(char *text, size_t size, const char *type, const int64_t *sizes, size_t rank)
{
	size_t used = strlen(text);

	if (size - used < strlen(type) + rank * 21 + 5)
		return;
	used += (size_t)snprintf(text + used, size - used, "%s%s(", used > 0 ? ", " : "", type);
	for (size_t i = 0; i < rank; i++)
		used += (size_t)snprintf(
		    text + used, size - used, "%s%lld", i > 0 ? "," : "", (long long)sizes[i]);
	snprintf(text + used, size - used, ")");
}

const char *const *
keep_text(const char *text)
{
	static struct kept *_Atomic chains[1024];
	static const char *const none, *const other = "(other)";
	static _Atomic size_t used;
	size_t size = text != NULL ? strlen(text) + 1 : 0;
	struct kept *_Atomic *chain = &chains[hash_bytes(0, text, size) % COUNT(chains)], *k;

	if (text == NULL)
		return &none;
	for (k = *chain; k != NULL; k = k->next)
		if (strcmp(k->bytes, text) == 0)
			return &k->text;
	if (atomic_fetch_add(&used, sizeof(*k) + size) > KEPT_MAX ||
	    (k = malloc(sizeof(*k) + size)) == NULL)
		return &other;
	k->text = memcpy(k->bytes, text, size);
	for (k->next = *chain; !atomic_compare_exchange_weak(chain, &k->next, k);)
		continue;
	return &k->text;
}

void
add_size(char *label, size_t size, const int64_t *sizes, size_t rank)
{
	size_t used = strlen(label);
	unsigned power = 0;
	double rest = 1;

	for (size_t i = 1; i < rank; i++)
		rest *= (double)sizes[i];
	while (power < 63 && (double)(UINT64_C(1) << power) < rest)
		power++;
	if (rank > 0)
		snprintf(label + used, size - used, " %lldx%u%.*s", (long long)sizes[0],
		    1u << power % 10, power >= 10, &" KMGTPE"[power / 10]);
}
