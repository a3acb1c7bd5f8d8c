/* What the fuzzers share. */
#ifndef FUZZ_H
#define FUZZ_H

#include <stdlib.h>

#include "collectors/files/reader.h"
#include "tui/report/report.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Whatever was read must also be fit to show, in a format and a window that the input picks. */
static inline void
fuzz_show(struct profile *p, size_t choice)
{
	static FILE *null;
	struct report r = {
		.profile = p,
		.format = choice % (FORMAT_PROMETHEUS + 1),
		.table = choice / 8 % (TABLE_BENCH + 1),
		.query.window = choice / 32 % (WINDOW_SLOWEST + 1),
		.query.group = choice % GROUPS,
	};
	struct error err;

	if (null == NULL)
		null = fopen("/dev/null", "w");
	if (null == NULL)
		abort();
	report_write(&r, null, &err);
}

/* Reads the input as one format, in two pieces.  With a format of NULL, it is recognised. */
static inline int
fuzz_file(const struct file_format *format, const uint8_t *data, size_t size)
{
	struct profile p = { 0 };
	struct error err;
	struct file f;
	uint64_t warmup = size % 7 == 0 ? 1 : 0;
	size_t first = size / 3;

	file_init(&f, "input", &p, warmup, &err);
	f.format = format;
	if (file_feed(&f, data, first) == 0 && file_feed(&f, data + first, size - first) == 0 &&
	    file_finish(&f, true) == 0)
		fuzz_show(&p, size);
	file_free(&f);
	profile_free(&p);
	return 0;
}

#endif
