/*
 * Turns descriptions into ids, within the limits on names, shapes and variants.
 *
 * Entries are added under the mutex and never change or go, so looking one up takes no lock.  The
 * registry is private memory; an op reaches the segment when a thread first records it.
 */
#include <string.h>

#include "core/base/filter.h"
#include "core/base/hash.h"
#include "core/probe/probe.h"

#define DEVICES_MAX 200
#define BYTES_MAX (64u << 20)
#define LAST_IDS ((DEVICES_MAX + 2) * SEG_PHASES) /* Kept for the op (other). */

#define CHAINS 8192
#define CHUNK (256u << 10)

/* The kinds of entry, by the texts that tell them apart.  Only variants have ids. */
enum kind { KIND_DEVICE, KIND_NAME, KIND_FAMILY /* an op, node and phase */, KIND_VARIANT };

struct key {
	const char *texts[SEG_OP_TEXTS];
	size_t sizes[SEG_OP_TEXTS];
	enum kind kind;
	uint8_t phase, fold;
};

struct entry {
	struct entry *next;
	uint64_t hash;
	struct key key;
	_Atomic uint32_t value;	     /* A device's number, a family's shapes, a variant's id. */
	uint32_t offset, generation; /* Where and when it was published. */
	char texts[];
};

static struct {
	struct entry *_Atomic chains[CHAINS];
	struct entry *variants[ID_INDEXES];
	_Atomic unsigned counts[KIND_VARIANT + 1];
	_Atomic size_t bytes;
	char *free;
	size_t room;
} registry;

size_t
text_size(const char *text)
{
	size_t size = strlen(text);

	if (size <= SEG_TEXT_MAX)
		return size;
	for (size = SEG_TEXT_MAX; size > SEG_TEXT_MAX - 3 && (text[size] & 0xc0) == 0x80;)
		size--;
	return size;
}

static void
key_set(struct key *key, enum seg_text which, const char *text)
{
	key->texts[which] = text != NULL ? text : "";
	key->sizes[which] = text_size(key->texts[which]);
}

/* The key of the device, name or family that a variant belongs to. */
static struct key
key_widen(struct key key, enum kind kind)
{
	key.kind = kind;
	key.fold = SEG_EXACT;
	key_set(&key, SEG_OP_INPUTS, "");
	key_set(&key, SEG_OP_CATEGORY, "");
	if (kind < KIND_FAMILY) {
		key.phase = 0;
		key_set(&key, SEG_OP_NODE, "");
		key_set(&key, kind == KIND_NAME ? SEG_OP_DEVICE : SEG_OP_NAME, "");
	}
	return key;
}

static struct key
key_fold(struct key key, bool name_too)
{
	key.fold = SEG_FOLDED;
	key_set(&key, SEG_OP_NODE, OTHER_NAME);
	key_set(&key, SEG_OP_INPUTS, OTHER_NAME);
	key_set(&key, SEG_OP_CATEGORY, "");
	if (name_too)
		key_set(&key, SEG_OP_NAME, OTHER_NAME);
	return key;
}

static uint64_t
key_hash(const struct key *key)
{
	uint64_t hash = key->kind << 16 | key->phase << 8 | key->fold;

	for (int i = 0; i < SEG_OP_TEXTS; i++)
		hash = hash_bytes(hash, key->texts[i], key->sizes[i]);
	return hash;
}

static bool
key_equal(const struct key *a, const struct key *b)
{
	for (int i = 0; i < SEG_OP_TEXTS; i++)
		if (a->sizes[i] != b->sizes[i] ||
		    memcmp(a->texts[i], b->texts[i], a->sizes[i]) != 0)
			return false;
	return a->kind == b->kind && a->phase == b->phase && a->fold == b->fold;
}

static size_t
key_size(const struct key *key)
{
	size_t size = SEG_OP_TEXTS;

	for (int i = 0; i < SEG_OP_TEXTS; i++)
		size += key->sizes[i];
	return size;
}

static struct entry *
find(struct key key)
{
	uint64_t hash = key_hash(&key);
	/* Pairs with the release in insert(): whoever sees an entry sees its contents. */
	struct entry *e =
	    atomic_load_explicit(&registry.chains[hash % CHAINS], memory_order_acquire);

	while (e != NULL && (e->hash != hash || !key_equal(&e->key, &key)))
		e = e->next;
	return e;
}

static struct entry *
insert(struct key key, uint32_t value)
{
	size_t size = (sizeof(struct entry) + key_size(&key) + 7) / 8 * 8;
	struct entry *e;
	char *text;

	if (registry.room < size) {
		if ((text = probe_map(CHUNK)) == NULL)
			return NULL;
		registry.free = text;
		registry.room = CHUNK;
	}
	/* The fence keeps the room within the chunk for a child that is forked right now. */
	registry.room -= size;
	atomic_signal_fence(memory_order_release);
	e = (struct entry *)(void *)registry.free;
	registry.free += size;
	registry.bytes += size;
	registry.counts[key.kind]++;

	*e = (struct entry){ .hash = key_hash(&key), .key = key, .value = value };
	text = e->texts;
	for (int i = 0; i < SEG_OP_TEXTS; text += key.sizes[i++] + 1)
		e->key.texts[i] = memcpy(text, key.texts[i], key.sizes[i]);
	if (key.kind == KIND_VARIANT)
		registry.variants[ID_INDEX(value)] = e;
	e->next = peek(&registry.chains[e->hash % CHAINS]);
	atomic_store_explicit(&registry.chains[e->hash % CHAINS], e, memory_order_release);
	return e;
}

