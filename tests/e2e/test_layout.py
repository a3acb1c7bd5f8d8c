"""The source's #includes point one way.  optop-internals(7) has the map."""

import re
from pathlib import Path

from harness import ROOT

# A folder uses only itself and those before it.  One that is not here is a part of its parent.
ORDER = """
    core core/base core/segment core/probe core/profile core/analysis core/grid core/formats
    collectors collectors/files collectors/files/formats collectors/live collectors/remote
    collectors/engines collectors/bench collectors/demo
    tui/draw tui/common tui/report tui/views tui/dashboard tui/cli tui
""".split()
# What the guests may take from the viewer's side: it needs only libc.
FOR_THE_PROBE = (
    "core/optop.h",
    "core/segment/",
    "core/probe/",
    "core/base/hash.h",
    "core/base/filter.h",
)
GUESTS = "core/probe/", "collectors/engines/", "collectors/demo/"


def includes():
    """Pairs of a file and what it includes."""
    paths = [path for top in ("core", "collectors", "tui") for path in (ROOT / top).rglob("*.[ch]")]
    return [
        (str(path.relative_to(ROOT)), name)
        for path in paths
        for name in re.findall(r'^#include ["<](.*)[">]', path.read_text(), re.M)
    ]


def ours():
    return [(file, name) for file, name in includes() if (ROOT / name).exists()]


def rank(file):
    return next(ORDER.index(str(up)) for up in Path(file).parents if str(up) in ORDER)


def test_a_folder_uses_only_those_before_it():
    assert len(ours()) > 200
    assert [(file, name) for file, name in ours() if rank(name) > rank(file)] == []


def test_the_probe_stands_alone_and_only_guests_use_it():
    for file, name in ours():
        assert not file.startswith("core/probe/") or name.startswith(FOR_THE_PROBE), file
        assert not name.startswith("core/probe/") or file.startswith(GUESTS), file


def test_one_file_uses_curses():
    assert {file for file, name in includes() if "curses" in name} == {"tui/dashboard/terminal.c"}
