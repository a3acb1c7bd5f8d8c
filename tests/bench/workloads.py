"""Obeys lines of "WORKLOAD RUNS", and prints how long those runs took.

After a line of "fork", a new child does, with the engine already imported.
With the argument "profiler" or "profiler with shapes", they run under torch.profiler.
"""

import contextlib
import functools
import importlib.util
import os
import resource
import sys
import time

CNNS = {"small-cnn": (6, 16), "cnn": (8, 32)}  # Layers and channels.


def torch_model(name):
    import torch
    from torch import nn

    torch.set_num_threads(1)
    torch.manual_seed(0)

    class Arithmetic(nn.Linear):
        def forward(self, x):
            for _ in range(300):
                x = torch.relu(torch.addmm(self.bias, x, self.weight) * x + x)
            return x

    if name == "tiny-ops":
        return Arithmetic(8, 8), torch.zeros(2, 8)
    if name == "tiny-modules":
        layers = [layer for _ in range(50) for layer in (nn.Linear(8, 8), nn.ReLU())]
        return nn.Sequential(*layers), torch.ones(2, 8)
    if name in CNNS:
        depth, width = CNNS[name]
        layers = [
            layer
            for _ in range(depth)
            for layer in (nn.Conv2d(width, width, 3), nn.BatchNorm2d(width), nn.ReLU())
        ]
        return nn.Sequential(*layers), torch.ones(4, width, 32, 32)
    layer = nn.TransformerEncoderLayer(64, 4, 128, batch_first=True)
    return nn.TransformerEncoder(layer, 2), torch.ones(8, 16, 64)


@functools.lru_cache(None)
def workload(name):
    """A function that makes one run."""
    if name.startswith("ort"):
        import numpy as np
        import onnxruntime as ort

        options = ort.SessionOptions()
        options.intra_op_num_threads = 1
        if name == "ort-tiny":
            options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        session = ort.InferenceSession(f"{name}.onnx", options)
        x = np.ones((1 if name == "ort-tiny" else 32, 256), np.float32)
        return lambda: session.run(None, {"x": x})
    if name == "llama":
        from llama_cpp import Llama

        llama = Llama("model.gguf", n_threads=1, n_threads_batch=1, verbose=False)
        return lambda: (llama.reset(), llama.eval([10]))

    import torch

    model, x = torch_model(name)
    if name != "training":
        return torch.no_grad()(functools.partial(model.eval(), x))
    optimizer = torch.optim.Adam(model.parameters())
    return lambda: (model(x).sum().backward(), optimizer.step(), optimizer.zero_grad())


def profiler():
    mode = " ".join(sys.argv[1:])
    if not mode.startswith("profiler"):
        return contextlib.nullcontext()
    import torch

    return torch.profiler.profile(
        activities=[torch.profiler.ProfilerActivity.CPU], record_shapes="shapes" in mode
    )


def fork_anew(is_child):
    """Returns in a new child.  The parent waits, and the last child makes way."""
    if is_child:
        os._exit(1)
    importlib.import_module("torch._dynamo" if importlib.util.find_spec("torch") else "llama_cpp")
    while pid := os.fork():
        if os.waitpid(pid, 0)[1] != 1 << 8:
            os._exit(0)


if __name__ == "__main__":
    is_child = False
    for line in sys.stdin:
        if line == "fork\n":
            fork_anew(is_child)
            is_child = True
            print(flush=True)
            continue
        name, count, *table = line.split()
        run = workload(name)
        with profiler() as events:
            start = time.thread_time()
            for _ in range(int(count)):
                run()
            seconds = time.thread_time() - start
        if table and events:
            events.key_averages().table()
        print(seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, flush=True)
