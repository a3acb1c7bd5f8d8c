"""optop diff."""

import csv
import io
import json
import random
from pathlib import Path

from harness import MS, PUPPET, SAMPLES, optop, refusal, script


def save(path, runs=60, label="train", noise=0.01, **ops):
    rng, lines = random.Random(path), []
    for _ in range(runs):
        times = {
            name.replace("_", "||"): int(ms * MS * rng.gauss(1, noise)) for name, ms in ops.items()
        }
        lines += (
            [f"run {label}"] * bool(label)
            + [f"record {t} {name}" for name, t in times.items()]
            + [f"done {sum(times.values())}"] * bool(label)
        )
    Path(path).parent.mkdir(exist_ok=True)
    optop("report", "-o", path, "--", PUPPET, input=script(*lines))
    return path


def diff(*args, status=0):
    return json.loads(optop("diff", "-f", "json", *args, status=status).stdout)


def verdicts(result):
    return [(r["file"], r["label"], r["verdict"]) for r in result["results"]]


def test_a_regression_exits_with_1_and_names_its_ops_largest_first():
    old, new = (
        save("old.json", mm_8=10, relu=2, gone=0.5, same=5),
        save("new.json", mm_9=13, relu=3, fresh=0.2, same=5),
    )
    result = diff(old, new, status=1)
    assert verdicts(result) == [("new.json", "train", "regression")]
    assert [
        round(result["results"][0][key]) for key in ("rate_new", "rate_old", "change_percent")
    ] == [47, 57, 21]
    assert [(f["name"], f["inputs"], f["what"]) for f in result["ops"]] == [
        ("mm", None, None),
        ("mm", "9", "new shape"),
        ("mm", "8", "gone shape"),
        ("relu", None, None),
        ("gone", None, "gone"),
        ("fresh", None, "new"),
    ]
    assert verdicts(diff(new, old))[0][2] == "faster"
    assert verdicts(diff(old, new, "--threshold", "30%"))[0][2] == "no change"
    assert optop("diff", old, new, "-f", "md", status=1).stdout.endswith(
        "**Verdict: 1 regression beyond 3% and the measured noise.**\n"
    )
    assert (
        next(csv.DictReader(io.StringIO(optop("diff", old, new, "-f", "csv", status=1).stdout)))[
            "verdict"
        ]
        == "regression"
    )


def test_noise_and_too_few_runs_are_no_regression():
    assert (
        verdicts(
            diff(
                save("a.json", 8, noise=0.3, op=10),
                save("b.json", 8, noise=0.3, op=11),
                "--threshold",
                0,
            )
        )[0][2]
        == "within noise"
    )
    assert (
        "too few runs" in optop("diff", save("a.json", 3, op=10), save("b.json", 3, op=20)).stdout
    )


def test_without_runs_calls_are_compared_however_many_there_were():
    old = save("old.json", label="", op=10)
    assert verdicts(diff(old, save("long.json", 600, label="", op=10)))[0][1:] == (
        "(ops)",
        "no change",
    )
    assert diff(old, save("slow.json", label="", op=11), status=1)["ops"][0]["name"] == "op"
    assert "too few" in verdicts(diff(SAMPLES / "opperf.md", SAMPLES / "opperf.md"))[0][2]


def test_folders_are_paired_by_name():
    for side, ms, only in (("old", 10, "c"), ("new", 12, "d")):
        (
            save(f"{side}/a.json", op=10),
            save(f"{side}/b.json", op=ms),
            save(f"{side}/{only}.json", op=1),
        )
        Path(side, "notes.txt").write_text("hello")
    assert [(file, verdict) for file, _, verdict in verdicts(diff("old", "new", status=1))] == [
        ("a.json", "no change"),
        ("b.json", "regression"),
        ("c.json", "gone"),
        ("d.json", "new"),
    ]
    Path("new/a.json").write_text("")
    assert "new/a.json" in refusal("diff", "old", "new")


def test_a_gate_that_compares_nothing_is_an_error():
    Path("old").mkdir(), Path("new").mkdir()
    assert "in common" in refusal("diff", "old", "new")
    assert "two files" in refusal("diff", "old")
