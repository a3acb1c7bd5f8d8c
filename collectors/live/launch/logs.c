/* The log files of commands that run under the dashboard, and the snapshots kept beside them. */
#include <sys/file.h>
#include <sys/stat.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "collectors/live/launch/launch.h"
#include "collectors/paths.h"

#define KEEP_FILES 40
#define KEEP_SECONDS (14 * 24 * 3600)

static void
make_folders(char *path)
{
	for (char *slash = strchr(path + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
}

static int
is_ours(const struct dirent *entry)
{
	const char *dot = strrchr(entry->d_name, '.');

	return strspn(entry->d_name, "0123456789-") >= strlen("20260101-120000-") &&
	    (text_is(dot, ".log") || text_is(dot, ".json"));
}

/* The spool of a job that still runs holds a lock on its log, and such a log stays. */
static void
prune_file(const char *path, bool surplus)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;

	if (fd == -1)
		return;
	if (fstat(fd, &status) == 0) {
		bool old = status.st_mtime < time(NULL) - KEEP_SECONDS;

		if ((surplus || old) && flock(fd, LOCK_EX | LOCK_NB) == 0)
			unlink(path);
	}
	close(fd);
}

/* Names start with the time, so the oldest files come first. */
static void
prune(const char *folder)
{
	struct dirent **entries;
	int n = scandir(folder, &entries, is_ours, alphasort);

	if (n == -1)
		return;
	for (int i = 0; i < n; i++) {
		char *path = xformat("%s%s", folder, entries[i]->d_name);

		prune_file(path, i < n - KEEP_FILES);
		free(path);
		free(entries[i]);
	}
	free(entries);
}

/* Creates a locked log whose path starts with `prefix`. */
static int
create_at(const char *prefix, const char *program, char **path)
{
	time_t now = time(NULL);
	char stamp[32];
	int fd;

	strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", localtime(&now));
	*path = xformat("%s%s-%.40s-XXXXXX.log", prefix, stamp, basename(program));
	fd = mkostemps(*path, (int)strlen(".log"), O_CLOEXEC);
	if (fd == -1) {
		free(*path);
		*path = NULL;
		return -1;
	}
	flock(fd, LOCK_SH);
	return fd;
}

int
log_create(const char *program, char **path, struct error *err)
{
	char *folder = paths_user("XDG_STATE_HOME", ".local/state", "");
	int fd = -1;

	if (folder != NULL) {
		make_folders(folder);
		prune(folder);
		fd = create_at(folder, program, path);
	}
	if (fd == -1)
		fd = create_at("/tmp/optop-", program, path);
	if (fd == -1)
		error_set(err, "cannot create a log file in %s or /tmp: %s",
		    folder != NULL ? folder : "~", strerror(errno));
	free(folder);
	return fd;
}
