// Every kind of NVTX range.
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <cstdio>
#include <thread>

int
main()
{
	nvtxDomainHandle_t domain = nvtxDomainCreateA("TensorRT");
	nvtxEventAttributes_t layer = { NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE };

	layer.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
	layer.message.registered = nvtxDomainRegisterStringA(domain, "layer");
	for (int i = 0; i < 3; i++) {
		nvtxRangePushA("outer");
		nvtxRangePushW(L"inner");
		usleep(20000);
		nvtxRangePop();
		nvtxDomainRangePushEx(domain, &layer); // Domains need not nest in one another.
		nvtxRangePop();
		nvtxDomainRangePop(domain);
		nvtxMarkA("mark");
	}
	nvtxRangeId_t request = nvtxRangeStartA("request");
	std::thread([request] {
		usleep(20000);
		nvtxRangeEnd(request);
	}).join();
	nvtxDomainRangeEnd(domain, nvtxDomainRangeStartEx(domain, &layer));
	nvtxRangePop(); // One too many.
	std::puts("result: done");
}
