/* `optop --stream`: the far end of --ssh.  collectors/remote/stream.h has the protocol. */
#include <bsd/stdlib.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "collectors/live/launch/launch.h"
#include "collectors/live/proc.h"
#include "collectors/remote/stream.h"
#include "tui/report/report.h"
#include "tui/common/watch.h"
#include "tui/common/signals.h"

#define PERIOD_NS SECOND_NS

struct server {
	struct options options;
	struct watch watch;
	struct profile mirror;
	struct stream stream;
	VEC(char *) words;
	bool patient, returning;
	uint64_t birth; /* Of the command, which on returning is the one pid; or 0. */
};

static int
read_frame(struct wire *d)
{
	VEC(unsigned char) bytes = { 0 };
	ssize_t size = 0;

	/* By the byte, since signals follow it. */
	while (size == 0 && TEMP_FAILURE_RETRY(read(STDIN_FILENO, PUSH(bytes), 1)) == 1)
		size = frame_open(bytes.at, bytes.n, d);
	free(bytes.at);
	return size > 0 ? 0 : -1;
}

static int
read_request(struct server *s, struct error *err)
{
	struct wire d = { .reading = true };

	if (read_frame(&d) == -1)
		return error_set(err, STREAM_FLAG " is for optop --ssh to run, and got no request");
	s->stream.shift_ns = wire_number(&d, 0) - monotonic_ns();
	s->patient = wire_number(&d, 0) != 0;
	s->returning = wire_number(&d, 0) != 0;
	s->birth = wire_number(&d, 0);
	*PUSH(s->words) = xformat("optop");
	while (d.at < d.bytes.n && !d.bad) {
		size_t size = wire_count(&d, 0);
		char *word = xformat("%.*s", (int)size, d.bytes.at + d.at);

		d.at += size;
		if (s->words.n == 1 && text_starts(word, STREAM_CHOICE)) {
			s->stream.version = (unsigned)strtonum(
			    word + strlen(STREAM_CHOICE), 1, STREAM_VERSION, NULL);
			free(word);
		} else {
			*PUSH(s->words) = word;
		}
	}
	*PUSH(s->words) = NULL;
	free(d.bytes.at);
	if (s->stream.version == 0)
		return error_set(err, STREAM_FLAG " was asked for a version that it did not offer");
	return 0;
}

/* The other end cannot open the log, and a command that failed has usually said why last. */
static void
pass_on_last_line(struct watch *s)
{
	FILE *file =
	    s->status.exit_status > 0 && s->status.log != NULL ? fopen(s->status.log, "re") : NULL;
	char line[512] = "", next[sizeof(line)];

	if (file == NULL)
		return;
	fseek(file, -4096, SEEK_END);
	while (fgets(next, sizeof(next), file) != NULL)
		if (*next != '\n')
			snprintf(line, sizeof(line), "%.*s", (int)strcspn(next, "\n"), next);
	fclose(file);
	if (*line != '\0')
		profile_note(&s->profile, "its last line was: %s", line);
}

static int
send_message(struct server *s, const char *error)
{
	struct wire d;

	stream_write(&s->stream, &d, &s->watch.profile,
	    (struct bulletin){ s->watch.status, error, s->birth });
	return frame_send(STDOUT_FILENO, &d);
}

/* Returns whether the other end is still there. */
static bool
take_input(struct server *s, int woke)
{
	struct watch *watch = &s->watch;
	unsigned char signal;
	int number;

	while ((number = signals_take().number) != 0)
		if (number == SIGTERM || number == SIGHUP || number == SIGINT)
			return false;
	if (!(woke & (WOKE_INPUT | WOKE_HANGUP)))
		return true;
	if (read(STDIN_FILENO, &signal, 1) != 1)
		return false;
	/* After a lost connection, the command is one that we have attached to. */
	EACH(pid, s->options.target.pids)
		launch_signal(*pid, signal);
	watch->collector->stop(watch->self, signal);
	return true;
}

static int
run(struct server *s, struct error *err)
{
	const struct status *status = &s->watch.status;

	for (uint64_t due_ns = 0;;) {
		int woke;

		if (monotonic_ns() >= due_ns || status->ended) {
			due_ns = monotonic_ns() + PERIOD_NS;
			if (watch_sample(&s->watch, false, false, err) == -1)
				return -1;
			pass_on_last_line(&s->watch);
			if (send_message(s, NULL) == -1 || status->ended ||
			    status->exit_status != -1)
				return 0;
		}
		if ((woke = watch_wait(&s->watch, STDIN_FILENO, due_ns, err)) == -1)
			return -1;
		if (!take_input(s, woke))
			return 0;
		if (woke & WOKE_SIGNAL)
			due_ns = 0;
	}
}

static int
start(struct server *s, struct error *err)
{
	struct target *target = &s->options.target;

	if (options_parse(&s->options, s->words.at, err) == -1)
		return -1;
	target->launch.output = OUTPUT_TO_LOG;
	target->manner.patient = s->patient;
	target->manner.keep_ended = true;
	target->manner.returning = s->returning;
	if (s->birth != 0 && target->pids.n == 1 && proc_birth(target->pids.at[0]) != s->birth)
		target->pids.at[0] = REMOTE_CHILD; /* It has gone, and its id may be another's. */
	if (watch_open(&s->watch, target, err) == -1)
		return -1;
	if (s->watch.status.child != 0)
		s->birth = proc_birth(s->watch.status.child);
	return 0;
}

int
cmd_stream(struct error *err)
{
	struct server s = { .stream = { &s.mirror, .version = 1 }, .watch.status.exit_status = -1 };
	int result;

	printf(STREAM_OFFER "%d\n" STREAM_GREETING, STREAM_VERSION);
	fflush(stdout);
	if ((result = read_request(&s, err)) == 0 && (start(&s, err) == -1 || run(&s, err) == -1)) {
		s.watch.status.exit_status = err->status;
		send_message(&s, err->text);
	}
	watch_close(&s.watch);
	options_free(&s.options);
	profile_free(&s.mirror);
	EACH(word, s.words)
		free(*word);
	free(s.words.at);
	free(s.stream.links.at);
	return result;
}
