/* Recognises a file's format, and hands its text to that format's reader. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "collectors/files/reader.h"
#include "core/formats/snapshot.h"

#define WHOLE_MAX (2000u << 20)

static int
read_snapshot(struct file *f, const char *text, size_t size)
{
	if (f->warmup > 0)
		return file_error(
		    f, "--warmup cannot apply to a snapshot, whose runs are already added up");
	return snapshot_read(f->profile, text, size, f->err) == -1 ?
	    file_error(f, "%s", f->err->text) :
	    0;
}

const struct file_format snapshot_format = { "optop snapshots",
	(const char *const[]){ "format", NULL }, .whole = read_snapshot };

static const struct file_format *const formats[FORMATS] = { &snapshot_format, &trace_format,
	&opperf_format, &trtexec_format, &opperf_md_format, &ignite_format, &ficus_format,
	&migraphx_format, &onednn_format };

void
file_init(struct file *f, const char *path, struct profile *p, uint64_t warmup, struct error *err)
{
	*f = (struct file){ text_is(path, "-") ? "standard input" : path, p, .err = err,
		.warmup = warmup };
	for (size_t i = 0; i < FORMATS; i++)
		f->states[i] = xcalloc(1, formats[i]->state_size + 1);
}

void
file_free(struct file *f)
{
	for (size_t i = 0; i < FORMATS; i++) {
		if (formats[i]->release != NULL)
			formats[i]->release(f->states[i]);
		free(f->states[i]);
	}
	decoder_free(&f->decoder);
	map_free(&f->admitted);
	free(f->text.at);
}

int
file_error(struct file *f, const char *format, ...)
{
	char text[sizeof(f->err->text)];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	return error_set(f->err, "%s: %s", f->path, text);
}

void
file_note(struct file *f, const char *format, ...)
{
	char text[512];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	profile_note(f->profile, "%s: %s", basename(f->path), text);
}

static int
refuse_unknown(struct file *f)
{
	char names[512] = "";

	for (size_t i = 0; i < FORMATS; i++)
		append(names, sizeof(names), "%s%s", i > 0 ? ", " : "", formats[i]->name);
	f->unknown = true;
	if (f->decoder.packing == PACKING_BROKEN)
		return file_error(f, "its gzip data is damaged");
	return file_error(f, "%s; optop reads: %s",
	    f->line == 0 && f->text.n == 0 ? "it is empty" : "not a known format", names);
}

static void *
state_of(struct file *f)
{
	size_t i = 0;

	while (formats[i] != f->format)
		i++;
	return f->states[i];
}

/* Where a key, in either kind of quotes and with its colon, first starts before `end`; or NULL. */
static const char *
find_key(const char *text, const char *end, const char *key)
{
	for (const char *p = text; (p = memmem(p, (size_t)(end - p), key, strlen(key))) != NULL;
	     p++) {
		const char *after = p + strlen(key);

		if (key[strlen(key) - 1] == '_') /* It goes on with an op's name. */
			after += strcspn(after, "\"'\n");
		if (p == text || (p[-1] != '"' && p[-1] != '\'') || *after != p[-1])
			continue;
		after += 1 + strspn(after + 1, " \t\r\n");
		if (*after == ':' &&
		    (!text_is(key, "format") ||
			text_starts(after + 1 + strspn(after + 1, " \t\r\n"), "\"optop\"")))
			return p;
	}
	return NULL;
}

static void
recognise_json(struct file *f)
{
	const char *end = f->text.at + f->text.n, *found;

	for (size_t i = 0; i < FORMATS; i++)
		for (const char *const *sign = formats[i]->signs; sign != NULL && *sign != NULL;
		     sign++)
			if ((found = find_key(f->text.at + less(f->searched, 256), end, *sign)) !=
			    NULL) {
				f->format = formats[i];
				end = found;
			}
	f->searched = f->text.n;
}

/*
 * Copies a line without its colours and its no-break spaces.  Bytes that are not UTF-8 are taken
 * for Latin-1, which Windows's own code page is but for a few signs.
 */
static void
make_line(struct bytes *line, const char *text, size_t size)
{
	line->n = 0;
	bytes_add(line, "", 0);
	for (size_t i = 0, length; i < size; i += length) {
		uint32_t code;
		char out[4];

		length = 0;
		while (i + length < size && text[i + length] >= ' ' && text[i + length] < 0x7f)
			length++;
		if (length > 0) {
			bytes_add(line, text + i, length);
			continue;
		}
		if ((length = utf8_decode(text + i, size - i, &code)) == 0)
			code = (unsigned char)text[i + length++];
		if (code == '\033' && text[i + 1] == '[')
			length = 3 + strspn(text + i + 2, "0123456789;");
		else if (code != 0 && code != 0xfeff)
			bytes_add(line, out, utf8_encode(out, code == 0xa0 ? ' ' : code));
	}
}

