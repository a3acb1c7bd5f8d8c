"""optop bench's medians, beside torch.utils.benchmark's"""

import statistics

from harness import BUILD, PYTHON, run
from measure import show

CASES = {
    "mm": [[256, 256], [256, 256]],
    "add": [[1024, 1024], [1024, 1024]],
    "erf": [[512, 512]],
    "conv2d": [[4, 32, 32, 32], [32, 32, 3, 3]],
}
# In one process and in short turns, since neighbours can halve an op's speed for seconds.
PAIRS = """
import optop, torch
from torch.utils.benchmark import Timer
op, shapes = torch.{op}, {shapes}
inputs = [dict((f"args{{i}}", shape) for i, shape in enumerate(shapes))]
for _ in range(41):
    [record] = optop.bench(op, inputs, profiler="python", threads=1)[0]["{op}"]
    timer = Timer("op(*a)", globals=dict(op=op, a=[torch.rand(s) for s in shapes]), num_threads=1)
    print(record["p50_time_{op}"], 1000 * timer.blocked_autorange(min_run_time=0.05).median)
"""


def main():
    for op, shapes in CASES.items():
        code = PAIRS.format(op=op, shapes=shapes)
        text = run(PYTHON, "-c", code, env={"PYTHONPATH": f"{BUILD}/lib/optop/python"}).stdout
        pairs = [tuple(map(float, line.split())) for line in text.splitlines()]
        show(
            f"{op}: our median / theirs",
            statistics.median(ours / theirs for ours, theirs in pairs),
            f"{1000 * statistics.median(ours for ours, _ in pairs):.0f} us",
            at_most=1.1,
            at_least=0.9,
        )
