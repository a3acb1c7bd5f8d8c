/* `optop diff`: pairs up the old and the new files, and prints how they compare. */
#include <sys/stat.h>

#include <stdlib.h>

#include "collectors/files/folder.h"
#include "tui/cli/commands.h"
#include "tui/common/watch.h"
#include "tui/report/atomic_file.h"
#include "tui/report/diff_print.h"
#include "tui/report/report.h"

#define DEFAULT_THRESHOLD 3
#define DEFAULT_TOP 10

/* Two files, or two folders. */
struct paths {
	const char *old, *new;
};

static int
load_both(struct profile *old, struct profile *new, struct paths files, const char *warmup,
    struct error *err)
{
	if (watch_load(old, files.old, warmup, err) == -1)
		return -1;
	if (watch_load(new, files.new, warmup, err) == -1) {
		/* The old file is a profile, so its partner must not be skipped. */
		err->unknown_format = false;
		return -1;
	}
	if (!profile_has_ops(old))
		return error_set(err, "%s: nothing was recorded in it", files.old);
	if (!profile_has_ops(new))
		return error_set(err, "%s: nothing was recorded in it", files.new);
	return 0;
}

static int
compare_files(struct profile_diff *diff, const char *name, struct paths files, const char *warmup,
    struct error *err)
{
	struct profile old = { 0 }, new = { 0 };
	int result = load_both(&old, &new, files, warmup, err);

	if (result == 0)
		profile_diff_add(diff, name, &old, &new);
	EACH(note, old.notes)
		profile_note(&diff->names, "%s", *note);
	EACH(note, new.notes)
		profile_note(&diff->names, "%s", *note);
	profile_free(&old);
	profile_free(&new);
	return result;
}

/* A folder may hold other files besides profiles. */
static int
compare_namesakes(struct profile_diff *diff, const char *name, struct paths folders,
    const char *warmup, struct error *err)
{
	char *old = xformat("%s/%s", folders.old, name);
	char *new = xformat("%s/%s", folders.new, name);
	int result = compare_files(diff, name, (struct paths){ old, new }, warmup, err);

	if (result == -1 && err->unknown_format) {
		profile_note(&diff->names, "%s: skipped: not a known format", name);
		err->unknown_format = false;
		result = 0;
	}
	free(old);
	free(new);
	return result;
}

/* Walks the two sorted lists side by side. */
static int
compare_lists(struct profile_diff *diff, const struct names *old, const struct names *new,
    struct paths folders, const char *warmup, struct error *err)
{
	size_t i = 0, j = 0;

	while (i < old->all.n && j < new->all.n) {
		int order = strverscmp(old->all.at[i], new->all.at[j]);

		if (order < 0) {
			profile_diff_add_unpaired(diff, old->all.at[i++], RULING_GONE);
		} else if (order > 0) {
			profile_diff_add_unpaired(diff, new->all.at[j++], RULING_NEW);
		} else {
			if (compare_namesakes(diff, new->all.at[j], folders, warmup, err) == -1)
				return -1;
			i++;
			j++;
		}
	}
	for (; i < old->all.n; i++)
		profile_diff_add_unpaired(diff, old->all.at[i], RULING_GONE);
	for (; j < new->all.n; j++)
		profile_diff_add_unpaired(diff, new->all.at[j], RULING_NEW);
	return 0;
}

static int
compare_folders(
    struct profile_diff *diff, struct paths folders, const char *warmup, struct error *err)
{
	struct names old = { 0 }, new = { 0 };
	int result = -1;

	if (folder_list(folders.old, &old, err) == 0 && folder_list(folders.new, &new, err) == 0)
		result = compare_lists(diff, &old, &new, folders, warmup, err);
	names_free(&old);
	names_free(&new);
	return result;
}

static bool
is_folder(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static int
compare(struct profile_diff *diff, const struct target *target, struct error *err)
{
	struct paths paths = { target->files.at[0], target->files.at[1] };
	const char *warmup = target->recording.warmup;
	int result;

	if (is_folder(paths.old) && is_folder(paths.new))
		result = compare_folders(diff, paths, warmup, err);
	else
		result = compare_files(diff, basename(paths.new), paths, warmup, err);
	if (result == 0 && !profile_diff_has_pairs(diff))
		return error_set(err, "%s and %s have no file and run label in common to compare",
		    paths.old, paths.new);
	return result;
}

static int
compare_and_print(struct profile_diff *diff, const struct options *o, struct error *err)
{
	struct report report;
	struct atomic_file out;

	if (report_init(&report, o, err) == -1)
		return -1;
	if (!format_is_tabular(report.format))
		return error_set(
		    err, "diff writes table, json, csv or md, not %s", format_names[report.format]);
	if (compare(diff, &o->target, err) == -1 || atomic_file_open(&out, o->output, err) == -1)
		return -1;
	diff_print(out.file, diff, report.format, o);
	return atomic_file_commit(&out, NULL, 0, err);
}

int
cmd_diff(struct options *o, struct error *err)
{
	struct profile_diff diff = {
		.threshold = DEFAULT_THRESHOLD,
		.top = DEFAULT_TOP,
		.group = GROUP_OP,
		.label = o->label,
		.filter = o->filter,
	};
	int status;

	if (o->threshold >= 0)
		diff.threshold = o->threshold;
	if (o->top > 0)
		diff.top = (size_t)o->top;
	if (o->group != UNSET)
		diff.group = (enum group)o->group;
	status = compare_and_print(&diff, o, err);
	if (status == 0 && diff.counts[RULING_SLOWER] > 0)
		status = 1;
	profile_diff_free(&diff);
	return status;
}
