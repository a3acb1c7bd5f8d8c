"""that memory is small, and does not grow"""

from harness import OPTOP
from measure import SPANS, Screen, engine, feed, resident_kib, show


def main():
    crowd = engine(SPANS, "threads", 64)
    crowd.stdout.readline()
    show("64 threads of 256 ops, MiB", resident_kib(crowd.pid) / 1024, at_most=64)
    crowd.communicate()
    # In runs of 64 a million spans fill the history of runs, and in runs of 256 they do not.
    for spans_a_run in 64, 256:
        growth(spans_a_run)


def growth(spans_a_run):
    # The viewer's windows into the past are all there after a minute or so.
    feeder, sizes = engine(SPANS, "feed", spans_a_run), []
    with Screen(OPTOP, "-p", feeder.pid) as viewer:
        for total in (10**6, 10**8 - 10**6):
            for _ in range(50):
                feed(feeder, total // 50)
                viewer.read_for(0.8)
            sizes.append((resident_kib(feeder.pid), resident_kib(viewer.pid)))
    feeder.communicate()
    for who, early, late in zip(("engine", "viewer"), *sizes):
        show(
            f"{who}'s memory, 10^8 spans / 10^6, runs of {spans_a_run}",
            late / early,
            f"{late} KiB / {early} KiB",
            at_most=1.1,
        )
