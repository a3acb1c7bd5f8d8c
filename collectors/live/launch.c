/* A started command: its environment, its output, and its end. */
#include <sys/prctl.h>
#include <sys/wait.h>

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "collectors/home.h"
#include "collectors/live/launch.h"
#include "collectors/live/proc.h"
#include "core/segment.h"

/* How each adapter gets in.  What the user has set keeps working. */
static const struct hook {
	const char *variable;
	const char *value; /* A path that starts with lib/ is in our installation. */
	enum { HOOK_FIRST, HOOK_LAST, HOOK_IF_UNSET } place;
} hooks[] = {
	{ "PYTHONPATH", "lib/optop/python", HOOK_FIRST },
	{ "LD_PRELOAD", "lib/optop/liboptop-ggml.so", HOOK_LAST },
	{ "LD_PRELOAD", "lib/optop/liboptop-ort.so", HOOK_LAST },
	{ "LD_PRELOAD", "lib/optop/liboptop-ranges.so", HOOK_LAST },
	{ "NVTX_INJECTION64_PATH", "lib/optop/liboptop-ranges.so", HOOK_IF_UNSET },
	{ "INTEL_LIBITTNOTIFY64", "lib/optop/liboptop-itt.so", HOOK_IF_UNSET },
	/* Otherwise each of oneDNN's workers repeats each task. */
	{ "ONEDNN_ITT_TASK_LEVEL", "1", HOOK_IF_UNSET },
	/* Otherwise a program that was built with AddressSanitizer stops at any preload. */
	{ "ASAN_OPTIONS", "verify_asan_link_order=0", HOOK_FIRST },
};

static void
set_hook(const struct hook *hook)
{
	const char *old = getenv(hook->variable);
	char *value = text_starts(hook->value, "lib/") ? home_installed(hook->value) :
							 xformat("%s", hook->value);
	char *list;

	if (text_is(hook->variable, "LD_PRELOAD") && !launch_can_preload()) {
		/* The loader would complain in every process. */
	} else if (old == NULL || *old == '\0') {
		setenv(hook->variable, value, 1);
	} else if (hook->place != HOOK_IF_UNSET && strstr(old, value) == NULL) {
		list = hook->place == HOOK_FIRST ? xformat("%s:%s", value, old) :
						   xformat("%s:%s", old, value);
		setenv(hook->variable, list, 1);
		free(list);
	}
	free(value);
}

bool
launch_can_preload(void)
{
	char *home = home_installed("");
	bool plain = strpbrk(home, " :") == NULL;

	free(home);
	return plain;
}

int
launch_exec(const struct target *target, struct error *err)
{
	const char *program = target->command[0];

	setenv(
	    "OPTOP", target->standby || text_is(getenv("OPTOP"), "standby") ? "standby" : "1", 1);
	if (target->warmup != NULL)
		setenv("OPTOP_WARMUP", target->warmup, 1);
	if (target->sample != NULL)
		setenv("OPTOP_SAMPLE", target->sample, 1);
	for (size_t i = 0; i < COUNT(hooks); i++)
		set_hook(&hooks[i]);
	execvp(program, target->command);
	err->status = errno == ENOENT ? 127 : 126;
	return error_set(err, "%s: %s", program,
	    errno == ENOENT && strchr(program, '/') == NULL ? "command not found" :
							      strerror(errno));
}

static void
detach(const struct target *target, int log)
{
	int null = open("/dev/null", O_RDONLY | O_CLOEXEC);

	setsid();
	dup2(null, STDIN_FILENO);
	dup2(log, STDOUT_FILENO);
	dup2(log, STDERR_FILENO);
	setenv("PYTHONUNBUFFERED", "1", 1);
	if (target->output == OUTPUT_TO_SCRATCH)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* In the child.  The pipe closes at exec; if that fails, the error goes through it. */
static _Noreturn void
become_command(const struct target *target, const struct inbox *inbox, int log, int pipe)
{
	struct error err;

	if (log != -1)
		detach(target, log);
	else if (target->output == OUTPUT_TO_STDERR)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	setenv(SEG_LAUNCHER, inbox->folder, 1);
	launch_exec(target, &err);
	_exit(write(pipe, &err, sizeof(err)) == -1 ? 126 : err.status);
}

static pid_t
spawn(const struct target *target, const struct inbox *inbox, int log, struct error *err)
{
	int ends[2];
	pid_t child;

	if (pipe2(ends, O_CLOEXEC) == -1)
		return error_set(err, "pipe: %s", strerror(errno));
	if ((child = fork()) == 0)
		become_command(target, inbox, log, ends[1]);
	if (child == -1)
		error_set(err, "fork: %s", strerror(errno));
	close(ends[1]);
	if (child != -1 && TEMP_FAILURE_RETRY(read(ends[0], err, sizeof(*err))) > 0) {
		waitpid(child, NULL, 0);
		child = -1;
	}
	close(ends[0]);
	return child;
}

int
launch_start(const struct target *target, const struct inbox *inbox, struct status *status,
    struct error *err)
{
	char *path = NULL;
	int log = -1;
	pid_t child;

	if (target->output >= OUTPUT_TO_LOG &&
	    (log = log_create(target->command[0], &path, err)) == -1)
		return -1;
	child = spawn(target, inbox, log, err);
	if (log != -1)
		close(log);
	if (child == -1) {
		if (path != NULL)
			unlink(path);
		free(path);
		return -1;
	}
	status->child = child;
	status->log = path;
	return 0;
}

void
launch_signal(pid_t child, int signal)
{
	struct processes list;

	proc_list(&list);
	EACH(process, list.all)
		if (proc_descends(&list, process->pid, child) || getsid(process->pid) == child) {
			kill(process->pid, signal);
			kill(process->pid, SIGCONT);
		}
	free(list.all.at);
}
