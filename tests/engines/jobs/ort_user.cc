// A library with its own ONNX Runtime, which it asks for the API while it is being loaded.
#include <onnxruntime_cxx_api.h>

#include <cstdlib>
#include <vector>

static const OrtApi *early = OrtGetApiBase()->GetApi(ORT_API_VERSION);

// Makes ten runs, and returns its ONNX Runtime's minor version.
extern "C" int
infer()
{
	const char *input = "x", *output = "y";
	const int64_t shape[] = { 1, 256 };
	std::vector<float> data(256);
	Ort::Env env;
	Ort::Session session(env, "model.onnx", Ort::SessionOptions{});
	auto memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
	auto x = Ort::Value::CreateTensor(memory, data.data(), data.size(), shape, 2);

	for (int i = 0; i < 10; i++)
		session.Run(Ort::RunOptions{ nullptr }, &input, &x, 1, &output, 1);
	return early != nullptr ? std::atoi(OrtGetApiBase()->GetVersionString() + 2) : 0;
}
