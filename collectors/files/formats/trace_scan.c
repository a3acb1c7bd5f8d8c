/*
 * Each event is first read as the JSON that it should be.  If that fails it is read again
 * leniently, where a quote ends a string only if what follows makes sense.  If that fails too,
 * it is counted, and the search goes on from just inside it.
 */
#include <sys/param.h>

#include <stdio.h>
#include <stdlib.h>

#include "collectors/files/formats/trace_scan.h"
#include "core/base/text.h"

#define ORT_SUFFIX "_kernel_time"
#define LOOKAHEAD 80 /* Enough to see a key, and the spaces before it. */

#define HOT static inline __attribute__((always_inline))

struct parser {
	const char *end;
	struct event *event;
	bool lenient, last;
	enum scanned failure;
};

/* clang-format off */
static const struct name {
	const char *text;
	size_t size;
	enum member member;
}
#define NAME(text, member) { text, sizeof(text) - 1, member }
event_names[] = {
	NAME("ph", EVENT_PH), NAME("cat", EVENT_CAT), NAME("name", EVENT_NAME), NAME("pid", EVENT_PID),
	NAME("tid", EVENT_TID), NAME("ts", EVENT_TS), NAME("dur", EVENT_DUR),
}, arg_names[] = {
	NAME("Input Dims", ARG_DIMS), NAME("Input dims", ARG_DIMS), NAME("op_name", ARG_OP_NAME),
	NAME("input_type_shape", ARG_SHAPES), NAME("provider", ARG_PROVIDER), NAME("name", ARG_NAME),
	NAME("node", ARG_NODE), NAME("inputs", ARG_INPUTS), NAME("category", ARG_CATEGORY),
	NAME("device", ARG_DEVICE), NAME("phase", ARG_PHASE), NAME("label", ARG_LABEL),
	NAME("run", ARG_RUN), NAME("self_ns", ARG_SELF), NAME("rank", ARG_RANK),
};

/* What ends a bare word, or matters within a list. */
static const bool special[256] = {
	[0] = 1, ['"'] = 1, ['{'] = 1, ['}'] = 1, ['['] = 1, [']'] = 1,
};
/* clang-format on */

HOT const char *
skip_spaces(const char *p)
{
	while ((unsigned char)(*p - 1) < ' ')
		p++;
	return p;
}

/* Running out of text is not damage until there is no more. */
static const char *
fail(struct parser *ps, const char *p)
{
	ps->failure = ps->end - p < LOOKAHEAD && !ps->last ? SCAN_MORE : SCAN_BAD;
	return NULL;
}

