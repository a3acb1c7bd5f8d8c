#include <sys/param.h>

#include <poll.h>
#include <signal.h>

#include "collectors/bench/bench.h"
#include "core/analysis/bench_cases.h"
#include "core/profile/window.h"
#include "tui/common/watch.h"
#include "tui/common/signals.h"

#define GRACE_NS (5 * SECOND_NS)

int
session_open(struct session *s, const struct target *target, struct error *err)
{
	s->collector = target->bench != NULL ? &bench_collector :
	    target->hosts != NULL	     ? &remote_collector :
	    target->files.n > 0		     ? &files_collector :
					       &live_collector;
	s->status = (struct status){ .progress = -1, .exit_status = -1 };
	/* Signals are caught afterwards, so that a command inherits them as we did. */
	if (target->command != NULL || target->bench != NULL || target->hosts != NULL)
		signal(SIGCHLD, SIG_DFL);
	s->self = s->collector->open(target, &s->profile, &s->status, err);
	signals_catch();
	return s->self != NULL ? 0 : -1;
}

int
session_wait(struct session *s, int input, uint64_t until_ns, struct error *err)
{
	struct pollfd fds[] = { { input, POLLIN, 0 }, { signals_catch(), POLLIN, 0 },
		{ s->self != NULL ? s->collector->fd(s->self) : -1, POLLIN, 0 } };
	uint64_t wait_ns = MIN(less(until_ns, monotonic_ns()), 60 * SECOND_NS);

	if (poll(fds, COUNT(fds), (int)((wait_ns + 999999) / 1000000)) == -1)
		return WOKE_SIGNAL;
	if (fds[2].revents != 0 && s->collector->pump(s->self, err) == -1)
		return -1;
	return (fds[0].revents & POLLIN ? WOKE_INPUT : 0) |
	    (fds[0].revents & ~POLLIN ? WOKE_HANGUP : 0) | (fds[1].revents != 0 ? WOKE_SIGNAL : 0) |
	    (fds[2].revents != 0 ? WOKE_DATA : 0);
}

int
session_sample(struct session *s, bool spans, bool windows, struct error *err)
{
	if (s->self == NULL)
		return 0;
	if (s->kill_ns != 0 && monotonic_ns() >= s->kill_ns)
		s->collector->stop(s->self, SIGKILL);
	if (s->collector->sample(s->self, spans, err) == -1)
		return -1;
	s->profile.version++;
	if (windows && s->status.live && !s->status.ended)
		window_advance(&s->profile);
	return 0;
}

void
session_stop(struct session *s)
{
	if (s->stopped || s->self == NULL)
		return;
	s->stopped = true;
	s->kill_ns = monotonic_ns() + GRACE_NS;
	s->collector->stop(s->self, SIGTERM);
}

int
session_exit_status(const struct session *s)
{
	return s->stopped || s->self == NULL ? 0 : MAX(s->status.exit_status, 0);
}

int
session_verdict(const struct session *s, struct error *err)
{
	const struct key *failed = NULL;

	if (s->status.failure != NULL && session_exit_status(s) == 0)
		return error_set(err, "%s", s->status.failure);
	if (s->collector != &bench_collector || s->status.to_do == 0)
		return session_exit_status(s);
	EACH(source, s->profile.sources)
		EACH(v, (*source)->variants) {
			if (!text_is(v->key.device, UNTIMED_DEVICE))
				return session_exit_status(s);
			failed = failed != NULL ? failed : &v->key;
		}
	return failed != NULL ?
	    error_set(err, "nothing was timed: %s: %s", failed->name, failed->node) :
	    session_exit_status(s);
}

void
session_close(struct session *s)
{
	if (s->self != NULL)
		s->collector->close(s->self);
	profile_free(&s->profile);
	*s = (struct session){ 0 };
}

int
session_load(struct profile *p, const char *path, const char *warmup, struct error *err)
{
	struct target target = { .files = { &path, 1, 1 }, .warmup = warmup };
	struct status status = { 0 };
	void *self = files_collector.open(&target, p, &status, err);
	int result = self != NULL ? 0 : -1;

	while (result == 0 && files_collector.fd(self) != -1) {
		poll(&(struct pollfd){ files_collector.fd(self), POLLIN, 0 }, 1, -1);
		result = files_collector.pump(self, err);
	}
	if (result == 0)
		result = files_collector.sample(self, false, err);
	if (self != NULL)
		files_collector.close(self);
	return result;
}
