"""Getting into Python, and the optop package, with no engine."""

import os
from pathlib import Path

import pytest
from harness import BUILD, profile, run

PYTHON = "/usr/bin/python3"


pytestmark = pytest.mark.usefixtures("sanitizer_runtime")

PROGRAM = """
import asyncio, optop

@optop.span("helper", node="lib")
def helper(x):
    return x + 1

@optop.span("wait")
async def wait():
    await asyncio.sleep(0.02)

async def both():
    await asyncio.gather(wait(), wait())

for i in range(3):
    with optop.run("request"), optop.span("tokenize", phase="data"):
        helper(i)
asyncio.run(both())
print(helper(41), helper.__name__)
"""


def test_runs_and_spans_as_blocks_and_decorators():
    p = profile("--", PYTHON, "-c", PROGRAM)
    assert (p.calls, p.counts, p.output) == (
        {"helper": 4, "tokenize": 3, "wait": 2},
        {"request": 3},
        "42 helper\n",
    )
    assert (
        p.ops["tokenize"]["phases"]["data"] > 0
        and p.ops["wait"]["min_ns"] >= 19e6
        and p["lost"]["mismatched"] == 0
    )


def test_they_do_nothing_when_off():
    code = PROGRAM + "print('optop' in open('/proc/self/maps').read())"
    assert (
        run(PYTHON, "-c", code, env={"PYTHONPATH": f"{BUILD}/lib/optop/python"}).stdout
        == "42 helper\nFalse\n"
    )


def test_start_turns_recording_on_in_a_running_interpreter(spawn):
    code = "import optop; optop.start()\nwith optop.span('late'): pass\nprint(flush=True); input()"
    env = {**os.environ, "PYTHONPATH": f"{BUILD}/lib/optop/python"}
    interpreter = spawn(PYTHON, "-c", code, env=env)
    interpreter.stdout.readline()
    assert profile("-p", interpreter.pid).calls == {"late": 1}


def test_the_users_own_sitecustomize_and_path_still_work():
    Path("sitecustomize.py").write_text("import sys; mine = 1; sys.path.append('/added')")
    code = "import sitecustomize, sys; print(sitecustomize.mine, '/added' in sys.path, 'ctypes' in sys.modules)"
    assert profile("--", PYTHON, "-c", code, env={"PYTHONPATH": str(Path.cwd())}).output.startswith(
        "1 True False\n"
    )


@pytest.mark.parametrize("version, cause", [("2.99.0", "self-check"), ("1.13.0", "needs 2.x")])
def test_a_torch_that_is_not_understood_is_left_alone(version, cause):
    Path("torch").mkdir()
    Path("torch/__init__.py").write_text(f"__version__ = '{version}'")
    code = "import importlib.util as u; u.find_spec('torch'); import torch; print(type(torch.__loader__).__name__)"
    p = profile("--", PYTHON, "-c", code)
    assert p.output == "SourceFileLoader\n" and cause in p["notes"][0]


@pytest.mark.parametrize("flag", ["-I", "-uE", "-S"])
def test_flags_that_keep_optop_out_are_named(flag):
    assert f"python -{flag[-1]}" in profile("--", PYTHON, flag, "-c", "pass")["notes"][0]
