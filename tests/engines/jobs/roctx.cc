// A mock of MIGraphX, which opens ROCTX by name and looks its functions up.
#include <dlfcn.h>

#include <cstdint>
#include <cstdio>
#include <thread>

int
main()
{
	void *library = dlopen("libroctx64.so", RTLD_LAZY);

	if (library == nullptr)
		return 1;
	auto push = reinterpret_cast<int (*)(const char *)>(dlsym(library, "roctxRangePushA"));
	auto pop = reinterpret_cast<int (*)()>(dlsym(library, "roctxRangePop"));
	auto start =
	    reinterpret_cast<uint64_t (*)(const char *)>(dlsym(library, "roctxRangeStartA"));
	auto stop = reinterpret_cast<void (*)(uint64_t)>(dlsym(library, "roctxRangeStop"));
	uint64_t whole = start("0");
	int outer = push("Marker start: gpu::convolution"), inner = push("Marker start: gpu::add");

	reinterpret_cast<void (*)(const char *)>(dlsym(library, "roctxMarkA"))("rocTX start");
	pop();
	pop();
	std::thread(stop, whole).join();
	std::printf("result: %d %d\n", outer, inner);
}
