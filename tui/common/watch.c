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
watch_open(struct watch *s, const struct target *target, struct error *err)
{
	s->collector = target->bench != NULL ? &bench_collector :
	    target->remote.hosts != NULL     ? &remote_collector :
	    target->files.n > 0		     ? &files_collector :
					       &live_collector;
	s->status = (struct status){ .progress = -1, .exit_status = -1 };
	/* Signals are caught afterwards, so that a command inherits them as we did. */
	if (target->launch.command != NULL || target->bench != NULL || target->remote.hosts != NULL)
		signal(SIGCHLD, SIG_DFL);
	s->self = s->collector->open(target, &s->profile, &s->status, err);
	signals_catch();
	return s->self != NULL ? 0 : -1;
}

int
watch_wait(struct watch *s, int input, uint64_t until_ns, struct error *err)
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
watch_sample(struct watch *s, bool spans, bool windows, struct error *err)
{
	if (s->self == NULL)
		return 0;
	if (s->kill_ns != 0 && monotonic_ns() >= s->kill_ns)
		s->collector->stop(s->self, SIGKILL);
	if (s->collector->sample(s->self, spans, err) == -1)
		return -1;
	s->version++;
	if (windows && s->status.live && !s->status.ended)
		window_advance(&s->profile);
	return 0;
}

void
watch_stop(struct watch *s)
{
	if (s->stopped || s->self == NULL)
		return;
	s->stopped = true;
	s->kill_ns = monotonic_ns() + GRACE_NS;
	s->collector->stop(s->self, SIGTERM);
}

int
watch_exit_status(const struct watch *s)
{
	return s->stopped || s->self == NULL ? 0 : MAX(s->status.exit_status, 0);
}

int
watch_verdict(const struct watch *s, struct error *err)
{
	if (s->status.failure != NULL && watch_exit_status(s) == 0)
		return error_set(err, "%s", s->status.failure);
	if (s->status.to_do > 0 && bench_cases_check(&s->profile, err) == -1)
		return -1;
	return watch_exit_status(s);
}

void
watch_close(struct watch *s)
{
	if (s->self != NULL)
		s->collector->close(s->self);
	profile_free(&s->profile);
	*s = (struct watch){ 0 };
}

int
watch_load(struct profile *p, const char *path, const char *warmup, struct error *err)
{
	struct target target = { .files = { &path, 1, 1 }, .recording.warmup = warmup };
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
