"""Runs the benchmarks that the arguments name, or all, and fails if one misses its target."""

import importlib
import os
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

import measure  # noqa: E402

known = sorted(path.stem[len("bench_") :] for path in HERE.glob("bench_*.py"))
for name in sys.argv[1:] or known:
    if name not in known:
        sys.exit(f"no benchmark {name}; choose from: {', '.join(known)}")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(XDG_STATE_HOME=folder, XDG_CONFIG_HOME=folder, LANG="C.UTF-8")
        module = importlib.import_module(f"bench_{name}")
        print(f"{name}: {module.__doc__.splitlines()[0]}", flush=True)
        module.main()
print(f"{len(measure.missed)} missed")
sys.exit(bool(measure.missed))
