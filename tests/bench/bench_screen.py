"""the dashboard at 120x40, beside htop and top"""

import os
import random
import statistics
import time

from harness import OPTOP, PUPPET, set_loop, tell
from measure import Screen, cpu_seconds, engine, show

DELAY, REFRESHES = 0.5, 24


def changing_rows():
    """40 ops whose time scatters from call to call, and drifts."""
    rng, lines = random.Random(1), []
    for step in range(400):
        times = [
            int(
                3e6
                / (op + 2)
                * rng.lognormvariate(0, 0.2)
                * (1 + 0.3 * ((step // 20 + op) % 7) / 7)
            )
            for op in range(40)
        ]
        lines += [
            "run train",
            *(f"record {t} aten::operator_{op}" for op, t in enumerate(times)),
            f"done {sum(times) + 10**5}",
            "sleep 50000000",
        ]
    set_loop(*lines)
    return engine(PUPPET, "loop")


def refreshes(commands):
    """Bytes and CPU seconds a refresh, with all of them running at once."""
    screens = [Screen(*command) for command, _ in commands]

    def watch(seconds):
        counts, end = [0] * len(screens), time.monotonic() + seconds
        while time.monotonic() < end:
            counts = [count + screen.read_for(0.02) for count, screen in zip(counts, screens)]
        return counts

    watch(6)
    before = [cpu_seconds(screen.pid) for screen in screens]
    counts = watch(DELAY * REFRESHES)
    used = [cpu_seconds(screen.pid) - start for screen, start in zip(screens, before)]
    for screen in screens:
        screen.__exit__()
    return [(count / REFRESHES, cpu / REFRESHES) for count, cpu in zip(counts, used)]


def first_frame(command, text):
    with Screen(*command) as screen:
        return screen.read_until(text) - screen.started


def key_latency():
    puppet = engine(PUPPET)
    for _ in range(2):
        tell(
            puppet,
            "run",
            *(
                f"record {1000 + i} op{i % 500}|model.layer{i // 500}.part{i % 7}|({i % 3},64)"
                for i in range(50000)
            ),
            "done",
        )
    with Screen(OPTOP, "-p", puppet.pid, "--window", "all") as screen:
        screen.read_for(7)
        keys, times = b"j\r2351ttttttt>Iwwwww", []
        for key in keys * 5:
            screen.read_for(0.13)
            start = time.perf_counter()
            os.write(screen.fd, bytes([key]))
            times.append(screen.read_until(b"\033") - start)
    puppet.communicate()
    return [times[i :: len(keys)] for i in range(len(keys))]


def main():
    puppet = changing_rows()
    time.sleep(1)
    commands = [
        ([OPTOP, "-p", puppet.pid], b"operator_9"),
        (["htop", "-d", int(DELAY * 10)], b"Command"),
        (["top", "-d", DELAY], b"COMMAND"),
    ]
    ours, htop, top = refreshes(commands)
    firsts = [
        statistics.median(each)
        for each in zip(*([first_frame(*c) for c in commands] for _ in range(9)))
    ]
    puppet.kill()
    show("bytes a refresh", ours[0], f"htop {htop[0]:.0f}, top {top[0]:.0f}", at_most=2000)
    show(
        "CPU a refresh / htop's",
        ours[1] / htop[1],
        f"{ours[1] * 1e3:.2f} ms; htop {htop[1] * 1e3:.2f}, top {top[1] * 1e3:.2f}",
        at_most=1,
    )
    show(
        "first frame / htop's",
        firsts[0] / firsts[1],
        f"{firsts[0] * 1e3:.1f} ms; htop {firsts[1] * 1e3:.1f}, top {firsts[2] * 1e3:.1f}",
        at_most=0.5,
    )
    times = key_latency()
    slowest, worst = max(map(statistics.median, times)), max(map(max, times))
    show(
        "slowest key with 50,000 variants, ms",
        slowest * 1e3,
        f"median of 5; worst single press {worst * 1e3:.0f}",
        at_most=50,
    )
