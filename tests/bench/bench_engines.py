"""how much slower real engines run, beside torch.profiler"""

import os
import random
import statistics
import subprocess
import time
from pathlib import Path

from harness import CACHE, OPTOP, PYTHON, ROOT, Tmux, profile, run
from measure import show

WORKLOADS = Path(__file__).with_name("workloads.py")
MODELS = ROOT / "tests/engines/jobs/models.py"
PROCESSES, FORKS = 7, 3  # Each has its own memory, which is worth a percent or two.
TURN_SECONDS, TURNS = 0.02, 40
BARE = "bare", "bare again"
# Otherwise each process has its own luck with hash collisions, and with giving memory back.
STEADY = {
    "PYTHONHASHSEED": "0",
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
}


class Worker:
    def __init__(self, python, *launcher, args=()):
        self.process = subprocess.Popen(
            list(map(str, [*launcher, python, WORKLOADS, *args])),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            env={**os.environ, **STEADY},
        )
        os.sched_setaffinity(self.process.pid, {max(os.sched_getaffinity(0))})

    def ask(self, *words):
        """The runs' CPU time, and the most memory that it has had, in KiB."""
        print(*words, file=self.process.stdin, flush=True)
        return [float(word) for word in self.process.stdout.readline().split()]


def start(python, mode):
    if not mode.startswith("optop"):
        return Worker(python, args=[mode])
    return Worker(python, OPTOP, "exec", *mode.split()[1:], "--")


def slowdowns(python, names, modes):
    """By workload and mode.  Short turns share out the machine's changes of speed."""
    ratios = {(name, mode): [] for name in names for mode in modes}
    for _ in range(PROCESSES):
        workers = {mode: start(python, mode) for mode in ["bare", *modes]}
        for name in names * FORKS:
            for worker in workers.values():
                worker.ask("fork")
            warm = [worker.ask(name, 20)[0] / 20 for worker in workers.values() for _ in range(2)]
            count = max(1, round(TURN_SECONDS / min(warm)))
            seconds = dict.fromkeys(workers, 0)
            for _ in range(TURNS):
                for mode in random.sample(list(workers), len(workers)):
                    seconds[mode] += workers[mode].ask(name, count)[0]
            for mode in modes:
                bare = [seconds[other] for other in BARE if other != mode]
                ratios[name, mode].append(seconds[mode] / statistics.mean(bare))
        for worker in workers.values():
            worker.process.communicate()
    return ratios


def stated_cost(python, name):
    """What the dashboard says that recording adds, as a share of the bare time."""
    worker, terminal = start(python, "optop"), Tmux()
    seconds = min(worker.ask(name, 20)[0] for _ in range(2)) / 20
    worker.ask(name, round(3 / seconds))
    terminal.start("-p", worker.process.pid, "--window", "all")
    figure, unit = terminal.see(r"optop's cost [~<]([\d.]+)([%x])").groups()
    terminal.close()
    worker.process.communicate()
    return float(figure) / 100 if unit == "%" else float(figure) - 1


def compare(python, names, peer):
    """With shapes and modules, optop is to cost no more than torch.profiler does without them."""
    peers = ["profiler", "profiler with shapes"] * peer
    modes = ["optop", "optop --sample auto", "optop --standby", "bare again", *peers]
    ratios = slowdowns(python, names, modes)
    for name in names:
        median = {mode: statistics.median(ratios[name, mode]) for mode in modes}
        targets = {"optop": median.get("profiler"), modes[1]: 1.02, modes[2]: 1.01}
        for mode in modes:
            low, _, high = statistics.quantiles(ratios[name, mode])
            detail, most = f"quartiles {low:.3f} to {high:.3f}", targets.get(mode)
            show(f"{name}: {mode} / bare", median[mode], detail, at_most=most and round(most, 3))
        stated, true = stated_cost(python, name), median["optop"] - 1
        detail = f"{stated:.1%} / {true:.1%}"
        show(f"{name}: the stated cost / the true", stated / true, detail, at_least=0.5, at_most=2)


def time_to_table():
    """From the end of a million events until their table is printed."""
    ours, theirs = start(PYTHON, "optop"), start(PYTHON, "profiler")
    ours.ask("tiny-ops", 10)
    runs = round(1e6 / (sum(profile("-p", ours.process.pid).calls.values()) / 10))
    before = ours.ask("tiny-ops", 1)[1], theirs.ask("tiny-ops", 1, "table")[1]
    grown = ours.ask("tiny-ops", runs)[1] - before[0]
    began = time.perf_counter()
    viewer = run("/usr/bin/time", "-f%M", OPTOP, "report", "-p", ours.process.pid)
    our_seconds, our_kib = time.perf_counter() - began, grown + int(viewer.stderr)
    running, most = theirs.ask("tiny-ops", runs, "table")
    their_seconds, their_kib = time.perf_counter() - began - our_seconds - running, most - before[1]
    show(
        "torch.profiler's time to a table / ours",
        their_seconds / our_seconds,
        f"{their_seconds:.1f} s / {our_seconds:.3f} s",
    )
    show(
        "torch.profiler's memory for it / ours",
        their_kib / our_kib,
        f"{their_kib / 1024:.0f} MiB / {our_kib / 1024:.1f} MiB",
    )
    ours.process.communicate(), theirs.process.communicate()


def time_to_start():
    seconds = [[], []]
    for _ in range(200):
        for times, launcher in zip(seconds, (["env"], [OPTOP, "exec", "--"])):
            times.append(
                float(
                    run(
                        *launcher,
                        "bash",
                        "-c",
                        "TIMEFORMAT=%R; time for i in {1..10}; do /bin/true; done",
                    ).stderr
                )
                / 10
            )
    bare, ours = map(statistics.mean, seconds)
    show("added to the start of any process, ms", 1000 * (ours - bare), f"to {1000 * bare:.2f} ms")


def main():
    run(PYTHON, MODELS, "long_chain", "ort.onnx")
    run(PYTHON, MODELS, "tiny_nodes", "ort-tiny.onnx")
    run(PYTHON, MODELS, "wide_llama", "model.gguf")
    compare(PYTHON, ["tiny-modules", "tiny-ops", "training", "small-cnn", "cnn"], peer=True)
    compare(PYTHON, ["ort-tiny", "ort"], peer=False)
    compare(CACHE / "llama-python/bin/python", ["llama"], peer=False)
    time_to_table()
    time_to_start()
