"""Real files against their right answers: FILE.ops.csv, FILE.runs.csv, or the file's own text."""

import collections
import csv
import json
import os
import re
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

import pytest
from harness import optop, profile

CORPUS = Path(os.environ["OPTOP_CORPUS"])


def each(pattern):
    paths = sorted(CORPUS.glob(pattern))
    assert paths, f"no {pattern} in {CORPUS}"
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.name)


def ns(milliseconds):
    return int((Decimal(str(milliseconds)) * 10**6).to_integral(ROUND_HALF_UP))


def table(path):
    return list(csv.DictReader(path.open(encoding="utf-8", newline="")))


def sums(rows, devices):
    found = collections.defaultdict(lambda: (0, 0, 0))
    for row in rows:
        key = row["name"], row["device"] if devices else None
        found[key] = tuple(
            a + int(row[k]) for a, k in zip(found[key], ("calls", "total_ns", "self_ns"))
        )
    return found


@each("*/*.ops.csv")
def test_ops_also_after_writing_them_as_a_trace(path):
    right, file = table(path), str(path)[: -len(".ops.csv")]
    optop(file, "-f", "trace", "-o", "again")
    for source in (file, "again"):
        assert sums(profile(source)["ops"], "device" in right[0]) == sums(
            right, "device" in right[0]
        )


@each("*/*.runs.csv")
def test_runs(path):
    (runs,) = profile(str(path)[: -len(".runs.csv")])["runs"]
    assert [(r["index"], r["duration_ns"]) for r in runs["history"]] == [
        (int(r["index"]), int(r["duration_ns"])) for r in table(path)
    ]


@each("damaged/*")
def test_damaged(path):
    p = profile(path)
    assert [(p.ops[name]["calls"], p.ops[name]["total_ns"]) for name in "ab"] == [(1, 5000)] * 2
    assert bool(p["notes"]) == (path.stem in ("cut_mid_event", "odd_numbers"))
    if path.stem == "odd_numbers":
        assert p.ops["str"]["total_ns"] == 1250 and len(p.ops) == 3


def assert_as_printed(op, total, least, least_at, most, most_at, mean, std):
    assert (op["min_index"], op["max_index"]) == (int(least_at), int(most_at))
    ours = [op[key] / 1e9 for key in ("total_ns", "min_ns", "max_ns", "mean_ns", "std_ns")]
    assert ours == pytest.approx(list(map(float, (total, least, most, mean, std))), abs=0.51e-5)


def test_ignites_own_summaries():
    p, text = (
        profile(CORPUS / "ignite/basic.csv"),
        (CORPUS / "ignite/basic.csv.summary.txt").read_text(),
    )
    found = re.findall(
        r"(Processing|Dataflow|(?<=Events\.)\w+).*\n(\S+) \| (\S+)/(\d+) \| (\S+)/(\d+) \| (\S+) \| (\S+)",
        text,
    )
    assert len(found) == 6
    for name, *figures in found:
        assert_as_printed(p.ops.get(name) or p.ops[name.lower()], *figures)
    p, text = (
        profile(CORPUS / "ignite/handlers.csv"),
        (CORPUS / "ignite/handlers.csv.summary.txt").read_text(),
    )
    found = re.findall(r"^(mk\S+) +\w+ +(\S+) +(\S+)/(\d+) +(\S+)/(\d+) +(\S+) +(\S+)", text, re.M)
    assert len(found) == 2
    for name, *figures in found:
        assert_as_printed(p.ops[name], *figures)


@each("opperf/*")
def test_opperf(path):
    if path.suffix == ".json":
        right = [
            (op, ns(v))
            for op, records in json.loads(path.read_text()).items()
            for r in records
            for k, v in r.items()
            if k.startswith("avg_time")
        ]
    else:
        heading, _, *rows = [
            [cell.strip() for cell in line.split("|")[1:-1]]
            for line in path.read_text().splitlines()
            if line.startswith("|")
        ]
        right = [
            (row[0], ns(cell))
            for row in rows
            for title, cell in zip(heading, row)
            if title.startswith("Avg") and cell != "---"
        ]
    p = profile(path)
    assert sorted(
        (op["name"], v["total_ns"])
        for op in p["ops"]
        for v in op["variants"]
        if v["total_ns"] is not None
    ) == sorted(right)
    assert all(op["calls"] is None for op in p["ops"]) and p["runs"] == []
    for format in ("opperf", "opperf-md"):
        optop(path, "-f", format, "-o", "again")
        assert profile("again")["ops"] == p["ops"]


def test_migraphx():
    path = CORPUS / "migraphx/perf_old.txt"
    p, summary = profile(path), path.read_text().partition("Summary:")[2]
    right = {name: ns(ms) for name, ms in re.findall(r"^(\S+): (\S+)ms, \d+%", summary, re.M)}
    assert {name: op["total_ns"] for name, op in p.ops.items()} == pytest.approx(
        right, abs=2
    )  # Its own rounding.
    assert p["runs"][0]["mean_ns"] == 348906


@each("onednn/*")
def test_onednn(path):
    lines = [line.split(",") for line in path.read_text().splitlines() if ",exec," in line]
    right = [{"name": c[3], "calls": 1, "total_ns": ns(c[-1]), "self_ns": ns(c[-1])} for c in lines]
    assert sums(profile(path)["ops"], False) == sums(right, False)


@each("trtexec/*")
def test_trtexec(path):
    p, items = profile(path), json.loads(path.read_text())
    layers = {
        item["name"]: (items[0]["count"], ns(item["timeMs"]), ns(item["medianMs"]))
        for item in items
        if "name" in item
    }
    assert {
        name: (op["calls"], op["total_ns"], op["p50_ns"]) for name, op in p.ops.items()
    } == layers
    assert [r["duration_ns"] for runs in p["runs"] for r in runs["history"]] == [
        ns(i["latencyMs"]) for i in items if "latencyMs" in i
    ]
