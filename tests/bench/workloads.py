"""Obeys lines of "WORKLOAD RUNS", and prints how long those runs took.

With the argument "profiler", they run under torch.profiler.
"""

import contextlib
import functools
import resource
import sys
import time


def torch_model(name):
    import torch
    from torch import nn

    torch.set_num_threads(1)
    torch.manual_seed(0)
    if name == "tiny":
        layers = [layer for _ in range(50) for layer in (nn.Linear(8, 8), nn.ReLU())]
        return nn.Sequential(*layers), torch.ones(2, 8)
    if name == "cnn":
        layers = [
            layer
            for _ in range(6)
            for layer in (nn.Conv2d(16, 16, 3), nn.BatchNorm2d(16), nn.ReLU())
        ]
        return nn.Sequential(*layers), torch.ones(4, 16, 32, 32)
    layer = nn.TransformerEncoderLayer(64, 4, 128, batch_first=True)
    return nn.TransformerEncoder(layer, 2), torch.ones(8, 16, 64)


@functools.lru_cache(None)
def workload(name):
    """A function that makes one run."""
    if name == "ort":
        import numpy as np
        import onnxruntime as ort

        options = ort.SessionOptions()
        options.intra_op_num_threads = 1
        session, x = ort.InferenceSession("model.onnx", options), np.ones((32, 256), np.float32)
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
    if sys.argv[1:] != ["profiler"]:
        return contextlib.nullcontext()
    import torch

    return torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU])


if __name__ == "__main__":
    for line in sys.stdin:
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
