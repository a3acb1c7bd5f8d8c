/* `optop bench`: times single operators, on the dashboard or for a report. */
#include "tui/cli/commands.h"
#include "tui/common/watch.h"
#include "tui/dashboard/loop.h"

/* A job's profile says what to time, and is the baseline.  --top then counts its ops, not rows. */
static int
load_job(struct profile *job, struct options *o, struct error *err)
{
	o->bench.job = job;
	o->baseline = o->bench.from;
	o->bench.top = o->top;
	o->top = 0;
	if (watch_load(job, o->bench.from, NULL, err) == -1)
		return -1;
	if (!profile_has_ops(job))
		return error_set(err, "%s: nothing was recorded in it", o->bench.from);
	return 0;
}

static int
run(struct options *o, struct error *err)
{
	if (!cmd_watch_wants_screen(o) || o->bench.list)
		return cmd_report(o, err);
	o->target.launch.output = OUTPUT_TO_SCRATCH;
	return dashboard_run(o, err);
}

int
cmd_bench(struct options *o, struct error *err)
{
	struct profile job = { 0 };
	int status = 0;

	o->target.bench = &o->bench;
	if (o->bench.from != NULL)
		status = load_job(&job, o, err);
	if (status == 0)
		status = run(o, err);
	profile_free(&job);
	return status;
}
