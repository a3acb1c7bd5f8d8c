/* The messages of another host, unpacked.  The input is three, the last on a new connection. */
#include "collectors/remote/stream.h"
#include "core/profile/merge.h"
#include "core/profile/window.h"
#include "tests/fuzz/fuzz.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct profile p = { .marks.now_ns = 1 };
	struct stream s = { &p, "host", 1 + size % STREAM_VERSION };
	struct wire wire = {
		.bytes = { (unsigned char *)data, size }, .reading = true, .texts = &p.texts
	};
	struct bulletin bulletin;

	for (int i = 0; i < 3; i++) {
		stream_read(&s, &wire, &bulletin);
		window_restart(&p);
		if (i == 1)
			stream_restart(&s);
		wire.bad = false;
	}
	fuzz_show(&p, size);
	if (p.sources.n > 0)
		merge_into_crowd(&p, p.sources.at[0]);
	free(s.links.at);
	profile_free(&p);
	return 0;
}
