#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "core/base/base.h"
#include "tui/common/signals.h"

enum { READ_END, WRITE_END };

static int pipe_ends[2] = { -1, -1 };

static void
forward(int number, siginfo_t *info, void *context)
{
	struct caught caught = { .number = number, .from_terminal = info->si_code == SI_KERNEL };
	int saved_errno = errno;

	(void)context;
	if (write(pipe_ends[WRITE_END], &caught, sizeof(caught)) == -1)
		errno = saved_errno;
}

static bool
is_ignored(int number)
{
	struct sigaction action;

	return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

int
signals_catch(void)
{
	static const int numbers[] = { SIGINT, SIGQUIT, SIGTERM, SIGCHLD, SIGWINCH, SIGPIPE,
		SIGXFSZ };
	struct sigaction action = { .sa_sigaction = forward, .sa_flags = SA_SIGINFO | SA_RESTART };

	if (pipe_ends[READ_END] != -1)
		return pipe_ends[READ_END];
	if (pipe2(pipe_ends, O_CLOEXEC | O_NONBLOCK) == -1)
		return -1;
	/* Under nohup(1), a hangup stays ignored. */
	if (!is_ignored(SIGHUP))
		sigaction(SIGHUP, &action, NULL);
	for (size_t i = 0; i < COUNT(numbers); i++)
		sigaction(numbers[i], &action, NULL);
	return pipe_ends[READ_END];
}

struct caught
signals_take(void)
{
	struct caught caught;

	if (read(pipe_ends[READ_END], &caught, sizeof(caught)) != sizeof(caught))
		return (struct caught){ .number = 0 };
	return caught;
}
