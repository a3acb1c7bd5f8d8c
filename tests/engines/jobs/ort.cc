// Runs model.onnx 30 times through ONNX Runtime's C++ interface, and once more with a binding.
#include <onnxruntime_cxx_api.h>

#include <cstdio>
#include <vector>

int
main()
{
	const char *input = "x", *output = "y";
	const int64_t shape[] = { 64, 256 };
	std::vector<float> data(64 * 256, 0.5F);
	Ort::Env env;
	Ort::SessionOptions options;
	Ort::Session session(env, "model.onnx", options);
	auto memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
	auto x = Ort::Value::CreateTensor(memory, data.data(), data.size(), shape, 2);
	Ort::IoBinding binding(session);
	double sum = 0;

	for (int i = 0; i < 30; i++)
		sum += session.Run(Ort::RunOptions{ nullptr }, &input, &x, 1, &output, 1)[0]
			   .GetTensorData<float>()[i];
	binding.BindInput(input, x);
	binding.BindOutput(output, memory);
	session.Run(Ort::RunOptions{}, binding);
	std::printf("result: %a\n", sum + binding.GetOutputValues()[0].GetTensorData<float>()[0]);
}
