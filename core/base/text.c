#include <stdlib.h>

#include "core/base/hash.h"
#include "core/base/text.h"

struct entry {
	size_t size;
	uint64_t hash; /* Right before the text, for text_hash(). */
	char text[];
};

size_t
utf8_decode(const char *bytes, size_t size, uint32_t *code)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *p = (const unsigned char *)bytes;
	size_t length = *p < 0x80 ? 1 : *p < 0xc0 ? 0 : *p < 0xe0 ? 2 : *p < 0xf0 ? 3 : 4;

	*code = length == 1 ? *p : *p & (0xffu >> length);
	if (length == 0 || length > size)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((p[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (p[i] & 0x3f);
	}
	if (*code < least[length] || *code > 0x10ffff || (*code >= 0xd800 && *code < 0xe000))
		return 0;
	return length;
}

size_t
utf8_encode(char out[4], uint32_t code)
{
	size_t length = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;

	for (size_t i = length - 1; i > 0; i--, code >>= 6)
		out[i] = (char)(0x80 | (code & 0x3f));
	out[0] = (char)(length == 1 ? code : 0xff00u >> length | code);
	return length;
}

/* Copies up to TEXT_MAX bytes, with U+FFFD for each byte that is NUL or not UTF-8. */
static size_t
repair(char *out, const char *bytes, size_t size)
{
	size_t used = 0;

	for (size_t i = 0, length; i < size; i += length) {
		uint32_t code;

		if ((length = utf8_decode(bytes + i, size - i, &code)) == 0 || code == 0) {
			length = 1;
			code = 0xfffd;
		}
		if (used + (code == 0xfffd ? 3 : length) > TEXT_MAX)
			break;
		used += utf8_encode(out + used, code);
	}
	return used;
}

static struct entry *
find(const struct texts *pool, const char *bytes, size_t size, uint64_t *hash)
{
	struct entry *e;

	*hash = hash_bytes(0, bytes, size);
	while ((e = (struct entry *)map_get(&pool->map, *hash)) != NULL &&
	    (e->size != size || memcmp(e->text, bytes, size) != 0))
		++*hash;
	return e;
}

const char *
text_intern(struct texts *pool, const char *bytes, size_t size)
{
	char valid[TEXT_MAX];
	struct entry *e;
	uint64_t hash;

	if (size == 0)
		return NULL;
	if ((e = find(pool, bytes, size, &hash)) != NULL)
		return e->text;
	size = repair(valid, bytes, size);
	if ((e = find(pool, valid, size, &hash)) != NULL)
		return e->text;
	e = xcalloc(1, sizeof(*e) + size + 1);
	*e = (struct entry){ size, hash };
	*map_at(&pool->map, hash) = (uintptr_t)e;
	return memcpy(e->text, valid, size);
}

const char *
text_of(struct texts *pool, const char *string)
{
	return text_intern(pool, string, string != NULL ? strlen(string) : 0);
}

void
texts_free(struct texts *pool)
{
	for (size_t i = 0; i < pool->map.size; i++)
		free((void *)pool->map.entries[i].value);
	map_free(&pool->map);
}

size_t
text_line_of(const char *text, const char *place)
{
	size_t line = 1;

	for (; place != NULL && text < place; text++)
		line += *text == '\n';
	return line;
}
