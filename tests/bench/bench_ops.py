"""optop bench's medians, beside torch.utils.benchmark's"""

import csv
import io
import json
import statistics

from harness import PYTHON, optop, run
from measure import show

CASES = {
    "mm": [[256, 256], [256, 256]],
    "add": [[1024, 1024], [1024, 1024]],
    "erf": [[512, 512]],
    "conv2d": [[4, 32, 32, 32], [32, 32, 3, 3]],
}
PEER = """
import json, sys, torch
from torch.utils.benchmark import Timer
names = {"f": getattr(torch, sys.argv[1]), "a": [torch.rand(s) for s in json.loads(sys.argv[2])]}
print(1e9 * Timer("f(*a)", globals=names, num_threads=1).blocked_autorange(min_run_time=0.3).median)
"""


def ours(op, shapes):
    inputs = json.dumps({f"args{i}": shape for i, shape in enumerate(shapes)})
    options = "--python", PYTHON, "--profiler", "python", "--threads", 1, "--runs", 500, "-f", "csv"
    text = optop("bench", f"torch.{op}", "--inputs", inputs, *options).stdout
    return float(next(csv.DictReader(io.StringIO(text)))["p50_ns"])


def main():
    for op, shapes in CASES.items():
        pairs = [
            (ours(op, shapes), float(run(PYTHON, "-c", PEER, op, json.dumps(shapes)).stdout))
            for _ in range(7)
        ]
        ratio = statistics.median(mine / theirs for mine, theirs in pairs)
        show(
            f"{op}: our median / theirs",
            ratio,
            f"{min(pairs)[0] / 1000:.0f} us",
            at_most=1.1,
            at_least=0.9,
        )
