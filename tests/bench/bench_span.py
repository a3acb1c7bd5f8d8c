"""what a span costs, and that memory does not grow"""

import statistics

from harness import BUILD, OPTOP, run
from measure import Screen, engine, resident_kib, show

SPANS = BUILD / "tests/spans"


def main():
    for what, on, most in (("span", "1", 2), ("span when off", "0", 0.1)):
        clocks, span = map(float, run(SPANS, "ratio", env={"OPTOP": on}).stdout.split())
        show(
            f"{what} / two clock reads",
            span / clocks,
            f"{span:.1f} ns / {clocks:.1f} ns",
            at_most=most,
        )
    starts = [float(run(SPANS, "start", env={"OPTOP": "1"}).stdout) for _ in range(21)]
    show("starting the probe, ms", statistics.median(starts) / 1e6, at_most=5)

    # The viewer's windows into the past are all there after a minute or so.
    feeder, sizes = engine(SPANS, "feed"), []
    with Screen(OPTOP, "-p", feeder.pid) as viewer:
        for total in (10**6, 10**8 - 10**6):
            for _ in range(50):
                print(total // 50, file=feeder.stdin, flush=True)
                feeder.stdout.readline()
                viewer.read_for(0.8)
            sizes.append((resident_kib(feeder.pid), resident_kib(viewer.pid)))
    feeder.communicate()
    for who, early, late in zip(("engine", "viewer"), *sizes):
        show(
            f"{who}'s memory after 10^8 spans / after 10^6",
            late / early,
            f"{late} KiB / {early} KiB",
            at_most=1.1,
        )
