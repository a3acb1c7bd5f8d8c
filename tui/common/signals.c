#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "core/base/base.h"
#include "tui/common/signals.h"

static int ends[2] = { -1, -1 };

static void
forward(int number, siginfo_t *info, void *context)
{
	struct caught caught = { number, info->si_code == SI_KERNEL };
	int error = errno;

	(void)context;
	if (write(ends[1], &caught, sizeof(caught)) == -1)
		errno = error;
}

/* nohup's ignoring is respected. */
int
signals_catch(void)
{
	static const int numbers[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGCHLD, SIGWINCH, SIGPIPE,
		SIGXFSZ };
	struct sigaction action = { .sa_sigaction = forward, .sa_flags = SA_SIGINFO | SA_RESTART },
			 old;

	if (ends[0] != -1 || pipe2(ends, O_CLOEXEC | O_NONBLOCK) == -1)
		return ends[0];
	for (size_t i = 0; i < COUNT(numbers); i++)
		if (numbers[i] != SIGHUP || sigaction(SIGHUP, NULL, &old) == -1 ||
		    old.sa_handler != SIG_IGN)
			sigaction(numbers[i], &action, NULL);
	return ends[0];
}

struct caught
signals_take(void)
{
	struct caught caught;

	return read(ends[0], &caught, sizeof(caught)) == sizeof(caught) ? caught :
									  (struct caught){ 0 };
}
