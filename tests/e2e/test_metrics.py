"""--format prometheus."""

import os
from pathlib import Path

from harness import MS, OPTOP, PUPPET, one_run, optop, script, tell, until


def samples(text):
    pairs = (line.rpartition(" ") for line in text.splitlines() if not line.startswith("#"))
    return {name: float(value) for name, _, value in pairs}


def calls(op):
    return f'optop_op_calls_total{{op="{op}",device="cpu",phase="forward"}}'


def test_counters_histograms_and_escapes():
    lines = [*one_run("x", 2**20 - 1, mm=1500), *one_run("x", 2**20, mm=500), 'record 1 a"\\b']
    found = samples(optop("report", "-f", "prometheus", "--", PUPPET, input=script(*lines)).stdout)
    assert (found[calls("mm")], found[calls('a\\"\\\\b')]) == (2, 1)
    assert found[calls("mm").replace("calls", "self_seconds")] == 2e-6
    buckets = [
        found[f'optop_run_duration_seconds_bucket{{run="x",le="{le}"}}']
        for le in ("0.000524287", "0.001048575", "0.002097151", "+Inf")
    ]
    assert (
        buckets == [0, 1, 2, 2] and found['optop_run_duration_seconds_sum{run="x"}'] == 0.002097151
    )


def test_series_are_bounded_and_never_fall_as_processes_come_and_go(spawn):
    seen = {}

    def has(name, value):
        now = samples(Path("optop.prom").read_text()) if os.path.exists("optop.prom") else {}
        assert all(
            now[key] >= old
            for key, old in seen.items()
            if key.startswith("optop_op") or "run" in key
        )
        seen.update(now)
        return now.get(name) == value

    spawn(
        OPTOP,
        "report",
        "--every",
        0.05,
        "-o",
        "optop.prom",
        "--top",
        2,
        "--filter",
        "mine",
        env=os.environ,
    )
    until(lambda: has("optop_processes", 0) or seen)
    first = spawn(PUPPET)
    tell(first, *one_run("x", MS, mine1=3, mine2=2, mine3=1))
    until(lambda: has(calls("(other)"), 1))
    first.kill()
    second = spawn(PUPPET)
    tell(
        second,
        *one_run("x", MS, mine1=1, mine3=MS),
        *(line for i in range(60) for line in one_run(f"l{i}", 5)),
    )
    until(lambda: has(calls("mine1"), 2) and has(calls("(other)"), 2))
    assert sum("calls_total" in name for name in seen) == 3
    until(lambda: has('optop_run_duration_seconds_count{run="(other)"}', 29))
