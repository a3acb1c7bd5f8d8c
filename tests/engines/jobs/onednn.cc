// Makes a matrix product and a ReLU with oneDNN, and runs each seven times.
#include <dnnl.hpp>

#include <cstdio>
#include <vector>

int
main()
{
	using namespace dnnl;
	engine cpu(engine::kind::cpu, 0);
	stream queue(cpu);
	auto matrix = [](memory::dim rows, memory::dim columns) {
		return memory::desc(
		    { rows, columns }, memory::data_type::f32, memory::format_tag::ab);
	};
	std::vector<float> a(64 * 128, 0.25F), b(128 * 32, 0.3F), c(64 * 32);
	memory x(matrix(64, 128), cpu, a.data()), w(matrix(128, 32), cpu, b.data()),
	    y(matrix(64, 32), cpu, c.data());
	matmul product({ cpu, x.get_desc(), w.get_desc(), y.get_desc() });
	eltwise_forward relu({ cpu, prop_kind::forward_inference, algorithm::eltwise_relu,
	    y.get_desc(), y.get_desc(), 0.F });

	for (int i = 0; i < 7; i++) {
		product.execute(
		    queue, { { DNNL_ARG_SRC, x }, { DNNL_ARG_WEIGHTS, w }, { DNNL_ARG_DST, y } });
		relu.execute(queue, { { DNNL_ARG_SRC, y }, { DNNL_ARG_DST, y } });
	}
	queue.wait();
	std::printf("result: %a\n", c[5]);
}
