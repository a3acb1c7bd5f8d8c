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

#include "collectors/files/reader.h"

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
	if (colon == NULL || colon <= (name += strlen(words)) ||
	    parse_time(colon + 1, &ns) == NULL) {
		file_note(f, "skipped one or more matcher lines without a time");
		return false;
	}
	snprintf(text, sizeof(text), "%.*s%s", (int)(colon - name), name,
	    text_is(category, "apply") ? " (apply)" : "");
	file_add_span(f, (struct key){ text, .category = category }, ns, UNKNOWN);
	return true;
}

/* In "NAME: 0.04ms, 10%" or "NAME: 0.28ms / 3 = 0.09ms, 69%", the colon; otherwise NULL. */
static char *
read_cost(char *line, struct stats *stats, uint64_t calls)
{
	char *colon = strrchr(line, ':');
	const char *rest;
	uint64_t ns;

	if (colon == NULL || (rest = parse_time(colon + 1, &ns)) == NULL ||
	    strchr(rest, '%') == NULL)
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
	file_add_stats(
	    f, (struct key){ name, r->gpu ? "gpu" : HOST_DEVICE, node, .label = LABEL }, stats);
	file_set_engine(f, "MIGraphX");
}

/* @16 = gpu::add[...](@13,@14) -> float_type, {1, 10}, {10, 1}: 0.0410144ms, 10% */
static bool
read_node(struct file *f, struct report *r, char *line)
{
	char *equals = strstr(line, " = "), *name, *symbol, text[TEXT_MAX];
	struct stats stats;

	if (equals == NULL || strchr(line, '@') == NULL ||
	    strchr(line += strspn(line, " \t"), ' ') != equals)
		return false;
	name = equals + 3;
	r->gpu |= strstr(name, "gpu::") != NULL || text_starts(name, "hip::");
	if (read_cost(name, &stats, 1) == NULL)
		return false;
	symbol = strstr(name, "symbol_name=");
	*equals = name[strcspn(name, text_starts(name, "@") ? ":[( " : "[( ")] = '\0';
	if (*name != '\0' && name[strlen(name) - 1] == ':')
		name[strlen(name) - 1] = '\0';
	/* A compiled kernel goes by its symbol, as in the summary. */
	snprintf(text, sizeof(text), "%s", name);
	if (symbol != NULL && text_is(name, "gpu::code_object")) {
		symbol += strlen("symbol_name=");
		append(text, sizeof(text), "::%.*s", (int)strcspn(symbol, ",]"), symbol);
	}
	add_cost(f, r, text, line, &stats);
	return r->has_nodes = true;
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
	r->gpu |= strstr(line, "gpu::") != NULL;
	if (!r->has_nodes)
		add_cost(f, r, line + strspn(line, " \t"), NULL, &stats);
	return true;
}

/* It does not say how many inferences it timed. */
static void
read_total(struct file *f, const char *line)
{
	uint64_t ns = time_after(line, "Total time:"), median_ns = time_after(line, "Median:"),
		 mean_ns = time_after(line, "Mean:");
	struct run_counts *counts = &file_series(f, LABEL)->counts;
	struct stats stats = stats_of_tally((struct tally){ UNKNOWN, UNKNOWN, UNKNOWN });

	stats.min_ns = time_after(line, "Min:");
	stats.max_ns = time_after(line, "Max:");
	stats.stated_ns[STATED_MEAN] = mean_ns != UNKNOWN ? mean_ns : ns;
	stats.stated_ns[STATED_P50] = median_ns != UNKNOWN ? median_ns : 0;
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
	if (time_after(line, "Total time:") == UNKNOWN)
		return read_summary(f, r, line);
	if (f->format != &migraphx_format)
		return 0;
	read_total(f, line);
	r->in_summary = r->has_nodes = false;
	return 1;
}

const struct file_format migraphx_format = { "MIGraphX output", .state_size = sizeof(struct report),
	.line = migraphx_line };
