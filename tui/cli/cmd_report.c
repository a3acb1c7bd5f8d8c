/* `optop report`: waits for what there is to wait for, and prints once or every so often. */
#include <sys/param.h>

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "tui/report/atomic_file.h"
#include "tui/report/report.h"
#include "tui/common/watch.h"
#include "tui/common/signals.h"

#define SAMPLE_NS (SECOND_NS / 2)
#define FOLLOW_NS (SECOND_NS / 20) /* Spans leave the rings quickly. */
#define RECENT_SECONDS 5

struct batch {
	const struct options *options;
	struct watch watch;
	struct report report;
	struct profile baseline;
	struct exported exported;
	FILE *log; /* Where spans are being followed to. */
	uint64_t stop_ns, print_ns, sample_ns;
	bool progress_shown;
	int interrupt; /* A signal that ended the wait. */
};

static uint64_t
after(uint64_t ns, double seconds)
{
	return seconds > 0 ? ns + (uint64_t)(seconds * 1e9) : UNKNOWN;
}

static int
print(struct batch *b, struct error *err)
{
	b->report.trouble = b->watch.status.trouble;
	if (b->log == NULL)
		return report_save(&b->report, b->options->output, err);
	if (report_write(&b->report, b->log, err) == -1)
		return -1;
	b->report.continued |=
	    profile_has_ops(b->report.profile) || b->report.format != FORMAT_TABLE;
	EACH(s, b->watch.profile.sources)
		(*s)->spans.n = (*s)->spans_missed = 0;
	return fflush(b->log) == EOF ?
	    error_set(err, "cannot write the report: %s", strerror(errno)) :
	    0;
}

/*
 * A started command gets the signal, and we go on waiting for it: its end is still worth a report.
 */
static void
take_signals(struct batch *b)
{
	struct watch *s = &b->watch;
	struct caught caught;

	while ((caught = signals_take()).number != 0)
		if (caught.number == SIGCHLD)
			b->sample_ns = 0;
		else if (caught.number == SIGWINCH || caught.number == SIGPIPE ||
		    caught.number == SIGXFSZ)
			continue;
		else if (s->status.child == 0 || caught.number == SIGHUP)
			b->interrupt = caught.number;
		else if (s->status.child == REMOTE_CHILD)
			watch_stop(s);
		else if (!caught.from_terminal)
			kill(s->status.child, caught.number);
}

static bool
is_done(const struct batch *b, uint64_t now_ns)
{
	const struct status *status = &b->watch.status;

	if (b->interrupt != 0 || status->ended || status->exit_status != -1)
		return true;
	if (status->child != 0 || b->options->target.files.n > 0 ||
	    b->options->target.bench != NULL || (status->waiting && b->stop_ns == UNKNOWN))
		return false;
	return now_ns >= b->stop_ns || (b->stop_ns == UNKNOWN && b->print_ns == UNKNOWN);
}

static void
show_progress(struct batch *b, uint64_t now_ns)
{
	const struct status *status = &b->watch.status;

	if (b->progress_shown)
		fputs("\r             \r", stderr);
	b->progress_shown = (status->progress > 0 || status->to_do > 0) && !is_done(b, now_ns) &&
	    isatty(STDERR_FILENO);
	if (b->progress_shown && status->to_do > 0)
		fprintf(stderr, "%d of %d", status->done, status->to_do);
	else if (b->progress_shown)
		fprintf(stderr, "loading %.0f%%", 100 * status->progress);
}

static int
run(struct batch *b, struct error *err)
{
	const struct report *r = &b->report;
	struct watch *s = &b->watch;
	bool spans = r->table == TABLE_CALLS || r->format == FORMAT_TRACE;

	for (;;) {
		uint64_t now_ns = monotonic_ns();

		if (now_ns >= b->stop_ns || (b->interrupt != 0 && s->status.child == 0))
			watch_stop(s);
		if (now_ns >= MIN(b->sample_ns, b->print_ns) || is_done(b, now_ns)) {
			if (watch_sample(s, spans, r->query.window == WINDOW_RECENT, err) == -1)
				return -1;
			show_progress(b, now_ns);
			b->sample_ns =
			    now_ns + (b->log != NULL || s->status.waiting ? FOLLOW_NS : SAMPLE_NS);
			if (is_done(b, now_ns))
				return print(b, err);
		}
		if (now_ns >= b->print_ns) {
			if (print(b, err) == -1)
				return -1;
			b->print_ns = MAX(after(b->print_ns, b->options->every), now_ns);
		}
		if (watch_wait(s, -1,
			MIN(MIN(b->sample_ns, b->print_ns), s->stopped ? UNKNOWN : b->stop_ns),
			err) == -1)
			return -1;
		take_signals(b);
	}
}

static int
start(struct batch *b, struct options *o, struct error *err)
{
	struct target *target = &o->target;
	bool attached =
	    target->launch.command == NULL && target->files.n == 0 && target->bench == NULL;

	if (report_init(&b->report, o, err) == -1 || atomic_file_check(o->output, err) == -1)
		return -1;
	if (o->baseline != NULL &&
	    watch_load(b->report.baseline = &b->baseline, o->baseline, NULL, err) == -1)
		return -1;
	if (attached && o->window == WINDOW_RECENT && o->duration == 0 && o->every == 0)
		o->duration = RECENT_SECONDS;
	if (target->launch.output == OUTPUT_AS_IS && (o->output == NULL || text_is(o->output, "-")))
		target->launch.output = OUTPUT_TO_STDERR;
	target->manner.patient = o->every > 0 || o->duration > 0;
	target->manner.follow_spans = o->every > 0 && b->report.table == TABLE_CALLS;
	if (target->manner.follow_spans &&
	    (b->log = o->output != NULL && !text_is(o->output, "-") ? fopen(o->output, "we") :
								      stdout) == NULL)
		return error_set(err, "%s: %s", o->output, strerror(errno));
	b->report.profile = &b->watch.profile;
	b->report.exported = &b->exported;
	b->exported.most = b->report.top;
	b->stop_ns = after(monotonic_ns(), o->duration);
	b->print_ns = after(monotonic_ns(), o->every);
	return watch_open(&b->watch, target, err);
}

int
cmd_report(struct options *o, struct error *err)
{
	struct batch b = { .options = o };
	int result =
	    start(&b, o, err) == -1 || run(&b, err) == -1 ? -1 : watch_verdict(&b.watch, err);

	/* A command that failed says more than whatever followed from that. */
	if (result == -1 && err->status == 0 && o->target.bench == NULL)
		err->status = watch_exit_status(&b.watch);
	if (result != -1 && b.watch.profile.sources.n == 0 &&
	    (o->output != NULL || b.report.format == FORMAT_JSON))
		EACH(note, b.watch.profile.notes)
			print_line(stderr, "optop: %s", *note);
	if (b.log != NULL && b.log != stdout)
		fclose(b.log);
	watch_close(&b.watch);
	profile_free(&b.baseline);
	exported_free(&b.exported);
	return result;
}
