/* The parser of JSON and Python literals, under both of its readers. */
#include "tests/fuzz/fuzz.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fuzz_file(size % 4 != 0 ? &opperf_format : &trtexec_format, data, size);
}
