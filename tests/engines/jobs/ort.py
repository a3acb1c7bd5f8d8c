"""ONNX Runtime and OpenVINO programs that know nothing of optop, on the model in model.onnx."""

import collections
import contextlib
import copy
import ctypes
import hashlib
import json
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np

X = np.linspace(-1, 1, 64 * 256, dtype=np.float32).reshape(64, 256)


def digest(outputs):
    return hashlib.sha256(b"".join(output.tobytes() for output in outputs)).hexdigest()


def load(profiled=False):
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_profiling = profiled
    return ort, ort.InferenceSession("model.onnx", options, providers=["CPUExecutionProvider"])


def plain():
    _, session = load()
    return digest(session.run(None, {"x": X})[0] for _ in range(30))


def profiled():
    _, session = load(profiled=True)
    for _ in range(30):
        session.run(None, {"x": X})
    events = json.load(open(session.end_profiling()))
    return json.dumps(
        collections.Counter(
            e["args"]["op_name"] for e in events if e["name"].endswith("_kernel_time")
        )
    )


def every_way():
    ort, session = load()
    binding, value = session.io_binding(), ort.OrtValue.ortvalue_from_numpy(X[:2])
    binding.bind_cpu_input("x", X)
    binding.bind_output("y")
    session.run_with_iobinding(binding)
    try:
        session.run(None, {"x": X[:, :5]})
    except Exception as error:
        failure = type(error).__name__
    outputs = [
        binding.copy_outputs_to_cpu()[0],
        session.run(["y"], input_feed={"x": X[:2]}, run_options=ort.RunOptions())[0],
        session.run(["y"], {"x": X[:2]}, None)[0],
        session.run_with_ort_values(["y"], {"x": value})[0].numpy(),
        load()[1].run(None, {"x": X[:2]})[0],
    ]
    return failure, digest(outputs)


def threads(options=None):
    _, session = load()
    with ThreadPoolExecutor(4) as pool:
        return digest(pool.map(lambda _: session.run(None, {"x": X}, options)[0], range(200)))


def shared_options():
    return threads(load()[0].RunOptions())


def interrupted():
    """A signal handler raises, at any moment.  Then 30 runs of another size are left in peace."""
    _, session = load()
    signal.signal(signal.SIGALRM, lambda *_: 1 / 0)
    for i in range(200):
        with contextlib.suppress(ZeroDivisionError):
            signal.setitimer(signal.ITIMER_REAL, 1e-5 * (i + 1))
            while True:
                session.run(None, {"x": X[:1]})
    return digest(session.run(None, {"x": X})[0] for _ in range(30))


def ended_and_copied():
    _, session = load()
    for turn in range(30):
        session.run(None, {"x": X})
        if turn == 4:
            options = session.get_session_options()
            seen = options.enable_profiling, options.profile_file_prefix, session.end_profiling()
        if turn == 9:
            session = copy.copy(session)
    return seen


def unoptimized():
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = ort.InferenceSession("model.onnx", options)
    return digest(session.run(None, {"x": X[:1]})[0] for _ in range(100))


def fallback():
    """A provider fails in a run, and the session makes itself anew with another."""
    ort, session = load()

    class Failing:
        def __init__(self, real):
            self.real = real

        def __getattr__(self, name):
            return getattr(self.real, name)

        def run(self, *args):
            self.real.run(*args)
            raise ort.capi._pybind_state.EPFail("the provider failed")

    session._sess = Failing(session._sess)
    return digest(session.run(None, {"x": X})[0] for _ in range(5))


def second_copy():
    """Beside a library that has its own ONNX Runtime."""
    plain()
    return ctypes.CDLL("./user.so").infer()


def openvino():
    import openvino as ov

    config = {"PERF_COUNT": True, "INFERENCE_NUM_THREADS": 1}
    request = ov.Core().compile_model("model.onnx", "CPU", config).create_infer_request()
    outputs = digest(request.infer([X])[0] for _ in range(10))
    return (
        f"{outputs} {sum(node.status == node.Status.EXECUTED for node in request.profiling_info)}"
    )


if __name__ == "__main__":
    print("result:", globals()[sys.argv[1]]())
