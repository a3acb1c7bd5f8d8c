/*
 * For a program that opens ROCTX and looks its functions up, as MIGraphX does.  No preloaded name
 * comes between those, so for such a program this library is in LD_AUDIT too.  That second copy is
 * told of each lookup that has found a function, and answers with the first copy's stand-in.  It
 * has no libc to call.
 */
#include <link.h>
#include <stdbool.h>

#include "collectors/engines/preload/preload.h"

#define OWN_FILE "/liboptop-preload.so"

extern const char __ehdr_start[] __attribute__((visibility("hidden"))); /* NOLINT */

stand_in stand_in_roctxRangePushA, stand_in_roctxRangePop, stand_in_roctxRangeStartA,
    stand_in_roctxRangeStop;

static uintptr_t preloaded; /* Where the first copy is. */

static bool
starts(const char *text, const char *prefix)
{
	for (; *prefix != '\0'; text++, prefix++)
		if (*text != *prefix)
			return false;
	return true;
}

static bool
contains(const char *text, const char *part)
{
	for (; *text != '\0'; text++)
		if (starts(text, part))
			return true;
	return false;
}

VISIBLE unsigned
la_version(unsigned version)
{
	return version < LAV_CURRENT ? version : LAV_CURRENT;
}

VISIBLE unsigned
la_objopen(struct link_map *file, Lmid_t space, uintptr_t *cookie)
{
	bool ours = contains(file->l_name, OWN_FILE);

	*cookie = ours;
	if (ours && space == LM_ID_BASE)
		preloaded = file->l_addr;
	return LA_FLG_BINDFROM;
}

VISIBLE uintptr_t
la_symbind64(Elf64_Sym *symbol, unsigned index, uintptr_t *from, uintptr_t *to, unsigned *flags,
    const char *name)
{
	static const struct {
		const char *name;
		stand_in *function;
	} stand_ins[] = {
		{ "roctxRangePushA", stand_in_roctxRangePushA },
		{ "roctxRangePop", stand_in_roctxRangePop },
		{ "roctxRangeStartA", stand_in_roctxRangeStartA },
		{ "roctxRangeStop", stand_in_roctxRangeStop },
	};
	bool asked_by_us = *from != 0;

	(void)index, (void)to;
	if (!(*flags & LA_SYMB_DLSYM) || asked_by_us || preloaded == 0)
		return symbol->st_value;
	for (size_t i = 0; i < sizeof(stand_ins) / sizeof(stand_ins[0]); i++)
		if (starts(name, stand_ins[i].name) && starts(stand_ins[i].name, name))
			return preloaded +
			    ((uintptr_t)stand_ins[i].function - (uintptr_t)__ehdr_start);
	return symbol->st_value;
}
