/*
 * MIGraphX's output.  With MIGRAPHX_TIME_MATCHERS, each line is one span:
 *
 *	Matcher time for NAME: 0.42us
 *	Apply time for NAME: 17.3us
 *
 * `migraphx-driver perf` gives one inference: a line a node, a summary a kind of op, and a total.
 */
#include <stdio.h>
#include <stdlib.h>

#include "collectors/files/builder.h"
#include "collectors/files/parse.h"

#define LABEL "inference"

struct report {
	bool gpu, in_summary, has_nodes;
};

/* Names are C++ types, which hold ": " nowhere but may hold anything else. */
static bool
read_matcher(struct file *f, char *line, const char *words, const char *category)
{
	char *name = strstr(line, words), *colon = strrchr(line, ':'), text[TEXT_MAX];
	uint64_t ns;

	if (name == NULL)
		return false;
	name += strlen(words);
	if (colon == NULL || colon <= name || parse_time(colon + 1, &ns) == NULL) {
		file_note(f, "skipped one or more matcher lines without a time");
		return false;
	}
	snprintf(text, sizeof(text), "%.*s%s", (int)(colon - name), name,
	    text_is(category, "apply") ? " (apply)" : "");
	file_add_span(f, (struct key){ .name = text, .category = category }, ns, UNKNOWN);
	return true;
}

/*
 * Reads "NAME: 0.04ms, 10%" or "NAME: 0.28ms / 3 = 0.09ms, 69%", and returns the colon, or NULL.
 * `calls` is for the first form, which has no count.
 */
static char *
read_cost(char *line, struct stats *stats, uint64_t calls)
{
	char *colon = strrchr(line, ':');
	const char *rest;
	uint64_t ns;

	if (colon == NULL)
		return NULL;
	rest = parse_time(colon + 1, &ns);
	if (rest == NULL || strchr(rest, '%') == NULL)
		return NULL;
	if (text_starts(rest, " / "))
		calls = strtoull(rest + 3, NULL, 10);
	*stats = stats_of_tally((struct tally){ calls, ns, ns });
	return colon;
}

static void
add_cost(struct file *f, const struct report *r, const char *name, const char *node,
    const struct stats *stats)
{
	struct key key = {
		.name = name, .device = r->gpu ? "gpu" : HOST_DEVICE, .node = node, .label = LABEL
	};

	file_add_stats(f, key, stats);
	file_set_engine(f, "MIGraphX");
}

/* The name of the op that a node's instruction starts with.  This cuts the instruction short. */
static void
name_op(char *instruction, char *name, size_t size)
{
	const char *symbol = strstr(instruction, "symbol_name=");
	/* A colon ends a built-in, as in @param:x.  Other ops have colons in their names. */
	size_t length = strcspn(instruction, instruction[0] == '@' ? ":[( " : "[( ");

	instruction[length] = '\0';
	if (length > 0 && instruction[length - 1] == ':')
		instruction[length - 1] = '\0';
	snprintf(name, size, "%s", instruction);
	/* A compiled kernel goes by its symbol, as in the summary. */
	if (symbol != NULL && text_is(instruction, "gpu::code_object")) {
		symbol += strlen("symbol_name=");
		append(name, size, "::%.*s", (int)strcspn(symbol, ",]"), symbol);
	}
}

/* @16 = gpu::add[...](@13,@14) -> float_type, {1, 10}, {10, 1}: 0.0410144ms, 10% */
static bool
read_node(struct file *f, struct report *r, char *line)
{
	char *equals = strstr(line, " = "), *node, *instruction, name[TEXT_MAX];
	struct stats stats;

	if (equals == NULL || strchr(line, '@') == NULL)
		return false;
	node = line + strspn(line, " \t");
	if (strchr(node, ' ') != equals)
		return false;
	instruction = equals + strlen(" = ");
	if (strstr(instruction, "gpu::") != NULL || text_starts(instruction, "hip::"))
		r->gpu = true;
	if (read_cost(instruction, &stats, 1) == NULL)
		return false;
	*equals = '\0';
	name_op(instruction, name, sizeof(name));
	add_cost(f, r, name, node, &stats);
	r->has_nodes = true;
	return true;
}

/* The summary repeats the nodes, so it counts only when they were left out. */
static bool
read_summary(struct file *f, struct report *r, char *line)
{
	struct stats stats;
	char *colon = read_cost(line, &stats, UNKNOWN);

	if (colon == NULL)
		return false;
	*colon = '\0';
	if (strstr(line, "gpu::") != NULL)
		r->gpu = true;
	if (!r->has_nodes)
		add_cost(f, r, line + strspn(line, " \t"), NULL, &stats);
	return true;
}

/* The driver does not say how many inferences it timed. */
static void
read_total(struct file *f, const char *line)
{
	uint64_t ns = parse_time_after(line, "Total time:");
	uint64_t median_ns = parse_time_after(line, "Median:");
	uint64_t mean_ns = parse_time_after(line, "Mean:");
	struct run_counts *counts = &file_series(f, LABEL)->counts;
	struct stats stats = stats_of_tally((struct tally){ UNKNOWN, UNKNOWN, UNKNOWN });

	stats.min_ns = parse_time_after(line, "Min:");
	stats.max_ns = parse_time_after(line, "Max:");
	stats.stated_ns[STATED_MEAN] = mean_ns != UNKNOWN ? mean_ns : ns;
	if (median_ns != UNKNOWN)
		stats.stated_ns[STATED_P50] = median_ns;
	stats_add(&counts->stats, &stats, NULL);
	counts->recorded++;
	counts->recorded_ns += ns;
}

static int
migraphx_line(struct file *f, void *state, char *line)
{
	struct report *r = state;

	if (strstr(line, " time for ") != NULL)
		return read_matcher(f, line, "Matcher time for ", "match") ||
		    read_matcher(f, line, "Apply time for ", "apply");
	if (text_starts(line + strspn(line, " \t"), "Summary:"))
		r->in_summary = true;
	if (!r->in_summary)
		return read_node(f, r, line);
	if (parse_time_after(line, "Total time:") == UNKNOWN)
		return read_summary(f, r, line);
	/* Other programs print a total too, so it counts only after lines that are MIGraphX's. */
	if (f->format != &migraphx_format)
		return 0;
	read_total(f, line);
	r->in_summary = false;
	r->has_nodes = false;
	return 1;
}

const struct file_format migraphx_format = {
	.name = "MIGraphX output",
	.state_size = sizeof(struct report),
	.line = migraphx_line,
};
