"""Running the programs in jobs/."""

import os
import re
from pathlib import Path

import pytest
from harness import CACHE, PYTHON, ROOT, profile, run

JOBS = ROOT / "tests/engines/jobs"
CONDA = CACHE / "conda"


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


def need_file(path):
    if not os.path.exists(path):
        pytest.skip(f"{path} is not installed")
    return path


def package_folder(name):
    need(name)
    code = f"import importlib.util as u; print(u.find_spec({name!r}).submodule_search_locations[0])"
    return Path(run(PYTHON, "-c", code).stdout.strip())


def write_model(name, path):
    need("gguf" if path.endswith(".gguf") else "onnx")
    run(PYTHON, JOBS / "models.py", name, path)


def build(file, *flags):
    run("c++", "-O1", "-pthread", JOBS / file, "-o", "job", *flags, "-ldl")
    return "./job"


def build_with_conda(file, *libraries):
    folder = CONDA / "lib"
    flags = f"-I{CONDA}/include", f"-L{folder}", f"-Wl,-rpath,{folder},--allow-shlib-undefined"
    return build(file, *flags, *libraries)


def watch_command(*command, options=(), same=False, note=None, env=None):
    """The command's profile.  With `same`, its result must be what it is without optop."""
    p = profile(*options, "--", *command, env=env)
    assert not same or result(p.output) == result(run(*command, env=env).stdout)
    assert any(note in text for text in p["notes"]) if note is not None else p["notes"] == []
    assert p["lost"]["mismatched"] == p["lost"]["spans"] == 0
    return p


def watch(file, job, *options, **more):
    return watch_command(PYTHON, JOBS / file, job, options=options, **more)


def ops_of(run):
    return {op["name"]: op for op in run["ops"]}


def variants(op, *keys):
    return {tuple(v[key] for key in keys) for v in op["variants"]}