/* Whether a plain key and its colon start here, after any spaces. */
static bool
at_key(const char *p)
{
	if (*(p = skip_spaces(p)) != '"')
		return false;
	p += 1 +
	    strspn(p + 1, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_ -./()%");
	return *p == '"' && *skip_spaces(p + 1) == ':';
}

/* From after the opening quote; returns the closing one. */
HOT const char *
strict_string(struct parser *ps, const char *start)
{
	for (const char *p = start; (p = memchr(p, '"', (size_t)(ps->end - p))) != NULL; p++) {
		const char *run = p;

		while (run[-1] == '\\')
			run--;
		if ((p - run) % 2 == 0)
			return p;
	}
	return fail(ps, ps->end);
}

static const char *
lenient_string(struct parser *ps, const char *start, bool nested)
{
	for (const char *p = start; (p = memchr(p, '"', (size_t)(ps->end - p))) != NULL; p++) {
		const char *next = skip_spaces(p + 1), *after = skip_spaces(next + (*next != '\0')),
			   *before = p - 1;

		if (ps->end - after < LOOKAHEAD && !ps->last)
			break;
		if ((*next == ',' && at_key(next + 1)) ||
		    (*next == '}' && strchr(",]}{", *after) != NULL) ||
		    (nested && p[-1] != '\\' && *next != '\0' && strchr(",:]", *next) != NULL))
			return p;
		/* The string was cut, and this is the next event. */
		while (before > start && (unsigned char)*before <= ' ')
			before--;
		if (*before == '{' && at_key(p)) {
			ps->failure = SCAN_BAD;
			return NULL;
		}
	}
	return fail(ps, ps->end);
}

/* From an opening bracket to just after its partner. */
HOT const char *
skip_nested(struct parser *ps, const char *p, int depth)
{
	for (int outer = depth;; p++) {
		while (!special[(unsigned char)*p])
			p++;
		if (*p == '"') {
			const char *start = p + 1, *next;

			if ((p = ps->lenient ? lenient_string(ps, start, true) :
					       strict_string(ps, start)) == NULL)
				return NULL;
			next = skip_spaces(p + 1);
			if (*next == ':' ?
				ps->lenient && p - start == 2 && memcmp(start, "ph", 2) == 0 :
				*next != ',' && *next != ']' && *next != '}')
				return fail(ps, next);
		} else if (*p == '\0') {
			return fail(ps, p);
		} else if (*p == '[' || *p == '{') {
			if (++depth > NESTING_MAX) {
				ps->failure = SCAN_DEEP;
				return NULL;
			}
		} else if (--depth == outer) {
			return p + 1;
		}
	}
}

/* ONNX Runtime writes a node's name as it is, quotes and all, so only its ending can be trusted. */
static const char *
node_name_end(const struct parser *ps, const char *start)
{
	size_t size = strnlen(start, MIN(TEXT_MAX, (size_t)(ps->end - start)));
	const char *args = memmem(start, size, "\"args\"", 6);
	const char *found = args != NULL ?
	    memmem(start, (size_t)(args - start), ORT_SUFFIX "\"", sizeof(ORT_SUFFIX)) :
	    NULL;

	return found != NULL ? found + strlen(ORT_SUFFIX) : NULL;
}

HOT const char *
parse_value(struct parser *ps, const char *p, int depth, struct slice *value)
{
	const char *start = p + (*p == '"'), *end;

	if (*p == '"') {
		end = ps->lenient ? lenient_string(ps, start, false) : strict_string(ps, start);
	} else if (*p == '[' || *p == '{') {
		end = skip_nested(ps, p, depth);
	} else {
		for (end = p; *end != ',' && !special[(unsigned char)*end];)
			end++;
		while (end > p && (unsigned char)end[-1] <= ' ')
			end--;
	}
	if (end == NULL)
		return NULL;
	*value = (struct slice){ start, (size_t)(end - start) };
	return end + (*p == '"');
}

HOT struct slice *
member_of(struct parser *ps, struct slice key, const struct name *names, size_t n)
{
#pragma GCC unroll 16
	for (size_t i = 0; i < n; i++)
		if (names[i].size == key.size && memcmp(names[i].text, key.at, names[i].size) == 0)
			return &ps->event->members[names[i].member];
	return NULL;
}

/* Returns where the value starts. */
HOT const char *
parse_key(struct parser *ps, const char *p, struct slice *key)
{
	if (*p != '"')
		return fail(ps, p);
	key->at = p + 1;
	if ((p = strict_string(ps, key->at)) == NULL)
		return NULL;
	key->size = (size_t)(p - key->at);
	return *(p = skip_spaces(p + 1)) == ':' ? skip_spaces(p + 1) : fail(ps, p);
}

/* Past the comma after a value, or at the closing brace. */
HOT const char *
next_member(struct parser *ps, const char *p)
{
	p = skip_spaces(p);
	return *p == ',' ? skip_spaces(p + 1) : *p == '}' ? p : fail(ps, p);
}

static const char *
parse_args(struct parser *ps, const char *p)
{
	struct slice key, ignored, *value;

	for (p = skip_spaces(p + 1); *p != '}';) {
		if ((p = parse_key(ps, p, &key)) == NULL)
			return NULL;
		value = member_of(ps, key, arg_names, COUNT(arg_names));
		if ((p = parse_value(ps, p, 2, value != NULL ? value : &ignored)) == NULL ||
		    (p = next_member(ps, p)) == NULL)
			return NULL;
	}
	return p + 1;
}

static const char *
parse_event(struct parser *ps, const char *p)
{
	struct slice key, ignored, *value, *members = ps->event->members;
	const char *end;

	memset(ps->event, 0, sizeof(*ps->event));
	for (p = skip_spaces(p + 1); *p != '}';) {
		if ((p = parse_key(ps, p, &key)) == NULL)
			return NULL;
		value = member_of(ps, key, event_names, COUNT(event_names));
		if (value == &members[EVENT_NAME] && *p == '"' &&
		    SLICE_IS(members[EVENT_CAT], "Node") && (end = node_name_end(ps, p)) != NULL) {
			*value = (struct slice){ p + 1, (size_t)(end - p - 1) };
			p = end + 1;
		} else if (value == NULL && *p == '{' &&
		    (SLICE_IS(key, "args") || SLICE_IS(key, "distributedInfo"))) {
			p = parse_args(ps, p);
		} else if (value == NULL && *p == '[' && SLICE_IS(key, "traceEvents")) {
			return p + 1;
		} else {
			p = parse_value(ps, p, 1, value != NULL ? value : &ignored);
		}
		if (p == NULL || (p = next_member(ps, p)) == NULL)
			return NULL;
	}
	return p + 1;
}

/*
 * The next brace that is not a member's value.  Within strings, a quote after it would be escaped.
 */
static const char *
next_object(struct scanner *s)
{
	for (; s->at < s->end; s->at++) {
		if (*s->at == '{' && !s->after_colon) {
			const char *next = skip_spaces(s->at + 1);

			if (*next == '"' || next == s->end)
				return s->at;
		}
		if ((unsigned char)*s->at > ' ')
			s->after_colon = *s->at == ':';
	}
	return NULL;
}

enum scanned
scan_event(struct scanner *s, struct event *event)
{
	for (const char *start; (start = next_object(s)) != NULL; s->at++) {
		struct parser ps = { s->end, event, false, s->last };
		const char *end = parse_event(&ps, start);
		bool huge = s->end - start > EVENT_MAX;

		if (end == NULL && (ps.failure != SCAN_MORE || huge)) {
			ps.lenient = true;
			end = parse_event(&ps, start);
		}
		if (end != NULL && end - start <= EVENT_MAX) {
			s->at = end;
			return SCAN_EVENT;
		}
		if (end != NULL || (ps.failure == SCAN_MORE && huge))
			return SCAN_HUGE;
		if (ps.failure != SCAN_BAD)
			return ps.failure;
		s->damaged++;
	}
	return SCAN_MORE;
}

static size_t
unescape(const char **text, const char *end, char out[4])
{
	static const char from[] = "\"\\/bfnrt", to[] = "\"\\/\b\f\n\r\t";
	const char *p = *text + 1, *simple = p < end && *p != '\0' ? strchr(from, *p) : NULL;
	uint32_t code = 0;

	if (simple != NULL) {
		*text += 2;
		*out = to[simple - from];
		return 1;
	}
	/* A pair of surrogates is one character. */
	for (int half = 0; half < 2 && (half == 0 || code >> 10 == 0xd800 >> 10); half++, p += 6) {
		char digits[5] = "";

		if (end - p < 5 || p[-1] != '\\' || *p != 'u' ||
		    strspn(memcpy(digits, p + 1, 4), "0123456789abcdefABCDEF") != 4)
			return half == 0 ? 0 : utf8_encode(out, 0xfffd);
		code = (uint32_t)strtoul(digits, NULL, 16) +
		    (half == 0 ? 0 : ((code - 0xd800) << 10) + 0x10000 - 0xdc00);
		*text = p + 5;
	}
	return utf8_encode(out, code == 0 || code > 0x10ffff ? 0xfffd : code);
}

const char *
slice_text(struct slice slice, char *out, size_t size)
{
	const char *p = slice.at;
	size_t used = 0, length = 1;

	if (slice.size == 0)
		return NULL;
	for (; p < slice.at + slice.size && used + 5 < size && length > 0; used += length)
		if (*p == '\\') {
			length = unescape(&p, slice.at + slice.size, out + used);
		} else {
			out[used] = *p++;
			length = 1;
		}
	out[used] = '\0';
	if (length == 0)
		snprintf(out, size, "%.*s", (int)slice.size, slice.at);
	return out;
}

const char *
slice_shapes(struct slice slice, char *out, size_t size)
{
	size_t used = 0;
	bool open = false;

	for (size_t i = 1; i < slice.size && used + 8 < size; i++) {
		char c = slice.at[i];

		if (c == '"')
			while (++i < slice.size && slice.at[i] != '"')
				continue;
		if (!open && ((c >= '0' && c <= '9') || c == '-')) {
			used +=
			    (size_t)snprintf(out + used, size - used, "%s(", used > 0 ? ", " : "");
			open = true;
		}
		if (open && c > ' ')
			out[used++] = (char)((open = c != ']') ? c : ')');
	}
	out[used] = '\0';
	return used > 0 ? out : NULL;
}

bool
event_is_ort_node(const struct slice *m)
{
	const struct slice name = m[EVENT_NAME];

	return SLICE_IS(m[EVENT_CAT], "Node") && name.size >= strlen(ORT_SUFFIX) &&
	    memcmp(name.at + name.size - strlen(ORT_SUFFIX), ORT_SUFFIX, strlen(ORT_SUFFIX)) == 0;
}

const char *
event_ort_node_name(const struct slice *m, char *out, size_t size)
{
	struct slice name = { m[EVENT_NAME].at, m[EVENT_NAME].size - strlen(ORT_SUFFIX) };

	/* Only later versions escape it, and an earlier one's backslash is just that. */
	if (memmem(name.at, name.size, "\\\"", 2) != NULL)
		return slice_text(name, out, size);
	snprintf(out, size, "%.*s", (int)name.size, name.at);
	return out;
}
