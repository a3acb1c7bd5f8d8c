#include <sys/prctl.h>
#include <sys/wait.h>

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "collectors/live/proc.h"
#include "tests/unit/engine.h"
#include "tests/unit/unit.h"

void
engine_start(struct engine *e, void (*play)(void *), void *arg)
{
	struct found found = { 0 };
	struct error err;
	int ends[2];
	char byte;

	*e = (struct engine){ 0 };
	assert_int_equal(pipe(ends), 0);
	if ((e->pid = fork()) == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		signal(SIGSEGV, SIG_DFL);
		setenv("OPTOP", "1", 1);
		play(arg);
		while (write(ends[1], "", 1) == 1)
			pause();
	}
	close(ends[1]);
	assert_int_equal(read(ends[0], &byte, 1), 1);
	close(ends[0]);
	proc_find_segments(e->pid, &found);
	assert_int_equal(found.segments.n, 1);
	EACH(segment, found.segments)
		assert_int_equal(reader_open(&e->reader, open(segment->path, O_RDONLY), e->pid,
				     &e->profile, &err),
		    0);
	free(found.segments.at);
}

void
engine_kill(struct engine *e)
{
	kill(e->pid, SIGKILL);
	waitpid(e->pid, NULL, 0);
	assert_false(e->reader.source->live = reader_alive(&e->reader));
}

void
engine_free(struct engine *e)
{
	reader_close(&e->reader);
	profile_free(&e->profile);
}
