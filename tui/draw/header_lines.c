#include <sys/param.h>

#include <math.h>

#include "core/analysis/bench_cases.h"
#include "core/analysis/cost.h"
#include "core/base/units.h"
#include "tui/draw/header_lines.h"

#define COSTLY_PERCENT 10
#define TIMES_PERCENT 400 /* From here, a cost reads better as a factor. */
#define UNFINISHED_PERCENT 10

const char *const phase_words[] = { "fwd", "bwd", "opt", "data", "hook", "gaps" };
const char *const phase_glyphs[] = { "█", "▓", "▚", "▒", "▞", "░" };

static void
label(struct pen *pen, const char *text)
{
	pen_field(pen, ROLE_LABEL, text, 6, 0);
}

static struct figure
window_words(const struct profile *p, const struct op_table *t)
{
	struct range range = window_range(p, t->query.window);
	struct figure f = { "" };
	double seconds = (double)t->elapsed_ns / 1e9;

	if (window_kept(t->query.window) != KEPT_RUNS)
		append(f.text, sizeof(f.text), "%s run", window_names[t->query.window]);
	else if (range.from == MARK_RECENT) /* Its length wavers by a second, which is no news. */
		append(f.text, sizeof(f.text), "last %.0fs",
		    seconds > 3.5 && seconds < 5.5 ? 5 : ceil(seconds));
	else if (range.from == MARK_ORIGIN)
		append(f.text, sizeof(f.text), "%.0fs since reset", seconds);
	else
		append(f.text, sizeof(f.text), "all");
	return f;
}

static void
draw_trend(struct pen pen, const struct history *history, const struct breakdown *best, int width)
{
	size_t first = less(history->runs.n, (size_t)width);
	double low = best != NULL ? (double)best->run.duration_ns : INFINITY, high = 0;

	first += first + 1 < history->runs.n && history->runs.at[first].run.index == 0;
	for (size_t i = first; i < history->runs.n; i++) {
		low = fmin(low, (double)history->runs.at[i].run.duration_ns);
		high = fmax(high, (double)history->runs.at[i].run.duration_ns);
	}
	high = fmax(high, low * 1.25); /* So that noise looks flat. */
	pen.x += width - (int)(history->runs.n - first);
	for (size_t i = first; i < history->runs.n; i++)
		pen_level(&pen, ROLE_BAR,
		    0.125 +
			0.875 * ((double)history->runs.at[i].run.duration_ns - low) / (high - low));
}

static void
describe_runs(char *text, size_t size, const struct op_table *t)
{
	const struct stats *s = &t->runs.counts.stats;
	const struct breakdown *best = t->runs.kept[KEPT_BEST].breakdown;
	struct figure count = { "" };

	if (s->calls != UNKNOWN)
		append(
		    count.text, sizeof(count.text), " of %s", figure_count((double)s->calls).text);
	if (t->run != NULL)
		append(text, size, "%s%s", figure_time((double)t->run->duration_ns, 4).text,
		    figure_index(" (#", t->run->index, ")").text);
	else if (s->calls > 0 && isnan(stats_mean(s)))
		append(text, size, "%s gmean", figure_time(t->runs.gmean_ns, 4).text);
	else if (t->runs.counts.recorded > 0 && t->runs.counts.recorded < s->calls &&
	    s->calls != UNKNOWN && s->histogram.n > 0)
		append(text, size, "%s mean of %s recorded", figure_time(t->run_ns, 4).text,
		    figure_count((double)t->runs.counts.recorded).text);
	else if (s->calls > 0)
		append(text, size, "%s mean%s", figure_time((double)stats_mean(s), 4).text,
		    count.text);
	else
		append(text, size, best != NULL ? "none ended lately" : "none has ended yet");
	if (t->query.window == WINDOW_BEST && t->run != NULL)
		append(
		    text, size, "   gmean %s%s", figure_time(t->runs.gmean_ns, 4).text, count.text);
	else if (best != NULL)
		append(text, size, "   best %s%s",
		    figure_time((double)best->run.duration_ns, 4).text,
		    figure_index(" (#", best->run.index, ")").text);
}

void
header_run(struct pen pen, const struct profile *p, const struct op_table *t,
    const struct history *history)
{
	const char *name = t->runs.label != NULL ? t->runs.label :
	    t->query.label != NULL		 ? t->query.label :
						   "";
	struct figure window = window_words(p, t);
	int right = pen.canvas->width - (int)strlen(window.text) - 1, width;
	char text[160] = "";

	label(&pen, "RUN");
	if (t->runs.label != NULL)
		describe_runs(text, sizeof(text), t);
	else
		append(text, sizeof(text), "%s; figures are %s",
		    t->runs.counts.stats.calls > 0 ? "all labels" :
			t->query.label != NULL	   ? "ops outside runs" :
						     "no runs",
		    t->per == PER_SECOND ? "per second" : "totals");
	if (*name != '\0') {
		pen_field(&pen, ROLE_HEADING, name,
		    MIN(text_width(name), MAX(8, right - pen.x - (int)strlen(text) - 4)), 0);
		pen.x += 2;
	}
	pen_text(&pen, ROLE_TEXT, text);
	if (history == NULL) {
		pen_format(&pen, ROLE_QUIET, "   %s", window.text);
		return;
	}
	if (t->runs.label != NULL && (width = MIN(right - pen.x - 4, 60)) >= 5)
		draw_trend((struct pen){ pen.canvas, pen.y, right - 2 - width }, history,
		    t->runs.kept[KEPT_BEST].breakdown, width);
	if (right > pen.x)
		pen_text(&(struct pen){ pen.canvas, pen.y, right }, ROLE_QUIET, window.text);
}

