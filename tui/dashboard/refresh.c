/* Keeps the model in step with the profile and with what the user has asked for. */
#include <sys/param.h>

#include <stdarg.h>
#include <stdlib.h>

#include "core/base/hash.h"
#include "tui/dashboard/app.h"

#define MESSAGE_NS (6 * SECOND_NS)

const struct view *const views[VIEWS] = { &ops_view, &runs_view, &calls_view, &diff_view, &log_view,
	&detail_view, &bench_view, &help_view, &picker_view };

void
app_init(struct app *app, struct options *o)
{
	*app = (struct app){ .options = o,
		.profile = &app->watch.profile,
		.stale = true,
		.watch.status = { .progress = -1, .exit_status = -1 },
		.query = { o->window != UNSET ? (enum window)o->window : WINDOW_RECENT,
		    o->group != UNSET ? (enum group)o->group : GROUP_OP, o->label, .pseudo = true,
		    .tree = true },
		.label_chosen = o->label != NULL,
		.detail_group = GROUP_INPUTS };
	snprintf(app->filter, sizeof(app->filter), "%s", o->filter != NULL ? o->filter : "");
}

static void
model_free(struct model *m)
{
	op_table_free(&m->table);
	op_table_free(&m->parts);
	labels_free(&m->labels);
	free(m->history.runs.at);
	free(m->triples.at);
	free(m->calls.list.at);
	bench_cases_free(&m->cases);
	memset(m, 0, sizeof(*m));
}

void
app_set_baseline(struct app *app, struct profile *baseline)
{
	if (app->baseline != NULL)
		profile_free(app->baseline);
	free(app->baseline);
	app->baseline = baseline;
	app->why_key = 0;
	app->stale = true;
}

void
app_free(struct app *app)
{
	model_free(&app->model);
	map_free(&app->ranks);
	census_free(&app->census);
	free(app->log.lines.at);
	free(app->log.text);
	app_set_baseline(app, NULL);
	watch_close(&app->watch);
}

void
app_say(struct app *app, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(app->message, sizeof(app->message), format, args);
	va_end(args);
	app->message_until_ns = app->now_ns + MESSAGE_NS;
}

void
app_show(struct app *app, enum view_id view)
{
	app->resample |= view == VIEW_CALLS;
	app->view = view;
	app->stale = true;
}

/* Where there is an accelerator, its time is what people come for. */
static const char *
busiest_device(struct profile *p, const struct query *q)
{
	const char *host = text_of(&p->texts, HOST_DEVICE), *busiest = host;
	struct map times = { 0 };
	uint64_t most = 0;

	EACH(s, p->sources)
		EACH(v, (*s)->variants) {
			uintptr_t *ns;

			if (v->key.device == host || !query_has_label(q, v->key.label))
				continue;
			ns = map_at(&times, text_hash(v->key.device));
			if ((*ns += 1 +
				    (v->counts.stats.self_ns != UNKNOWN ? v->counts.stats.self_ns :
									  0)) > most) {
				most = *ns;
				busiest = v->key.device;
			}
		}
	map_free(&times);
	return busiest;
}

static void
settle_query(struct app *app)
{
	struct query *q = &app->query;
	bool process_exists = false;

	EACH(s, app->profile->sources)
		process_exists |= source_id(*s) == q->process;
	if (!process_exists)
		q->process = 0;
	if (q->window == WINDOW_RECENT && app->watch.self != NULL && app->watch.status.ended)
		q->window = WINDOW_ALL;
	if (!app->label_chosen)
		q->label = labels_busiest(app->profile, q, q->label);
	if (!app->device_chosen && (q->device == NULL || app->sampled != app->watch.version))
		q->device = busiest_device(app->profile, q);
}

static void
note_activity(struct app *app)
{
	uint64_t activity = 0;

	EACH(s, app->profile->sources) {
		EACH(series, (*s)->series)
			activity += series->counts.stats.calls;
		EACH(v, (*s)->variants)
			activity += v->counts.stats.calls;
	}
	if (activity != app->activity || app->active_ns == 0)
		app->active_ns = app->profile->marks.now_ns;
	app->activity = activity;
}

/* Most keys change none of this, and then need not pay for going through every variant again. */
static uint64_t
key_of(const struct app *app)
{
	const struct query *q = &app->query;
	const uint64_t parts[] = { app->watch.version, q->window, (uintptr_t)q->label,
		(uintptr_t)q->device, q->process };

	return hash_bytes(0, parts, sizeof(parts));
}

void
app_explain(struct app *app)
{
	const struct query *q = &app->query;

	if (app->view == VIEW_OPS && q->group == GROUP_OP && q->nscopes == 0 && q->filter == NULL &&
	    q->pseudo)
		why_explain_tables(&app->why, app->profile, &app->model.table, &app->model.parts);
	else if (app->why_key != key_of(app))
		why_explain(&app->why, app->profile, app->baseline, &app->query);
	if (app->why_key != key_of(app))
		app->late = straggler_find(app->profile, q);
	app->why_key = key_of(app);
}

void
app_build_summary(struct app *app)
{
	struct query q = app->query;

	q.brief = true;
	op_table_build(&app->model.table, app->profile, &q);
}

void
app_refresh(struct app *app)
{
	struct query everything;

	if (!app->stale)
		return;
	app->stale = false;
	model_free(&app->model);
	if ((app->view == VIEW_OPS || app->view == VIEW_RUNS || app->view == VIEW_DIFF) &&
	    profile_is_bench(app->profile)) {
		if (app->view != VIEW_OPS)
			app_say(app,
			    "A benchmark has no runs, and its baseline is a column of this table.");
		app->view = VIEW_BENCH;
	}
	if (app->settled_key != key_of(app)) {
		settle_query(app);
		if (app->sampled != app->watch.version)
			note_activity(app);
		app->sampled = app->watch.version;
		app->settled_key = key_of(app);
	}
	app->query.filter = app->filter[0] != '\0' ? app->filter : NULL;
	log_read(app);
	everything = app->query;
	everything.window = WINDOW_ALL;
	history_build(&app->model.history, app->profile, &everything,
	    MAX(8, HISTORY_SHOWN / (app->profile->sources.n + 1) * 2));
	if (views[app->view]->build != NULL)
		views[app->view]->build(app);
}
