/*
 * oneDNN's verbose log.  After the marker, a line may have a version, a time stamp and the word
 * "primitive"; then come exec, engine, primitive, implementation, direction, ..., problem, time.
 */
#include "collectors/files/builder.h"
#include "collectors/files/parse.h"

#define CELLS_MAX 64
#define DIGITS "0123456789"

/* The cells that follow a line's preamble.  The problem and the time are the last two. */
enum { CELL_ACTION, CELL_ENGINE, CELL_PRIMITIVE, CELL_IMPLEMENTATION, CELL_DIRECTION };

#define CELLS_MIN 6

struct log {
	uint64_t created, created_ns; /* Primitives, and the time that creating them took. */
	uint64_t cut;		      /* Lines of an exec without a time. */
};

static bool
has_only(const char *text, const char *characters)
{
	return text[strspn(text, characters)] == '\0';
}

/* Some locales write a comma for the point, which makes two cells of the time. */
static bool
is_split_time(const char *problem, const char *whole, const char *fraction)
{
	bool adjacent = whole + strlen(whole) + 1 == fraction;

	return adjacent && has_only(whole, DIGITS) && has_only(fraction, DIGITS "e+-") &&
	    *problem != '\0' && strchr(problem, ':') == NULL;
}

/* Reads the time, which is in ms, and leaves *count so that the time is the last cell. */
static bool
read_time(char **cells, size_t *count, uint64_t *ns)
{
	size_t n = *count;
	const char *end;
	int64_t value;

	while (n > 0 && *cells[n - 1] == '\0')
		n--;
	/* A line that was cut in its problem has nothing before its last cell. */
	if (n < CELLS_MIN || *cells[n - 2] == '\0')
		return false;
	if (is_split_time(cells[n - 3], cells[n - 2], cells[n - 1])) {
		cells[n - 1][-1] = '.';
		n--;
	}
	end = parse_decimal(cells[n - 1], 6, true, &value);
	if (end == NULL || *end != '\0' || value < 0)
		return false;
	*count = n;
	*ns = (uint64_t)value;
	return true;
}

/* The separator that follows the marker, or NULL if the line is not oneDNN's. */
static char *
find_separator(char *line)
{
	static const char *const markers[] = { "onednn_verbose", "dnnl_verbose" };
	char *after = NULL;

	for (size_t i = 0; i < COUNT(markers); i++) {
		char *found = strstr(line, markers[i]);

		if (found != NULL)
			after = found + strlen(markers[i]);
	}
	if (after == NULL)
		return NULL;
	if (*after == '"')
		after++;
	if (*after == '\0' || strchr(",;\t|", *after) == NULL)
		return NULL;
	return after;
}

/* A version, a time stamp, or the word "primitive". */
static bool
is_preamble(const char *cell)
{
	return strcmp(cell, "primitive") == 0 || has_only(cell, DIGITS "v.,E+");
}

static void
read_exec(struct file *f, struct log *log, char **cells, size_t n)
{
	struct key key = { .device = HOST_DEVICE, .phase = PHASE_FORWARD };
	uint64_t ns;

	if (!read_time(cells, &n, &ns)) {
		log->cut++;
		return;
	}
	key.name = cells[CELL_PRIMITIVE];
	key.category = cells[CELL_IMPLEMENTATION];
	key.inputs = cells[n - 2];
	if (text_starts(cells[CELL_ENGINE], "gpu"))
		key.device = "gpu";
	if (text_starts(cells[CELL_DIRECTION], "backward"))
		key.phase = PHASE_BACKWARD;
	file_add_span(f, key, ns, UNKNOWN);
	file_set_engine(f, "oneDNN");
}

static int
onednn_line(struct file *f, void *state, char *line)
{
	struct log *log = state;
	char *separator = find_separator(line);
	char *all[CELLS_MAX], **cells = all;
	size_t n;
	uint64_t ns;

	if (separator == NULL)
		return 0;
	n = parse_cells(separator + 1, *separator, all, CELLS_MAX);
	while (n > 0 && is_preamble(cells[0])) {
		cells++;
		n--;
	}
	if (n == 0)
		return 1;
	if (strcmp(cells[CELL_ACTION], "exec") == 0) {
		read_exec(f, log, cells, n);
	} else if (text_starts(cells[CELL_ACTION], "create") && read_time(cells, &n, &ns)) {
		log->created++;
		log->created_ns += ns;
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

const struct file_format onednn_format = {
	.name = "oneDNN logs",
	.state_size = sizeof(struct log),
	.line = onednn_line,
	.finish = onednn_finish,
};