/* As many causes as there is room for; the others are in "rest". */
static void
draw_causes(struct pen *pen, const struct why *why, struct scale scale)
{
	double rest_ns = why->change_ns;
	size_t i;

	for (i = 0; i < why->ncauses; i++) {
		const struct cause *cause = &why->causes[i];
		int width = text_width(cause->name), room;
		char tail[96] = "";

		append(
		    tail, sizeof(tail), " %s", figure_scaled(cause->change_ns, scale, true).text);
		if (cause->change != CHANGE_NONE)
			append(tail, sizeof(tail), " (%s)", change_names[cause->change]);
		room = pen_room(pen) - (int)(strlen(tail) + strlen(" = "));
		/* A large rest must be seen, or the sum would look wrong. */
		if (fabs(rest_ns - cause->change_ns) > fabs(why->change_ns) / 2)
			room -= (int)strlen(", rest +00.0");
		if (i > 0 && width > room)
			break;
		pen_text(pen, ROLE_TEXT, i == 0 ? " = " : ", ");
		pen_field(pen, ROLE_HEADING, cause->name, MIN(width, MAX(room, 12)), 0);
		pen_text(pen, ROLE_TEXT, tail);
		rest_ns -= cause->change_ns;
	}
	if (i == 0)
		pen_text(pen, ROLE_TEXT, ", spread over many ops");
	else if (fabs(rest_ns) >= fabs(why->change_ns) / 200 &&
	    pen_room(pen) >= (int)strlen(", rest +00.0"))
		pen_format(pen, ROLE_TEXT, ", rest %s", figure_scaled(rest_ns, scale, true).text);
}

void
header_why(struct pen pen, const struct why *why, const struct op_table *t)
{
	struct scale scale = scale_for(t->run_ns);

	label(&pen, "WHY");
	if (why->verdict == WHY_UNKNOWN) {
		pen_text(&pen, ROLE_QUIET,
		    t->run != NULL && t->query.window == WINDOW_BEST ?
			"this is the run that the others are compared with" :
			t->runs.label != NULL ? "no best run with ops to compare these with" :
						"there are no runs of one label to compare");
	} else if (why->verdict == WHY_TOO_FEW) {
		pen_format(&pen, ROLE_QUIET, "too few runs to tell %s%s over %s from noise",
		    figure_scaled(why->change_ns, scale, true).text, scale.name, why->versus);
	} else if (why->verdict == WHY_STEADY) {
		/* Within the noise is no comfort where the noise is most of a run. */
		bool erratic = why->noise_ns > t->run_ns / 2;

		pen_text(
		    &pen, erratic ? ROLE_WARNING : ROLE_FASTER, erratic ? "erratic" : "steady");
		pen_format(&pen, ROLE_TEXT, ": %s%s against %s is within the noise of %s%s",
		    figure_scaled(why->change_ns, scale, true).text, scale.name, why->versus,
		    figure_scaled(why->noise_ns, scale, false).text, scale.name);
	} else {
		pen_format(&pen, why->change_ns > 0 ? ROLE_SLOWER : ROLE_FASTER, "%s%s",
		    figure_scaled(why->change_ns, scale, true).text, scale.name);
		pen_format(
		    &pen, ROLE_TEXT, " %s %s", why->change_ns >= 0 ? "over" : "under", why->versus);
		draw_causes(&pen, why, scale);
	}
}

void
header_straggler(struct pen pen, const struct straggler *late)
{
	label(&pen, "WAIT");
	pen_text(&pen, ROLE_SLOWER, late->name);
	pen_format(&pen, ROLE_TEXT, " holds up the rest: %s more a run in ",
	    figure_time(late->excess_ns, 3).text);
	if (late->op != NULL)
		pen_field(
		    &pen, ROLE_HEADING, late->op, MIN(text_width(late->op), pen_room(&pen)), 0);
	else
		pen_format(&pen, ROLE_HEADING, "the %s phase", phase_names[late->phase]);
}

