/*
 * Guesses where runs begin and end.  optop-engines(7) gives the rules as users see them.
 *
 * A training run lasts from the end of one optimizer step to the end of the next, and is held
 * until the model is called, which tells its label.  Any other run begins with a batch or a model
 * call, and lasts to its last op before the next one.  That is only known later, so it is ended
 * afterwards, as of that op.
 */
#include <pthread.h>

#include "collectors/engines/torch/torch.h"

#define MODELS_MAX 64
#define PAUSE_NS 2000000   /* With no op for this long, or a tenth of the run, it has ended. */
#define HOLD_NS 1000000000 /* With no model or batch for this long, no run was beginning. */
#define FRUITLESS_CALLS 8  /* Of one model with no backward pass: this is not training. */

enum flag { MODEL_GRADIENTS = 1, MODEL_TRAINING = 2 };

/* What a thread needs of torch's callbacks. */
enum need {
	NEED_UNKNOWN,
	NEED_NOTHING, /* Its training run is skipped, and Python will tell of the step's end. */
	NEED_RANGES,  /* To see a batch or a step begin. */
	NEED_OPS,
	NEEDS
};

struct thread {
	enum { RUN_NONE, RUN_HELD, RUN_INFERRING, RUN_TRAINING } state;
	bool unnamed;		/* A training run that is held until its optimizer is known. */
	bool gradients;		/* Its first model was called with them on. */
	bool fetching, fetched; /* A batch, in this run. */
	bool watched;		/* For the thread's end. */
	enum need need;
	uint64_t start_ns, last_ns;
	uint64_t wait_ns;	      /* Since when a held run has been waiting for its model. */
	uintptr_t models[MODELS_MAX]; /* The outermost modules called in this run. */
	unsigned nmodels, repeats;
	unsigned usual; /* How many the last whole run had. */
	char size[96], optimizer[64];
};

/* glibc's; these run before a thread's keys are destroyed, and in exit(). */
int __cxa_thread_atexit_impl(void (*function)(void *), void *arg, void *library); /* NOLINT */
extern void *__dso_handle;							  /* NOLINT */

static _Thread_local struct thread self;
static _Atomic unsigned optimizers;
static _Atomic bool has_learnt;	    /* There has been a backward pass or a step. */
static _Atomic bool learns_in_eval; /* One followed a model that was not in training mode. */
static _Atomic bool fruitless, has_stepped;
static bool sometimes, standby;

/* Under sampling and standby, only what some thread needs is hooked. */
static void
set_need(struct thread *t, enum need need)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	static _Atomic int threads[NEEDS];
	static _Atomic enum hooks hooked = HOOKS_OPS;
	enum hooks hooks = HOOKS_RANGES;

	if (!sometimes)
		return;
	if (need != t->need) {
		threads[need]++;
		threads[t->need]--;
		t->need = need;
	}
	if (threads[NEED_OPS] > 0)
		hooks = HOOKS_OPS;
	else if ((threads[NEED_NOTHING] > 0 && threads[NEED_RANGES] == 0) ||
	    (standby && !optop_watched()))
		hooks = HOOKS_NONE;
	/* Never waits, since a forked child may find the mutex taken; the next run tries again. */
	if (hooks != hooked && pthread_mutex_trylock(&mutex) == 0) {
		abi_hook(hooks);
		hooked = hooks;
		pthread_mutex_unlock(&mutex);
	}
}

/* A training run that did not reach its step is not a whole one. */
static void
end_run(struct thread *t)
{
	if (t->state == RUN_INFERRING)
		optop_guess_end(t->last_ns);
	else if (t->state != RUN_NONE)
		optop_guess_release();
	t->state = RUN_NONE;
	t->unnamed = t->fetched = false;
	t->nmodels = t->repeats = 0;
}

static void
thread_ends(void *t)
{
	end_run(t);
	set_need(t, NEED_UNKNOWN);
}

bool
runs_await_step(void)
{
	return self.state == RUN_TRAINING;
}

bool
runs_asleep(void)
{
	bool asleep = standby && !optop_watched();

	if (asleep && self.state != RUN_NONE)
		end_run(&self);
	if (standby)
		set_need(&self, asleep ? NEED_UNKNOWN : self.need);
	return asleep;
}

EXPORT void
optop_torch_follow_run(void)
{
	struct thread *t = &self;

	if (!t->watched)
		t->watched = __cxa_thread_atexit_impl(thread_ends, t, &__dso_handle) == 0;
	if (optop_recording())
		set_need(t, NEED_OPS);
	else
		set_need(t, runs_await_step() && has_stepped ? NEED_NOTHING : NEED_RANGES);
}

static void
start(struct thread *t, const char *label)
{
	if (label != NULL)
		optop_guess_begin(label, true);
	else
		optop_guess_hold(false);
	if (t->state == RUN_NONE)
		t->start_ns = t->last_ns = t->wait_ns = optop_now();
	t->state = RUN_HELD;
	optop_torch_follow_run();
}

