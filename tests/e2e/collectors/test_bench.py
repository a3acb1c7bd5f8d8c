"""optop bench, as far as it needs no engine."""

import csv
import io
import json
from pathlib import Path

import pytest
from harness import MS, optop, refusal

pytestmark = pytest.mark.usefixtures("sanitizer_runtime")
BENCH = "bench", "--python", "/usr/bin/python3", "--profiler", "python", "--warmup", 1, "--runs", 6


@pytest.fixture(autouse=True)
def module(sandbox):
    Path("mine.py").write_text(
        "import os, time\n"
        "def nap(seconds): time.sleep(seconds * float(os.environ.get('SLOW', 1)))\n"
        "def show(*args, **kwargs): open('calls', 'a').write(f'{args} {kwargs}\\n')\n"
    )


def rows(*args, **options):
    return list(csv.DictReader(io.StringIO(optop(*args, "-f", "csv", **options).stdout)))


@pytest.mark.parametrize(
    "inputs",
    [
        '[{"args_b": 1.0, "k": {"value": [1, 2]}, "args_a": "x", "on": true, "no": null}]',
        "({'args_b': 1.0, 'k': {'value': [1, 2]}, 'args_a': 'x', 'on': True, 'no': None},)",
    ],
)
def test_arguments_arrive_in_order_in_either_spelling_as_often_as_asked(inputs):
    [row] = rows(*BENCH, "mine.show", "--inputs", inputs, "--batch", 3)
    assert Path("calls").read_text() == "(1.0, 'x') {'k': [1, 2], 'on': True, 'no': None}\n" * 21
    assert row["runs"] == "6" and row["inputs"] == "1.0, k={'value':(1,2)}, 'x', on=True, no=None"


@pytest.mark.parametrize(
    "inputs, words",
    [
        ('[{"a": [1,', "cannot read the inputs"),
        ("[{'a': open('made', 'w')}]", "only numbers"),
        ("[[2, 3]]", "a list of objects"),
        ("[]", "a list of objects"),
        ('[{"dims": [-1]}]', '{"value": [-1]}'),
        ('[{"a": {"size": [2]}}]', '"shape"'),
        ("[" * 5000, "cannot read the inputs"),
    ],
    ids=range(7),
)
def test_malformed_inputs_are_refused_and_never_evaluated(inputs, words):
    assert words in refusal(*BENCH, "mine.show", "--inputs", inputs)
    assert not Path("made").exists() and not Path("calls").exists()


@pytest.mark.parametrize(
    "args, words",
    [
        (["bench", "torch.add", "--profiler", "x"], "native, cpp, python, wall"),
        (["bench"], "--category, --all or --from"),
        (["bench", "--all", "--inputs", "[{}]"], "ops that you name"),
        (["bench", "add", "--python", "/no/python"], "--python"),
        (["bench", "add", "--python", "false"], "Python 3.8"),
        ([*BENCH, "--category", "x"], "reduction"),
        ([*BENCH, "mine.nap"], "needs inputs"),
        (["report", "--runs", "3"], "an option of `optop bench`"),
    ],
)
def test_mistakes_get_one_line(args, words):
    assert words in refusal(*args)


def test_failures_and_crashes_are_rows_and_the_rest_is_saved():
    ops = "os.abort", "os.getpid", "no.such", "sys.exit", "os.getuid"
    optop(*BENCH, *ops, "--inputs", "[{}]", "-o", "all.json")
    found = {row["name"]: row for row in rows("all.json")}
    assert "crashed the interpreter" in found["os.abort"]["failure"]
    assert (
        "No module named 'no'" in found["no.such"]["failure"]
        and "SystemExit" in found["sys.exit"]["failure"]
    )
    assert found["os.getpid"]["runs"] == found["os.getuid"]["runs"] == "6"
    assert "Aborted" in json.loads(optop("all.json", "-f", "opperf").stdout)["os.abort"][0]["error"]
    assert "nothing was timed" in optop(*BENCH, "os.abort", "--inputs", "[{}]", status=2).stderr


def test_two_results_go_into_diff_row_by_row():
    args = *BENCH, "mine.nap", "--inputs", '[{"args0": 0.01}, {"args0": 0}]', "--runs", 10
    optop(*args, "-o", "old.json")
    optop(*args, "-o", "new.json", env={"SLOW": "5"})
    verdicts = {
        row["label"]: row["verdict"] for row in rows("diff", "old.json", "new.json", status=1)
    }
    assert verdicts["mine.nap 0.01"] == "regression" and "mine.nap 0" in verdicts
    assert int(rows("new.json", "--baseline", "old.json")[0]["baseline_ns"]) >= 10 * MS


def test_the_catalogue_is_listed_without_an_engine():
    listed = rows(*BENCH, "--list")
    assert (
        len({row["name"] for row in listed}) >= 120
        and len({row["category"] for row in listed}) == 14
    )


def test_the_table_fills_live_and_stays_in_the_scrollback(tmux):
    Path("gate.py").write_text(
        "import os, time\ndef wait():\n  while not os.path.exists('open'): time.sleep(0.01)"
    )
    tmux.start(*BENCH, "os.getpid", "gate.wait", "--inputs", "[{}]")
    tmux.see(r"1 of 2 +gate.wait"), tmux.see(r"^>os.getpid +\d")
    Path("open").touch()
    tmux.see(r"^os.getpid .*\ngate.wait [^$]*status 0")


def test_help_explains_a_benchmarks_columns(tmux):
    tmux.start(*BENCH, "time.sleep", "--inputs", '[{"args0": 60}]')
    tmux.see("0 of 1"), tmux.keys("?"), tmux.see("^ FORWARD +a call's")


def test_a_benchmark_that_is_cut_short_says_so_and_spoils_no_earlier_result():
    args = *BENCH, "--inputs", '[{"args0": 0}, {"args0": 60}]', "--duration", 2, "-o", "result.json"
    assert "after 1 of 2" in optop(*args, "mine.nap", status=2).stderr
    saved = Path("result.json").read_text()
    assert "cut short" in saved
    assert "anything" in refusal(*args, "mine.nap", "--inputs", '[{"args0": 60}]')
    assert Path("result.json").read_text() == saved