static struct entry *
obtain(struct key key, uint32_t value)
{
	struct entry *e = find(key);

	return e != NULL ? e : insert(key, value);
}

/* The variant that stands for `key` under the limits.  `why` names the one that it passed. */
static struct key
apply_limits(struct key key, const char **why)
{
	bool full = peek(&registry.bytes) > BYTES_MAX;
	unsigned variants = peek(&registry.counts[KIND_VARIANT]);
	const struct entry *family;

	if (peek(&registry.counts[KIND_DEVICE]) >= DEVICES_MAX &&
	    find(key_widen(key, KIND_DEVICE)) == NULL)
		key_set(&key, SEG_OP_DEVICE, OTHER_NAME);
	if ((full || peek(&registry.counts[KIND_NAME]) >= NAMES_MAX) &&
	    find(key_widen(key, KIND_NAME)) == NULL) {
		*why = "over 16,384 op names, or 64 MiB of them: the rest count as the op (other)";
		return key_fold(key, true);
	}
	family = find(key_widen(key, KIND_FAMILY));
	if (key.fold == SEG_EXACT && family != NULL &&
	    peek(&family->value) >=
		(key.sizes[SEG_OP_NODE] > 0 ? SHAPES_MAX : SHAPES_MAX_NO_NODE) &&
	    find(key) == NULL) {
		key.fold = SEG_VARIED;
		key_set(&key, SEG_OP_INPUTS, VARIED_NAME);
	}
	if ((full || variants >= VARIANTS_MAX) && find(key) == NULL) {
		*why =
		    "over 65,536 variants, or 64 MiB of names: the rest count as their op's (other)";
		key = key_fold(key, false);
		if ((variants >= ID_INDEXES - LAST_IDS || peek(&registry.bytes) > 2 * BYTES_MAX) &&
		    find(key) == NULL)
			key = key_fold(key, true);
	}
	return key;
}

static optop_id
add_variant(struct key key)
{
	const char *why = NULL;
	struct entry *variant, *device, *family;
	unsigned index = peek(&registry.counts[KIND_VARIANT]) + 1, sum;

	key = apply_limits(key, &why);
	if ((variant = find(key)) != NULL)
		return variant->value;
	if (why != NULL)
		segment_note(SEG_NOTE, why);
	device = obtain(key_widen(key, KIND_DEVICE), peek(&registry.counts[KIND_DEVICE]));
	family = obtain(key_widen(key, KIND_FAMILY), 0);
	if (device == NULL || family == NULL || obtain(key_widen(key, KIND_NAME), 0) == NULL ||
	    index >= ID_INDEXES)
		return 0;
	family->value += key.sizes[SEG_OP_INPUTS] > 0;
	sum = key.phase;
	if (strcmp(key.texts[SEG_OP_DEVICE], "cpu") != 0 ||
	    strcmp(key.texts[SEG_OP_NAME], OPTOP_GAPS) == 0)
		sum = SEG_PHASES;
	variant = insert(key, device->value << 20 | sum << 17 | index);
	return variant != NULL ? variant->value : 0;
}

optop_id
optop_define_sized(const struct optop_desc *given, size_t size)
{
	struct optop_desc desc = { 0 };
	struct key key = { .kind = KIND_VARIANT };
	const struct entry *variant;
	const char *why;
	struct guard guard;
	optop_id id = 0;

	if (!probe_on() || given == NULL)
		return 0;
	memcpy(&desc, given, size < sizeof(desc) ? size : sizeof(desc));
	if (desc.name == NULL || !filter_match(config.filter, desc.name, desc.node, desc.category))
		return 0;
	key_set(&key, SEG_OP_NAME, desc.name);
	key_set(&key, SEG_OP_DEVICE, desc.device != NULL && *desc.device ? desc.device : "cpu");
	key_set(&key, SEG_OP_NODE, desc.node);
	key_set(&key, SEG_OP_CATEGORY, desc.category);
	key_set(&key, SEG_OP_INPUTS, desc.inputs);
	key.phase = (unsigned)desc.phase < SEG_PHASES ? desc.phase : OPTOP_FORWARD;

	if ((variant = find(key)) != NULL || (variant = find(apply_limits(key, &why))) != NULL)
		return peek(&variant->value);
	if (!peek(&probe.broken) && probe_enter(&guard)) {
		if (segment_open() && (id = add_variant(key)) == 0)
			segment_note(SEG_NOTE, "out of memory: some ops are not recorded");
		probe_leave(&guard);
	}
	return id;
}

optop_id
optop_op(const char *name)
{
	return optop_define(&(struct optop_desc){ .name = name });
}

bool
registry_knows(optop_id id)
{
	return registry.variants[ID_INDEX(id)] != NULL &&
	    registry.variants[ID_INDEX(id)]->value == id;
}

optop_id
registry_fold(optop_id id, enum urgency urgency)
{
	return add_variant(key_fold(registry.variants[ID_INDEX(id)]->key, urgency == URGENCY_LAST));
}

uint32_t
registry_publish(optop_id id, enum urgency urgency)
{
	struct entry *e = registry.variants[ID_INDEX(id)];
	struct seg_op *op;

	if (e->generation == config.generation)
		return e->offset;
	if ((op = segment_add(SEG_OP, sizeof(*op) + key_size(&e->key), urgency)) == NULL)
		return 0;
	op->phase = e->key.phase;
	op->fold = e->key.fold;
	memcpy(op->texts, e->texts, key_size(&e->key));
	e->generation = config.generation;
	return e->offset = segment_publish(op);
}
