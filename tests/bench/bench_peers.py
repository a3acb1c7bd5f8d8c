"""a span beside Tracy's zone and LTTng's events, by the CPU time of all threads"""

import statistics
import time
from pathlib import Path

from harness import ALONE, CACHE, run
from measure import SPANS, cpu_seconds, engine, feed, show

PEERS = Path(__file__).with_name("peers")
CONDA = CACHE / "conda"
TURNS, COUNT = 30, 512_000

# Its daemons get their own /run, and end with the program.  A snapshot session writes nothing out.
LTTNG = """
mount -t tmpfs none /run && mount -t tmpfs none /dev/shm && export LTTNG_HOME=$PWD || exit
lttng-sessiond --daemonize --no-kernel --group=root
{ lttng create --snapshot && lttng enable-event -u 'bench:*' && lttng start; } >lttng.log || exit
./lttng
lttng snapshot record >>lttng.log
"""


def descendants(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [
        pid,
        *(p for path in lists for child in path.read_text().split() for p in descendants(child)),
    ]


def ns_a_span(process):
    before = sum(map(cpu_seconds, descendants(process.pid)))
    feed(process, COUNT)
    time.sleep(0.05)
    return (sum(map(cpu_seconds, descendants(process.pid))) - before) * 1e9 / COUNT


def main():
    build = "c++", "-O2", "-pthread", PEERS / "zones.cc"
    tracy = (
        f"-I{CONDA}/include/tracy",
        f"-L{CONDA}/lib",
        "-lTracyClient",
        f"-Wl,-rpath,{CONDA}/lib,--allow-shlib-undefined",
    )
    run(*build, "-o", "tracy", "-DTRACY_ENABLE", *tracy)
    run(*build, "-o", "lttng", f"-I{PEERS}", "-llttng-ust", "-ldl")
    processes = [
        engine(SPANS, "feed", 256),
        engine(*ALONE, "./tracy"),
        engine(*ALONE, "unshare", "--pid", "--mount", "--fork", "sh", "-c", LTTNG),
    ]
    for process in processes:
        feed(process, COUNT)
    ours, *peers = zip(*([ns_a_span(process) for process in processes] for _ in range(TURNS)))
    for process in processes:
        process.communicate()
    assert any(path.stat().st_size > 100_000 for path in Path("lttng-traces").rglob("chan*")), (
        "LTTng traced nothing"
    )
    for name, theirs, most in zip(("Tracy's zone", "LTTng's two events"), peers, (0.5, 0.167)):
        ratio = statistics.median(a / b for a, b in zip(ours, theirs))
        show(
            f"span / {name}",
            ratio,
            f"{statistics.median(ours):.0f} ns / {statistics.median(theirs):.0f} ns",
            at_most=most,
        )
