/* Draws a histogram, a row a range of durations. */
#include <sys/param.h>

#include <math.h>

#include "tui/dashboard/app.h"

struct bin {
	double calls, ns;
};

static struct figure
percent(double part, double whole)
{
	struct figure f = { "" };

	if (part > 0)
		append(f.text, sizeof(f.text), part < whole / 200 ? "<1%%" : "%.0f%%",
		    100 * part / whole);
	return f;
}

static struct figure
marks_in(const struct stats *s, unsigned first, unsigned end)
{
	static const unsigned percents[] = { 99, 90, 50 };
	struct figure f = { "" };

	for (size_t i = 0; i < COUNT(percents); i++) {
		unsigned bucket = bucket_of(stats_percentile(s, percents[i]));

		if (bucket >= first && bucket < end)
			snprintf(f.text, sizeof(f.text), "<p%u", percents[i]);
	}
	return f;
}

void
draw_histogram(struct area area, int x, int width, const struct stats *s)
{
	const struct histogram *h = &s->histogram;
	struct bin bins[BUCKETS] = { { 0, 0 } }, all = { 0, 0 };
	unsigned rows = (unsigned)MAX(area.end - area.y - 1, 1), step = 1, first, last;
	struct pen pen = area_pen(&area);
	int bar = width - 26;
	double peak = 0;

	pen.x = x;
	if (!stats_has_histogram(s)) {
		pen_text(&pen, ROLE_QUIET, "No single calls were counted here.");
		return;
	}
	first = histogram_bucket_at(h, 1);
	last = histogram_bucket_at(h, s->calls);
	while (last / step - first / step >= rows)
		step += MIN(step, 4);
	for (unsigned b = first; b <= last; b++) {
		struct bin *bin = &bins[b / step];
		double calls = (double)histogram_count(h, b);
		double ns = calls *
		    fmin(
			((double)bucket_low(b) + (double)bucket_low(b + 1)) / 2, (double)s->max_ns);

		peak = fmax(peak, bin->calls += calls);
		bin->ns += ns;
		all = (struct bin){ all.calls + calls, all.ns + ns };
	}
	pen_text(&pen, ROLE_HEADING, "   FROM  CALLS");
	pen_right(&pen, ROLE_HEADING, "TIME", MAX(bar, 0) + 12);
	for (unsigned i = first / step; i <= last / step; i++) {
		pen = area_pen(&area);
		pen.x = x;
		pen_right(&pen, ROLE_TEXT, figure_time((double)bucket_low(i * step), 3).text, 7);
		pen_right(&pen, ROLE_TEXT, percent(bins[i].calls, all.calls).text, 7);
		pen.x++;
		pen_bar(&pen, ROLE_BAR, bins[i].calls / peak, MAX(bar, 0));
		pen_right(&pen, ROLE_QUIET, marks_in(s, i * step, (i + 1) * step).text, 5);
		pen_right(&pen, ROLE_TEXT, percent(bins[i].ns, all.ns).text, 6);
	}
}