static int
offer_line(struct file *f, struct bytes *line, const char *text, size_t size)
{
	int result = 0;

	make_line(line, text, size);
	for (size_t i = 0; i < FORMATS && result == 0; i++)
		if (formats[i]->line != NULL &&
		    (result = formats[i]->line(f, f->states[i], line->at)) == 1)
			f->format = formats[i];
	return result;
}

/* Until the format is known, lines stay in the text: it may yet turn out to be JSON. */
static int
read_lines(struct file *f, bool end)
{
	const char *stop = f->text.at + f->text.n;
	struct bytes line = { 0 };
	int result = 0;

	while (result != -1 && f->examined < f->text.n) {
		const char *start = f->text.at + f->examined, *p = start;

		while (p < stop && *p != '\n' && *p != '\r')
			p++;
		if (p - start > EVENT_MAX)
			result = f->format == NULL ?
			    refuse_unknown(f) :
			    file_error(
				f, "line %zu is longer than the limit of 16 MiB", f->line + 1);
		if (result == -1 || (!end && (p == stop || (*p == '\r' && p + 1 == stop))))
			break;
		f->line++;
		result = offer_line(f, &line, start, (size_t)(p - start));
		f->examined =
		    (size_t)(p - f->text.at) + (p < stop) + (p[0] == '\r' && p[1] == '\n');
	}
	free(line.at);
	if (f->format != NULL || f->examined > EVENT_MAX) {
		bytes_drop(&f->text, f->examined);
		f->searched = f->examined = 0;
	}
	return result == -1 ? -1 : 0;
}

static int
read_text(struct file *f, bool end)
{
	ssize_t used;

	if (f->format == NULL)
		recognise_json(f);
	if (f->format == NULL && f->line == 0 && strspn(f->text.at, "[") > NESTING_MAX)
		return file_error(f, "JSON is nested deeper than the limit of %d", NESTING_MAX);
	if (f->format == NULL && f->text.n > 65536 && strnlen(f->text.at, 4096) < 4096 &&
	    f->line < 1000)
		return refuse_unknown(f);
	if (f->format == NULL || f->format->line != NULL)
		return read_lines(f, end);
	if (f->format->whole != NULL && f->text.n > WHOLE_MAX)
		return file_error(
		    f, "it is larger than the limit of 2,000 MiB for %s", f->format->name);
	if (f->format->whole != NULL)
		return end ? f->format->whole(f, f->text.at, f->text.n) : 0;
	/* An event that is still coming is looked at again only when there is much more of it. */
	if (!end && f->text.n < 2 * f->waiting && f->text.n <= EVENT_MAX)
		return 0;
	if ((used = f->format->stream(f, state_of(f), f->text.at, f->text.n, end)) == -1)
		return -1;
	bytes_drop(&f->text, (size_t)used);
	f->waiting = f->text.n;
	return 0;
}

static int
decode(struct file *f, bool end)
{
	for (bool more = true; more;) {
		more = decoder_run(&f->decoder, &f->text, end);
		if (read_text(f, end && !more) == -1)
			return -1;
	}
	return 0;
}

int
file_feed(struct file *f, const void *data, size_t size)
{
	bytes_add(&f->decoder.packed, data, size);
	return decode(f, false);
}

static void
settle(struct file *f)
{
	EACH(series, f->source->series)
		series_trim(series);
	EACH(v, f->source->variants) {
		uint64_t calls = v->counts.stats.calls != UNKNOWN ? v->counts.stats.calls : 0;

		if (text_is(v->key.inputs, VARIED_NAME))
			f->source->lost[LOST_VARIED] += calls;
		else if (text_is(v->key.inputs, OTHER_NAME))
			f->source->lost[LOST_FOLDED] += calls;
	}
	if (f->warmup > 0 && !f->warmed_up)
		file_note(f, "--warmup changes nothing here: it has no single runs");
}

int
file_finish(struct file *f, bool whole)
{
	/* The last line of a text that was cut short is not to be trusted. */
	if (!whole && (f->format == NULL || f->format->line != NULL))
		f->text.n = f->examined;
	if (!whole)
		file_note(f, "reading was stopped before its end");
	if (decode(f, true) == -1)
		return -1;
	if (f->format == NULL)
		return whole ? refuse_unknown(f) : 0;
	if (whole && f->decoder.packing >= PACKING_GZIP && !f->decoder.whole)
		file_note(f, "its gzip data is cut short or damaged; this is what could be read");
	for (size_t i = 0; i < FORMATS; i++)
		if (formats[i]->finish != NULL &&
		    (formats[i] == f->format ||
			(formats[i]->line != NULL && f->format->line != NULL)) &&
		    formats[i]->finish(f, f->states[i]) == -1)
			return -1;
	if (f->source != NULL)
		settle(f);
	if (whole && f->format != &snapshot_format &&
	    (f->source == NULL || f->source->variants.n + f->source->series.n == 0))
		return file_error(f, "no span or time could be read from it (it was taken for: %s)",
		    f->format->name);
	return 0;
}