void
header_time(struct pen pen, const struct op_table *t)
{
	double parts[PHASES + 1], whole = 0, done = 0;
	int legend = 0, width, start;

	for (int i = 0; i <= PHASES; i++)
		whole += parts[i] = (double)(i < PHASES ? t->phase_ns[i] : t->gaps_ns);
	for (int i = 0; i <= PHASES; i++)
		legend += parts[i] > whole / 200 ? (int)strlen(phase_words[i]) + 8 : 0;
	label(&pen, "TIME");
	width = MIN(pen_room(&pen) - legend - 2, 60);
	start = pen.x;
	for (int i = 0; i <= PHASES && whole > 0 && width >= 4; i++)
		pen_repeat(&pen, ROLE_FORWARD + i, phase_glyphs[i],
		    start + (int)lround((done += parts[i]) / whole * width) - pen.x);
	for (int i = 0; i <= PHASES; i++) {
		if (parts[i] <= whole / 200)
			continue;
		pen.x += pen.x > start ? 2 : 0;
		pen_text(&pen, ROLE_FORWARD + i, phase_glyphs[i]);
		/* Work is only "forward" beside a backward pass. */
		pen_format(&pen, ROLE_TEXT, " %s %.0f%%",
		    i == 0 && parts[PHASE_BACKWARD] == 0 ? "ops" : phase_words[i],
		    100 * parts[i] / whole);
	}
}

static void
add_caveat(char *text, size_t size, const char *caveat)
{
	append(text, size, "%s%s", *text != '\0' ? "; " : "", caveat);
}

struct figure
header_cost(double percent)
{
	struct figure f = { "" };

	if (percent < 0.1)
		append(f.text, sizeof(f.text), "<0.1%%");
	else if (percent < TIMES_PERCENT)
		append(f.text, sizeof(f.text), "~%.*f%%", percent < 9.95, percent);
	else
		append(f.text, sizeof(f.text), "~%.0fx", 1 + percent / 100);
	return f;
}

static void
add_recording(char *text, size_t size, const struct profile *p, const struct op_table *t)
{
	const struct run_counts *c = &t->runs.counts;
	bool sampled = false, standby = false, host_time = false;
	double cost = cost_percent(p, t);
	char part[128];

	EACH(s, p->sources) {
		sampled |= (*s)->sample > 1;
		standby |= (*s)->standby;
		host_time |= (*s)->host_time;
	}
	if (host_time)
		add_caveat(text, size, "host time: GPU kernels not measured");
	snprintf(part, sizeof(part), "%s: ops of %s of %s runs", sampled ? "sampling" : "standby",
	    figure_count((double)c->recorded).text, figure_count((double)c->stats.calls).text);
	if (sampled || standby)
		add_caveat(text, size,
		    c->stats.calls > 0 ? part :
			sampled	       ? "sampling" :
					 "standby");
	if (standby && t->spans == 0)
		add_caveat(text, size, "it records only while watched, as with --duration 5");
	if (cost < TIMES_PERCENT)
		snprintf(part, sizeof(part),
		    "optop costs this program about %.0f%%: try --sample auto", cost);
	else
		snprintf(part, sizeof(part),
		    "optop makes this program about %.0f times as slow: try --sample auto",
		    1 + cost / 100);
	if (cost > COSTLY_PERCENT && !sampled)
		add_caveat(text, size, part);
}

void
header_caveats(
    char *text, size_t size, const struct profile *p, const struct op_table *t, const char *trouble)
{
	static const char *const losses[LOST_KINDS] = { "spans lost", "mismatched begins and ends",
		"spans nested too deep", "calls folded into (other)", "calls with (varied) shapes",
		"processes lost" };
	char part[128];

	snprintf(text, size, "%s", trouble != NULL ? trouble : "");
	add_recording(text, size, p, t);
	for (enum lost kind = 0; kind < LOST_KINDS; kind++) {
		uint64_t count = profile_lost(p, kind);

		snprintf(
		    part, sizeof(part), "%s %s", figure_count((double)count).text, losses[kind]);
		if (count > 0)
			add_caveat(text, size, part);
	}
	snprintf(part, sizeof(part), "%.0f%% of op time is outside runs", t->outside_share);
	if (t->outside_share >= 0.5)
		add_caveat(text, size, part);
	/* The recent window always ends in the middle of a run. */
	snprintf(part, sizeof(part), "%.0f%% of op time is left out, as its runs have not ended",
	    t->unfinished_share);
	if (t->unfinished_share >= UNFINISHED_PERCENT && t->query.window != WINDOW_RECENT)
		add_caveat(text, size, part);
}

const char *
header_sources(char *text, size_t size, const struct profile *p, uint64_t process)
{
	const struct source *first = NULL;
	size_t n = 0;

	EACH(s, p->sources)
		if ((process == 0 || process == source_id(*s)) && n++ == 0)
			first = *s;
	snprintf(text, size, "%s", first != NULL ? first->name : "");
	if (n > 1 && !profile_is_bench(p))
		append(text, size, " +%zu", n - 1);
	return text;
}
