#include "core/base/filter.h"
#include "core/analysis/query.h"

static const char no_name[] = NO_NAME;

const char *const group_names[] = { "op", "node", "inputs", "category", "phase", "thread",
	"process", NULL };

uint64_t
source_id(const struct source *s)
{
	return (uintptr_t)s;
}

bool
query_has_source(const struct query *q, const struct source *s)
{
	return q->process == 0 || q->process == source_id(s);
}

bool
query_has_label(const struct query *q, const char *label)
{
	return q->label == NULL || text_is(q->label, label != NULL ? label : NO_RUN_LABEL);
}

const char *
group_text(enum group group, const struct source *s, const struct key *key)
{
	static const size_t fields[GROUPS] = { offsetof(struct key, name),
		offsetof(struct key, node), offsetof(struct key, inputs),
		offsetof(struct key, category), [GROUP_THREAD] = offsetof(struct key, thread) };
	const char *text = group == GROUP_PHASE ?
	    phase_names[key->phase] :
	    group == GROUP_PROCESS ?
	    s->name :
	    *(const char *const *)(const void *)((const char *)key + fields[group]);

	return text != NULL ? text : no_name;
}

/* A path with slashes may have dots within its parts: /encoder/layer.0/MatMul. */
static const char *
separator(const char *node)
{
	return strchr(node, '/') != NULL ? "/" : ".";
}

static bool
in_scope(const struct scope *scope, const struct source *s, const struct key *key)
{
	const char *text = group_text(scope->group, s, key);
	size_t size;

	if (scope->process != 0 && scope->process != source_id(s))
		return false;
	if (!scope->branch)
		return text_is(text, scope->name);
	size = strlen(scope->name);
	return strncmp(text, scope->name, size) == 0 &&
	    (text[size] == '\0' || text[size] == *separator(text));
}

bool
query_selects(const struct query *q, const struct source *s, const struct key *key)
{
	for (size_t i = 0; i < q->nscopes; i++)
		if (!in_scope(&q->scopes[i], s, key))
			return false;
	return q->filter == NULL || filter_match(q->filter, key->name, key->node, key->category);
}

struct scope
query_row_of(
    const struct query *q, struct profile *p, const struct source *s, const struct key *key)
{
	struct scope row = { .group = q->group, .name = group_text(q->group, s, key) };
	const struct scope *parent = q->nscopes > 0 ? &q->scopes[q->nscopes - 1] : NULL;
	size_t size;

	if (q->group == GROUP_THREAD || q->group == GROUP_PROCESS)
		row.process = source_id(s);
	/* Most names are interned already. */
	if (q->group != GROUP_PHASE && row.name != no_name && !(q->group == GROUP_NODE && q->tree))
		return row;
	size = strlen(row.name);
	if (q->group == GROUP_NODE && q->tree) {
		size_t end = parent != NULL && parent->branch ? strlen(parent->name) : 0;

		/* A node that is the parent itself stays a leaf beside its children. */
		row.branch = end < size;
		if (row.branch)
			size = end + 1 + strcspn(row.name + end + 1, separator(row.name));
	}
	row.name = text_intern(&p->texts, row.name, size);
	return row;
}
