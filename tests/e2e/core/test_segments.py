"""Segments that no present liboptop wrote: released ones, newer ones and bad ones."""

import gzip
import struct
from pathlib import Path

import pytest
from harness import SAMPLES, profile, refusal

RELEASED = gzip.decompress((SAMPLES / "segment-1.gz").read_bytes())
HOLDER = """
import fcntl, os, sys
fd = os.memfd_create("optop", os.MFD_ALLOW_SEALING)
os.write(fd, open("segment", "rb").read())
fcntl.lockf(fd, fcntl.LOCK_EX, 1)
fcntl.fcntl(fd, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK * int(sys.argv[1]))
print(flush=True)
input()
"""


def hold(spawn, content, sealed=True):
    Path("segment").write_bytes(content)
    holder = spawn("/usr/bin/python3", "-c", HOLDER, int(sealed))
    holder.stdout.readline()
    return holder.pid


def patched(offset, number):
    return RELEASED[:offset] + struct.pack("<I", number) + RELEASED[offset + 4 :]


def test_programs_linked_to_version_1_are_still_read(spawn):
    p = profile("-p", hold(spawn, RELEASED))
    assert (p.calls, p.counts, p["notes"]) == (
        {"mm": 6, "copy": 1, "late": 1},
        {"train": 3},
        ["hello"],
    )
    assert (p.ops["mm"]["phases"]["forward"], p.ops["mm"]["p50_ns"], p.ops["copy"]["device"]) == (
        1800,
        41,
        "gpu",
    )
    assert [
        (p.runs["train"][kind]["index"], p.runs["train"][kind]["ops"][0]["self_ns"])
        for kind in ("best", "slowest")
    ] == [(1, 440), (2, 640)]
    assert (
        p.ops["late"]["variants"][0]["unfinished"]["calls"],
        p["lost"]["mismatched"],
        p["sources"][0]["rank"],
    ) == (1, 1, 2)


@pytest.mark.parametrize(
    "content, sealed, cause",
    [
        (patched(8, 2), True, "version 2"),
        (patched(0, 0), True, "damaged"),
        (RELEASED, False, "not sealed"),
        (b"short", True, "damaged"),
    ],
    ids=["newer", "magic", "unsealed", "short"],
)
def test_refusals_name_the_cause(spawn, content, sealed, cause):
    assert cause in refusal("-p", hold(spawn, content, sealed))


@pytest.mark.parametrize("offset", [12, 2048 + 4])
def test_sizes_that_point_outside_are_not_followed(spawn, offset):
    assert "damaged" in profile("-p", hold(spawn, patched(offset, 1 << 30)))["notes"][0]
