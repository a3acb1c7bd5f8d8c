"""A table's figures agree with one another."""

import csv
import json
import re
from pathlib import Path

import pytest
from harness import MS, OPTOP, PUPPET, SANITIZED, one_run, optop, script, tell, until

NESTED = [
    "run x",
    "begin linear|fc",
    "begin addmm|fc",
    "spin 20000000",
    "end addmm|fc",
    "end linear|fc",
    "done",
]


def rows(*args, lines=None):
    source = ("--", PUPPET) if lines else ()
    text = optop("report", "-f", "csv", *args, *source, input=script(*lines or ())).stdout
    return {row["name"]: row for row in csv.DictReader(text.splitlines())}


@pytest.mark.parametrize("group", ["node", "phase", "category", "inputs", "thread", "process"])
def test_a_groups_total_counts_each_instant_once(group):
    [row] = rows("-g", group, lines=NESTED).values()
    assert row["total_ns"] == row["self_ns"] and int(row["self_ns"]) >= 20 * MS


def test_one_op_in_a_group_keeps_its_total_unless_it_holds_itself():
    found = rows(
        "-g", "node", lines=["begin a|n", "begin b|m", "spin 20000000", "end b|m", "end a|n"]
    )
    assert int(found["n"]["total_ns"]) == int(found["n"]["self_ns"]) + int(found["m"]["total_ns"])
    found = rows("-g", "node", lines=[*["begin a|n"] * 2, "spin 20000000", *["end a|n"] * 2])
    assert found["n"]["total_ns"] == found["n"]["self_ns"]


@pytest.mark.parametrize("options", [[], ["--label", "step"]])
def test_every_column_leaves_out_the_run_that_has_not_ended(options):
    step = one_run("step", 1400 * MS, fwd=700 * MS, bwd=700 * MS)
    found = rows(*options, lines=[*step, *step, *step[:2]])
    for row in found["fwd"], found["bwd"]:
        figures = [
            float(row[key]) for key in ("self_percent", "self_ns", "self_per_run_ns", "calls")
        ]
        assert figures == [50, 1400 * MS, 700 * MS, 2]
    text = optop("report", "--", PUPPET, input=script(*step, *step, *step[:2])).stdout
    assert "20% of op time is left out, as its runs have not ended" in text


def test_sampled_rows_are_set_against_the_recorded_runs():
    lines = ["run x", f"record {2 * MS} op", f"burdened {MS}"] * 100
    text = optop("report", "--sample", 10, "--", PUPPET, input=script(*lines)).stdout
    assert re.search(r"RUN +x +2\.000ms mean of 10 recorded", text)
    [row] = rows("--sample", 10, "-g", "process", lines=lines).values()
    assert float(row["run_ns"]) == float(row["self_per_run_ns"]) == 2 * MS


def test_repeated_reports_of_one_label_do_not_grow(spawn):
    def resident_kib(reports):
        for _ in range(reports):
            until(lambda: viewer.stdout.readline().startswith("name,"))
        return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{viewer.pid}/status").read_text())[1])

    puppet = spawn(PUPPET)
    tell(
        puppet,
        *(line for i in range(60) for ns in (1, 10**9) for line in one_run(f"l{i}", ns, op=1)),
    )
    options = "-f", "csv", "--every", 0.01, "--label", "l1"
    env = {"ASAN_OPTIONS": "quarantine_size_mb=0"} if SANITIZED else {"LANG": "C"}
    viewer = spawn(OPTOP, "report", "-p", puppet.pid, *options, env=env)
    before = resident_kib(20)
    assert resident_kib(50) - before < 3000  # Each report's labels take 200 KiB.


def test_a_benchmark_of_both_profilers_has_unknown_runs():
    inputs = {"lhs": [2, 2]}
    records = [
        {"avg_time_forward_add": 0.1, "inputs": inputs},
        {"avg_time_add": 0.2, "inputs": inputs},
    ]
    Path("a.json").write_text(json.dumps([{"add": records}]))
    assert rows("a.json", "--table", "bench")["add"].get("runs", "") == ""


def test_a_benchmarks_baseline_is_that_of_the_same_device():
    lines = ["record 900 mm||(2)|cpu", "record 30 mm||(2)|cuda"]
    optop("report", "-o", "a.json", "--", PUPPET, input=script(*lines))
    text = optop("report", "a.json", "--baseline", "a.json", "--table", "bench", "-f", "csv").stdout
    found = {row["device"]: float(row["baseline_ns"]) for row in csv.DictReader(text.splitlines())}
    assert found == pytest.approx({"cpu": 900, "cuda": 30}, rel=0.04)


@pytest.mark.parametrize(
    "args, words",
    [
        (["report", "--threshold", "5"], "--threshold does not apply to report"),
        (["report", "--theme", "nord"], "--theme does not apply to report"),
        (["report", "--remote-path", "x"], "--remote-path is ignored without --ssh"),
        (["exec", "-o", "a.json"], "--output does not apply to exec"),
    ],
)
def test_an_option_that_does_not_apply_is_a_warning(args, words):
    done = optop(*args, "--", "sh", "-c", "touch ran; exit 7", status=7)
    assert (
        done.stderr.startswith("optop: warning: ") and words in done.stderr and Path("ran").exists()
    )


def test_options_that_apply_have_no_warning():
    args = "-n", 3, "-g", "node", "--warmup", 1, "--engines", "none", "--ascii", "--duration", 9
    assert optop("report", *args, "--", "true").stderr == ""