static void
name_run(struct thread *t, const char *kind, const char *optimizer)
{
	char label[sizeof("train") + sizeof(t->optimizer) + sizeof(t->size)];

	/* After a model's ops, printf is cold, and would double the time of a run's start. */
	stpcpy(stpcpy(stpcpy(label, kind), optimizer), t->size);
	start(t, label);
}

/* Part of the way through a model that is called piece by piece, a pause is only a hiccup. */
void
runs_op_begins(void)
{
	struct thread *t = &self;
	uint64_t now, pause_ns = (t->last_ns - t->start_ns) / 10;

	if (t->state != RUN_HELD && t->state != RUN_INFERRING)
		return;
	now = optop_now();
	if (t->state == RUN_HELD ? now - t->wait_ns > HOLD_NS :
				   t->nmodels >= t->usual &&
		    now - t->last_ns > (pause_ns > PAUSE_NS ? pause_ns : PAUSE_NS))
		end_run(t);
}

void
runs_op_ends(void)
{
	struct thread *t = &self;

	if (t->state != RUN_NONE)
		t->last_ns = optop_now();
	if (t->fetching)
		t->wait_ns = t->last_ns;
	t->fetching = false;
}

void
runs_data_begins(void)
{
	struct thread *t = &self;

	runs_op_begins();
	if (t->state == RUN_TRAINING)
		return;
	if (t->state == RUN_INFERRING)
		t->usual = t->nmodels;
	if (t->state == RUN_INFERRING || (t->fetched && optop_now() - t->start_ns > HOLD_NS))
		end_run(t);
	start(t, NULL);
	t->fetched = t->fetching = true;
}

void
runs_backward_begins(void)
{
	has_learnt = true;
	fruitless = false;
}

/* Returns whether the model has been called before in this run. */
static bool
meet_model(struct thread *t, uintptr_t model)
{
	for (unsigned i = 0; i < t->nmodels; i++)
		if (t->models[i] == model)
			return true;
	if (t->nmodels < MODELS_MAX)
		t->models[t->nmodels++] = model;
	return false;
}

void
runs_model_begins(uintptr_t model, const char *size, int flags)
{
	struct thread *t = &self;
	bool learns = flags & MODEL_GRADIENTS && (flags & MODEL_TRAINING || learns_in_eval), again,
	     steps;

	runs_op_begins();
	again = meet_model(t, model);
	if (t->state == RUN_TRAINING && again && !has_learnt && ++t->repeats >= FRUITLESS_CALLS)
		fruitless = true;
	steps = learns && optimizers > 0 && !fruitless;
	if (t->state == RUN_TRAINING ? steps || !again :
				       t->state == RUN_INFERRING && !steps && !again)
		return;
	if (t->state == RUN_INFERRING && again)
		t->usual = t->nmodels;
	if (t->state != RUN_HELD) {
		end_run(t);
		meet_model(t, model);
	}
	memccpy(t->size, size, 0, sizeof(t->size) - 1);
	if ((t->unnamed = steps && optimizers > 1))
		start(t, NULL);
	else
		name_run(t,
		    steps || (learns && has_learnt) ? "train" :
			optimizers > 0		    ? "eval" :
						      "infer",
		    "");
	t->state = steps ? RUN_TRAINING : RUN_INFERRING;
	t->gradients = flags & MODEL_GRADIENTS;
	if (steps)
		optop_torch_follow_run();
}

/* Runs whose ops are not seen can only end here, so then all do, to stay comparable. */
void
runs_model_ends(void)
{
	struct thread *t = &self;

	runs_op_ends();
	if (sometimes && t->state == RUN_INFERRING && t->usual > 0 && t->nmodels >= t->usual &&
	    !t->gradients) {
		end_run(t);
		set_need(t, NEED_RANGES);
	}
}

static void
end_step(struct thread *t)
{
	runs_backward_begins();
	if (t->state == RUN_INFERRING && t->gradients)
		learns_in_eval = true;
	if (t->state == RUN_HELD)
		t->size[0] = '\0';
	if (t->state == RUN_HELD || t->unnamed)
		name_run(t, "train", optimizers > 1 ? t->optimizer : "");
	t->last_ns = optop_now();
	t->state = RUN_INFERRING;
	end_run(t);
	start(t, NULL);
}

void
runs_step_ends(void)
{
	has_stepped = true;
	end_step(&self);
}

/* A compiled step cannot be seen, so there the clearing of gradients stands for it. */
void
runs_zero_grad_ends(void)
{
	runs_op_ends();
	if (has_learnt && !has_stepped && self.state == RUN_TRAINING)
		end_step(&self);
}

/* How many optimizers there are and, unless it is NULL, which is about to step on this thread. */
EXPORT void
optop_torch_optimizer(unsigned count, const char *name)
{
	optimizers = count;
	if (name != NULL)
		memccpy(self.optimizer, name, 0, sizeof(self.optimizer) - 1);
}

static void
forget(void)
{
	self = (struct thread){ .watched = self.watched, .need = self.need };
}

void
runs_prepare(void)
{
	sometimes = optop_mode() != OPTOP_ALWAYS;
	pthread_atfork(NULL, NULL, forget);
	if ((standby = optop_mode() == OPTOP_STANDBY))
		set_need(&self, NEED_UNKNOWN);
}
