#include <sys/file.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>

#include <bsd/unistd.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "collectors/live/launch/spool.h"

#define CAP_MAX (64 << 20)
#define CAP_MIN (16 << 10)
#define CHUNK 65536
#define BUSY_MS 10
#define IDLE_MS 100

/* Of a fixed length, so that the next one can take its place. */
#define CUT_FORMAT "\n[optop: %15jd bytes of output are left out here]\n"
#define CUT_SIZE \
	((off_t)sizeof("\n[optop: 123456789012345 bytes of output are left out here]\n") - 1)

/* The log is its head, then once it has been cut a line that says so, then its tail. */
struct spool_state {
	off_t taken;	 /* From the memory. */
	off_t size, cap; /* Of the log. */
	off_t head;	 /* 0 until it has been cut. */
	off_t left_out;
	bool holed; /* What was taken has become a hole. */
};

/* Returns how many bytes it could write.  Within one file, it can move them down. */
static off_t
copy(int from, off_t offset, int to, off_t place, off_t size)
{
	char bytes[CHUNK];
	off_t done = 0;

	while (done < size) {
		ssize_t n = pread(from, bytes, (size_t)MIN(size - done, CHUNK), offset + done);

		if (n > 0)
			n = pwrite(to, bytes, (size_t)n, place + done);
		if (n <= 0)
			break;
		done += n;
	}
	return done;
}

/* Cuts the log down to its head and so much of its end.  That takes no new room on the disk. */
static void
cut_log(const struct spool *spool, off_t tail)
{
	struct spool_state *s = spool->state;
	off_t head = MIN(s->size, s->cap / 8), kept = s->size - (s->head != 0 ? CUT_SIZE : 0);
	char line[CUT_SIZE + 1];

	if (s->head != 0)
		head = MIN(head, s->head);
	tail = MAX(MIN(tail, s->size - MAX(head, s->head) - CUT_SIZE), 0);
	tail = copy(spool->log, s->size - tail, spool->log, head + CUT_SIZE, tail);
	s->left_out += kept - head - tail;
	snprintf(line, sizeof(line), CUT_FORMAT, (intmax_t)s->left_out);
	if (pwrite(spool->log, line, CUT_SIZE, head) == CUT_SIZE &&
	    ftruncate(spool->log, head + CUT_SIZE + tail) == 0) {
		s->head = head;
		s->size = head + CUT_SIZE + tail;
	}
}

/* Moves output up to `end` into the log.  A disk that takes no more sets the cap, for this once. */
static void
move_output(const struct spool *spool, off_t end)
{
	struct spool_state *s = spool->state;
	off_t cap = s->cap;

	while (s->taken < end) {
		off_t wanted = MIN(end - s->taken, s->cap - s->size);
		off_t done = copy(spool->memory, s->taken, spool->log, s->size, wanted);

		s->taken += done;
		s->size += done;
		if (s->taken == end)
			break;
		s->cap = s->size;
		if (s->cap < CAP_MIN) {
			s->left_out += end - s->taken;
			s->taken = end;
		} else if (end - s->taken > s->cap / 2) {
			s->left_out += end - s->taken - s->cap / 2;
			s->taken = end - s->cap / 2;
			cut_log(spool, 0);
		} else {
			cut_log(spool, s->cap / 2 - (end - s->taken));
		}
	}
	s->cap = cap;
}

/* Gives the memory back.  Under ulimit -f, the command's offset must not grow for ever either. */
static void
free_taken(const struct spool *spool)
{
	struct spool_state *s = spool->state;
	struct rlimit limit;

	s->holed =
	    fallocate(spool->memory, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, s->taken) == 0;
	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && (rlim_t)s->taken > limit.rlim_cur / 2 &&
	    ftruncate(spool->memory, 0) == 0)
		s->taken = 0;
}

