/* What the readers have in common: adding to the profile within its limits, and reading numbers. */
#include <ctype.h>

#include "collectors/files/reader.h"
#include "core/base/hash.h"

struct source *
file_source(struct file *f)
{
	if (f->source == NULL)
		f->source = profile_add_source(f->profile, f->path);
	return f->source;
}

void
file_set_engine(struct file *f, const char *name)
{
	file_source(f)->engine = text_of(&f->profile->texts, name);
}

static uint64_t
hash_of(uint64_t hash, const char *text)
{
	return hash_bytes(hash, text, text != NULL ? strlen(text) : 0);
}

/* Whether a thing has been admitted before, or now can be. */
static bool
admit(struct file *f, uint64_t hash, size_t *count, size_t most)
{
	if (map_get(&f->admitted, hash) != 0)
		return true;
	if (*count >= most)
		return false;
	++*count;
	*map_at(&f->admitted, hash) = 1;
	return true;
}

static void
apply_limits(struct file *f, struct key *key)
{
	uint64_t name = hash_of(1, key->name),
		 family = hash_mix(hash_of(name, key->node), key->phase);
	uint64_t variant =
	    hash_of(hash_of(hash_of(family, key->inputs), key->category), key->device);
	size_t shapes = map_get(&f->admitted, family);

	if (map_get(&f->admitted, variant) != 0)
		return;
	if (!admit(f, name, &f->names, NAMES_MAX))
		key->name = OTHER_NAME;
	if (text_is(key->name, OTHER_NAME) || f->variants >= VARIANTS_MAX) {
		*key = (struct key){ key->name, key->device, OTHER_NAME, NULL, OTHER_NAME,
			key->label, key->thread, key->phase };
	} else if (shapes >= (key->node != NULL ? SHAPES_MAX : SHAPES_MAX_NO_NODE) &&
	    key->inputs != NULL) {
		key->inputs = VARIED_NAME;
	} else {
		admit(f, variant, &f->variants, VARIANTS_MAX);
		*map_at(&f->admitted, family) = shapes + 1;
	}
}

struct key
file_admit(struct file *f, struct key key)
{
	if (key.device == NULL)
		key.device = HOST_DEVICE;
	apply_limits(f, &key);
	return key_intern(&f->profile->texts, key);
}

size_t
file_variant(struct file *f, struct key key)
{
	key = file_admit(f, key);
	return source_variant(file_source(f), &key);
}

struct stats *
file_stats(struct file *f, struct key key)
{
	size_t index = file_variant(f, key);

	return &f->source->variants.at[index].counts.stats;
}

void
file_add_span(struct file *f, struct key key, uint64_t ns, uint64_t index)
{
	stats_record(file_stats(f, key), ns, ns, index);
}

void
file_add_stats(struct file *f, struct key key, const struct stats *stats)
{
	stats_add(file_stats(f, key), stats, NULL);
}

struct series *
file_series(struct file *f, const char *label)
{
	return source_series(file_source(f), text_of(&f->profile->texts, label));
}

struct run
file_bare_run(uint64_t index, uint64_t duration_ns)
{
	return (struct run){ index, duration_ns, UNKNOWN,
		{ UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN } };
}

static bool
is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static const char *
parse_exponent(const char *p, long *shift)
{
	const char *digits = p + 1 + (p[1] == '+' || p[1] == '-');
	bool negative = p[1] == '-';
	long n = 0;

	if (!is_digit(*digits))
		return p;
	for (p = digits; is_digit(*p); p++)
		n = n < 100000000 ? n * 10 + (*p - '0') : n;
	*shift += negative ? -n : n;
	return p;
}

const char *
parse_decimal(const char *text, int shift, bool comma, int64_t *value)
{
	const char *first = text + (*text == '-' || *text == '+'), *p = first, *last, *end;
	long whole = shift; /* How many digits there are before the point, once it is shifted. */
	uint64_t n = 0;

	while (is_digit(*p))
		p++;
	whole += p - first;
	if ((*p == '.' && (p > first || is_digit(p[1]))) ||
	    (comma && *p == ',' && p > first && is_digit(p[1])))
		for (p++; is_digit(*p);)
			p++;
	if ((end = last = p) == first)
		return NULL;
	if (*p == 'e' || *p == 'E')
		end = parse_exponent(p, &whole);
	for (p = first; whole >= 0 && (p < last || n > 0); whole--) {
		unsigned digit;

		p += p < last && !is_digit(*p);
		digit = p < last ? (unsigned)(*p++ - '0') : 0;
		if (whole > 0 && n >= INT64_MAX / 20)
			return NULL;
		n = whole > 0 ? n * 10 + digit : n + (digit >= 5);
	}
	*value = *text == '-' ? -(int64_t)n : (int64_t)n;
	return end;
}

const char *
parse_time(const char *text, uint64_t *ns)
{
	static const struct {
		const char *name;
		int shift;
	} units[] = { { "ns", 0 }, { "us", 3 }, { "µs", 3 }, { "ms", 6 }, { "s", 9 } };
	int64_t value;
	const char *unit = parse_decimal(text += strspn(text, " \t"), 0, true, &value);

	for (size_t i = 0; unit != NULL && i < COUNT(units); i++)
		if (text_starts(unit += *unit == ' ', units[i].name) &&
		    parse_decimal(text, units[i].shift, true, &value) && value >= 0) {
			*ns = (uint64_t)value;
			return unit + strlen(units[i].name);
		}
	return NULL;
}

uint64_t
time_after(const char *line, const char *words)
{
	uint64_t ns;

	return (line = strstr(line, words)) != NULL &&
		parse_time(line + strlen(words), &ns) != NULL ?
	    ns :
	    UNKNOWN;
}

size_t
split_cells(char *line, char separator, char **cells, size_t most)
{
	size_t n = 0;

	for (char *p = line, ending = separator; ending != '\0' && n < most; p++) {
		char *out = cells[n++] = p += strspn(p, " ");
		bool quoted = *p == '"';

		for (p += quoted; *p != '\0' && (quoted || *p != separator); p++) {
			if (quoted && *p == '"' && !(quoted = *++p == '"')) {
				p--;
				continue;
			}
			p += separator == '|' && p[0] == '\\' &&
			    ispunct((unsigned char)p[1]); /* Markdown's escape. */
			*out++ = *p;
		}
		ending = *p;
		while (out > cells[n - 1] && out[-1] == ' ')
			out--;
		*out = '\0';
	}
	return n;
}
