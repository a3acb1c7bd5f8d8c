"""Running the programs in jobs/."""

import os
import re

import pytest
from harness import PYTHON, ROOT, profile, run

JOBS = ROOT / "tests/engines/jobs"


def need(*modules):
    code = (
        f"import importlib.util as u; print(*[m for m in {modules} if not u.find_spec(m)], end='')"
    )
    missing = (
        run(PYTHON, "-c", code).stdout if os.path.exists(PYTHON) or "/" not in PYTHON else PYTHON
    )
    if missing:
        pytest.skip(f"{missing} is not installed")


def result(output):
    return re.search("^result: (.*)", output, re.M)[1]


def watch(file, job, *options, same=False, env=None):
    """The job's profile.  With `same`, its result must be what it is without optop."""
    p = profile(*options, "--", PYTHON, JOBS / file, job, env=env)
    assert not same or result(p.output) == result(run(PYTHON, JOBS / file, job, env=env).stdout)
    assert p["notes"] == [] and p["lost"]["mismatched"] == p["lost"]["spans"] == 0
    return p


def ops_of(run):
    return {op["name"]: op for op in run["ops"]}


def variants(op, *keys):
    return {tuple(v[key] for key in keys) for v in op["variants"]}
