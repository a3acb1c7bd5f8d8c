#include "core/analysis/inventory.h"
#include "core/base/hash.h"

const char *
inventory_busiest_device(struct profile *p, const struct query *q)
{
	const char *host = text_of(&p->texts, HOST_DEVICE);
	const char *busiest = host;
	struct map times = { 0 };
	uint64_t most_ns = 0;

	EACH(s, p->sources)
		EACH(v, (*s)->variants) {
			uintptr_t *device_ns;

			if (v->key.device == host || !query_has_label(q, v->key.label))
				continue;
			device_ns = map_at(&times, text_hash(v->key.device));
			/* An accelerator whose times are all unknown still beats the host. */
			*device_ns += 1;
			if (v->counts.stats.self_ns != UNKNOWN)
				*device_ns += v->counts.stats.self_ns;
			if (*device_ns > most_ns) {
				most_ns = *device_ns;
				busiest = v->key.device;
			}
		}
	map_free(&times);
	return busiest;
}

/* Puts `name` in `*next` if it follows `current` more closely than what is there. */
static void
keep_if_next(const char **next, const char *current, const char *name)
{
	if (name == NULL)
		name = NO_RUN_LABEL;
	if (text_order(name, current) <= 0)
		return;
	if (*next == NULL || text_order(name, *next) < 0)
		*next = name;
}

const char *
inventory_device_after(const struct profile *p, const char *device)
{
	const char *next = NULL;

	EACH(s, p->sources)
		EACH(v, (*s)->variants)
			keep_if_next(&next, device, v->key.device);
	return next;
}

const char *
inventory_label_after(const struct profile *p, const char *label)
{
	const char *next = NULL;

	EACH(s, p->sources) {
		EACH(v, (*s)->variants)
			keep_if_next(&next, label, v->key.label);
		EACH(series, (*s)->series)
			keep_if_next(&next, label, series->label);
	}
	return next;
}

bool
inventory_has_runs(const struct profile *p)
{
	EACH(s, p->sources)
		if ((*s)->series.n > 0)
			return true;
	return false;
}

bool
inventory_has_other_label(const struct profile *p, const char *label)
{
	if (label == NULL)
		return false;
	EACH(s, p->sources)
		EACH(series, (*s)->series)
			if (!text_is(series->label, label))
				return true;
	return false;
}

bool
inventory_has_process(const struct profile *p, uint64_t process)
{
	EACH(s, p->sources)
		if (source_id(*s) == process)
			return true;
	return false;
}
