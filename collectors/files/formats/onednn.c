/*
 * oneDNN's verbose log.  After the marker, a line may have a version, a time stamp and the word
 * "primitive"; then come exec, engine, primitive, implementation, direction, ..., problem, time.
 */
#include "collectors/files/reader.h"

#define CELLS_MAX 64
#define DIGITS "0123456789"

struct log {
	uint64_t created, created_ns, cut;
};

static bool
is_digits(const char *text)
{
	return *text != '\0' && text[strspn(text, DIGITS)] == '\0';
}

/* In ms.  Some locales write a comma for the point, which makes two cells of it. */
static bool
read_time(char **cells, size_t *n, uint64_t *ns)
{
	const char *end;
	int64_t value = 0;

	while (*n > 0 && *cells[*n - 1] == '\0')
		--*n;
	/* A line that was cut in its problem has nothing before its last cell. */
	if (*n < 6 || *cells[*n - 2] == '\0')
		return false;
	if (cells[*n - 1][strspn(cells[*n - 1], DIGITS "e+-")] == '\0' &&
	    is_digits(cells[*n - 2]) && *cells[*n - 3] != '\0' &&
	    strchr(cells[*n - 3], ':') == NULL &&
	    cells[*n - 2] + strlen(cells[*n - 2]) + 1 == cells[*n - 1])
		cells[--*n][-1] = '.';
	end = parse_decimal(cells[*n - 1], 6, true, &value);
	*ns = (uint64_t)value;
	return end != NULL && *end == '\0' && value >= 0;
}

static int
onednn_line(struct file *f, void *state, char *line)
{
	static const char *const markers[] = { "onednn_verbose", "dnnl_verbose" };
	struct log *log = state;
	char *all[CELLS_MAX], **cells = all, *start = NULL;
	size_t n;
	uint64_t ns;

	for (size_t i = 0; i < COUNT(markers); i++) {
		char *found = strstr(line, markers[i]);

		if (found != NULL)
			start = found + strlen(markers[i]) + (found[strlen(markers[i])] == '"');
	}
	if (start == NULL || *start == '\0' || strchr(",;\t|", *start) == NULL)
		return 0;
	n = split_cells(start + 1, *start, all, CELLS_MAX);
	for (; n > 0 &&
	     (strcmp(*cells, "primitive") == 0 || (*cells)[strspn(*cells, DIGITS "v.,E+")] == '\0');
	     n--)
		cells++;
	if (n == 0 || (strcmp(*cells, "exec") != 0 && !text_starts(*cells, "create")))
		return 1;
	if (!read_time(cells, &n, &ns)) {
		log->cut += **cells == 'e';
	} else if (**cells == 'c') {
		log->created++;
		log->created_ns += ns;
	} else {
		file_add_span(f,
		    (struct key){ cells[2], text_starts(cells[1], "gpu") ? "gpu" : HOST_DEVICE,
			NULL, cells[3], cells[n - 2],
			.phase =
			    text_starts(cells[4], "backward") ? PHASE_BACKWARD : PHASE_FORWARD },
		    ns, UNKNOWN);
		file_set_engine(f, "oneDNN");
	}
	return 1;
}

static int
onednn_finish(struct file *f, void *state)
{
	const struct log *log = state;

	if (log->created > 0)
		file_note(f, "creating %ju primitive(s) took another %.3f ms",
		    (uintmax_t)log->created, (double)log->created_ns / 1e6);
	if (log->cut > 0)
		file_note(f, "skipped %ju exec line(s) without a time", (uintmax_t)log->cut);
	return 0;
}

const struct file_format onednn_format = { "oneDNN logs", .state_size = sizeof(struct log),
	.line = onednn_line, .finish = onednn_finish };