/* Returns whether there was anything.  The lock is a process's, so a death lets go of it. */
static bool
drain(const struct spool *spool)
{
	struct spool_state *s = spool->state;
	struct stat status;
	char first;
	bool any;

	fcntl(spool->memory, F_SETLKW, &(struct flock){ .l_type = F_WRLCK });
	/* A command that opens /dev/stdout anew empties it, and then writes where a hole was. */
	if (s->taken > 0 && s->holed && !(pread(spool->memory, &first, 1, 0) == 1 && first == '\0'))
		s->taken = 0;
	any = fstat(spool->memory, &status) == 0 && status.st_size > s->taken;
	if (any) {
		move_output(spool, status.st_size);
		free_taken(spool);
	}
	fcntl(spool->memory, F_SETLK, &(struct flock){ .l_type = F_UNLCK });
	return any;
}

void
spool_drain(const struct spool *spool)
{
	if (spool->state != NULL)
		drain(spool);
}

/* Forks.  Each of the two gets a descriptor that hangs up when the other dies; or -1. */
static int
make_twin(void)
{
	int ends[2];
	pid_t child;

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == -1)
		return -1;
	child = fork();
	close(ends[child == 0]);
	return ends[child != 0];
}

/* The command's descriptor holds a lock, which goes when the last process closes it. */
static _Noreturn void
keep(const struct spool *spool)
{
	struct pollfd twin = { make_twin(), POLLIN, 0 };

	for (;;) {
		bool ended = flock(spool->memory, LOCK_EX | LOCK_NB) == 0;
		int wait_ms = drain(spool) ? BUSY_MS : IDLE_MS;

		if (ended)
			_exit(0);
		if (poll(&twin, 1, wait_ms) > 0 && flock(spool->memory, LOCK_EX | LOCK_NB) == -1) {
			close(twin.fd);
			poll(NULL, 0, BUSY_MS); /* In case it is fork() that keeps failing. */
			twin.fd = make_twin();
		}
	}
}

/* It is nobody's child, holds nothing else open, and ends only with the command or by SIGKILL. */
static _Noreturn void
become_keeper(struct spool spool)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	signal(SIGCHLD, SIG_IGN);
	setsid();
	prctl(PR_SET_NAME, "log-keeper"); /* `pkill -9 optop` is not meant for it. */
	if (chdir("/") == -1 || fork() != 0)
		_exit(0);
	spool.memory = fcntl(spool.memory, F_DUPFD, 2);
	spool.log = fcntl(spool.log, F_DUPFD, 2);
	spool.memory = dup2(spool.memory, 0);
	spool.log = dup2(spool.log, 1);
	closefrom(2);
	keep(&spool);
}

/* The job may need the disk more than its log does. */
static off_t
choose_cap(int log)
{
	struct statvfs disk;

	if (fstatvfs(log, &disk) == -1 || disk.f_blocks == 0)
		return CAP_MAX;
	return (off_t)MAX(MIN((uint64_t)disk.f_bavail * disk.f_frsize / 4, CAP_MAX), CAP_MIN);
}

int
spool_open(struct spool *spool, int log, const char *path, struct error *err)
{
	void *state = mmap(
	    NULL, sizeof(*spool->state), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	char name[250];
	int output;
	pid_t keeper;

	if (state == MAP_FAILED) {
		close(log);
		return error_set(err, "no memory for the command's output: %s", strerror(errno));
	}
	snprintf(name, sizeof(name), SPOOL_NAME "%s", path);
	*spool = (struct spool){ memfd_create(name, MFD_CLOEXEC), log, state };
	spool->state->cap = choose_cap(log);
	snprintf(name, sizeof(name), "/proc/self/fd/%d", spool->memory);
	output = spool->memory != -1 ? open(name, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
	if (output == -1)
		return error_set(
		    err, "cannot make a file for the command's output: %s", strerror(errno));
	flock(output, LOCK_SH);
	keeper = fork();
	if (keeper == 0)
		become_keeper(*spool);
	if (keeper == -1) {
		error_set(err, "fork: %s", strerror(errno));
		close(output);
		return -1;
	}
	waitpid(keeper, NULL, 0);
	return output;
}

void
spool_close(struct spool *spool)
{
	if (spool->state == NULL)
		return;
	close(spool->memory);
	close(spool->log);
	munmap(spool->state, sizeof(*spool->state));
	*spool = (struct spool){ 0 };
}
