#include <sys/stat.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "collectors/live/proc.h"
#include "collectors/live/launch/spool.h"
#include "core/base/hash.h"
#include "core/segment/layout.h"
#include "core/base/text.h"

/* The next entry whose name is a number, or -1. */
static int
next_number(DIR *dir)
{
	const struct dirent *entry;

	while (dir != NULL && (entry = readdir(dir)) != NULL)
		if (entry->d_name[0] >= '0' && entry->d_name[0] <= '9')
			return (int)strtol(entry->d_name, NULL, 10);
	return -1;
}

static FILE *
open_file(pid_t pid, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", (int)pid, name);
	return fopen(path, "re");
}

/* The folder of a thread that still runs: the process's own empties when its main thread exits. */
static pid_t
living_thread(pid_t pid)
{
	char path[64], target[1];
	DIR *tasks;
	pid_t thread = pid;

	snprintf(path, sizeof(path), "/proc/%d/exe", (int)pid);
	if (readlink(path, target, 1) != -1)
		return pid;
	snprintf(path, sizeof(path), "/proc/%d/task", (int)pid);
	if ((tasks = opendir(path)) == NULL)
		return pid;
	while ((thread = next_number(tasks)) == pid)
		continue;
	closedir(tasks);
	return thread != -1 ? thread : pid;
}

static int
process_order(const void *a, const void *b)
{
	return ORDER(((const struct process *)a)->pid, ((const struct process *)b)->pid);
}

void
proc_list(struct processes *list)
{
	DIR *dir = opendir("/proc");
	pid_t pid;

	*list = (struct processes){ 0 };
	while ((pid = next_number(dir)) != -1) {
		FILE *file = open_file(pid, "stat");
		char line[256] = "";
		const char *rest;

		if (file == NULL)
			continue;
		/* "PID (NAME) STATE PARENT", where NAME may hold anything. */
		if (fread(line, 1, sizeof(line) - 1, file) > 0 &&
		    (rest = strrchr(line, ')')) != NULL && strlen(rest) > 4 &&
		    (rest[2] != 'Z' || living_thread(pid) != pid))
			*PUSH(list->all) =
			    (struct process){ pid, (pid_t)strtol(rest + 4, NULL, 10) };
		fclose(file);
	}
	if (dir != NULL)
		closedir(dir);
	SORT(list->all, process_order);
}

bool
proc_descends(const struct processes *list, pid_t pid, pid_t ancestor)
{
	/* Bounded, since pids reused during the listing can make a loop. */
	for (size_t steps = 0; steps < list->all.n; steps++) {
		const struct process *process = bsearch(&(struct process){ .pid = pid },
		    list->all.at, list->all.n, sizeof(*process), process_order);

		if (process == NULL || pid == ancestor)
			return process != NULL;
		pid = process->parent;
	}
	return false;
}

int
proc_find_segments(pid_t pid, struct found *found)
{
	struct segment_path segment = { .pid = pid };
	char folder[48], target[64];
	struct stat status;
	DIR *dir;
	int fd, error = 0;

	snprintf(folder, sizeof(folder), "/proc/%d/task/%d/fd", (int)pid, (int)living_thread(pid));
	if ((dir = opendir(folder)) == NULL)
		return -1;
	while (error == 0 && (fd = next_number(dir)) != -1) {
		ssize_t size;

		snprintf(segment.path, sizeof(segment.path), "%s/%d", folder, fd);
		if ((size = readlink(segment.path, target, sizeof(target) - 1)) == -1) {
			error = errno == EACCES ? errno : 0;
			continue;
		}
		target[size] = '\0';
		if (text_is(target, "/memfd:" SEG_NAME " (deleted)") &&
		    stat(segment.path, &status) == 0) {
			segment.inode = status.st_ino;
			*PUSH(found->segments) = segment;
		}
	}
	closedir(dir);
	errno = error;
	return error != 0 ? -1 : 0;
}

/* Whether match(record, a, b) holds for a record of one of the process's files. */
static bool
has_record(pid_t pid, const char *name, int end,
    bool (*match)(const char *, const char *, const char *), const char *a, const char *b)
{
	FILE *file = open_file(living_thread(pid), name);
	char *record = NULL;
	size_t size = 0;
	bool found = false;

	if (file == NULL)
		return false;
	while (!found && getdelim(&record, &size, end, file) > 0)
		found = match(record, a, b);
	free(record);
	fclose(file);
	return found;
}

static bool
holds_both(const char *line, const char *text, const char *more)
{
	return strstr(line, text) != NULL && strstr(line, more) != NULL;
}

static bool
sets_but_not_to(const char *entry, const char *name, const char *value)
{
	size_t size = strlen(name);

	return text_starts(entry, name) && entry[size] == '=' && entry[size + 1] != '\0' &&
	    !text_is(entry + size + 1, value);
}

bool
proc_maps(pid_t pid, const char *text, const char *more)
{
	return has_record(pid, "maps", '\n', holds_both, text, more);
}

bool
proc_has_variable(pid_t pid, const char *name)
{
	return has_record(pid, "environ", '\0', sets_but_not_to, name, "0");
}

char *
proc_output(pid_t pid)
{
	static const char spool[] = "/memfd:" SPOOL_NAME, deleted[] = " (deleted)";
	char path[64], target[300] = "";
	struct stat status;
	ssize_t size;

	snprintf(path, sizeof(path), "/proc/%d/fd/1", (int)pid);
	size = readlink(path, target, sizeof(target) - 1);
	if (text_starts(target, spool) && (size_t)size > strlen(spool) + strlen(deleted))
		return strndup(
		    target + strlen(spool), (size_t)size - strlen(spool) - strlen(deleted));
	if (stat(path, &status) == -1 || !S_ISREG(status.st_mode))
		return NULL;
	return realpath(path, NULL);
}

uint64_t
proc_birth(pid_t pid)
{
	FILE *files[] = { open_file(pid, "stat"), fopen("/proc/sys/kernel/random/boot_id", "re") };
	char lines[COUNT(files)][1024] = { "", "" };
	const char *field;

	for (size_t i = 0; i < COUNT(files); i++)
		if (files[i] != NULL) {
			lines[i][fread(lines[i], 1, sizeof(lines[i]) - 1, files[i])] = '\0';
			fclose(files[i]);
		}
	/* Its start time is the twentieth field after its name. */
	field = strrchr(lines[0], ')');
	for (int i = 0; i < 20 && field != NULL; i++)
		field = strchr(field + 1, ' ');
	return field != NULL ? hash_bytes(strtoull(field, NULL, 10), lines[1], strlen(lines[1])) :
			       0;
}
