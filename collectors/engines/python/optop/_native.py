"""Finds liboptop and the adapters, and calls them through ctypes."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ctypes import CDLL
    from types import FrameType
    from typing import Any, Callable

CO_OPTIMIZED = 1
MODE_STANDBY = 3  # Of enum optop_mode.
PHASES = ("forward", "backward", "optimizer", "data", "handler")

# Called after each of the program's own runs begins or ends.
run_listeners: list[Callable[[], object]] = []

_probe: CDLL | None = None
_wanted = os.environ.get("OPTOP", "").lower() in ("1", "on", "yes", "true", "standby")


def prefix() -> str:
    """The folder that has bin/optop and lib/liboptop.so.1."""
    here = os.path.dirname(os.path.realpath(__file__))
    places = [os.path.join(here, "../../../..")]  # Whether `make install` or pip put it here.
    for folder in os.get_exec_path():
        places.append(os.path.dirname(os.path.dirname(os.path.realpath(folder + "/optop"))))
    for place in places:
        if os.path.exists(place + "/lib/liboptop.so.1"):
            return os.path.normpath(place)
    raise OSError("optop: liboptop was not found; install optop, and put it on PATH")


def adapter(name: str, mode: int = os.RTLD_LOCAL, keep_lock: bool = True) -> CDLL:
    import ctypes

    # Calls are short, so they keep Python's lock: letting go of it would reorder threads.
    kind = ctypes.PyDLL if keep_lock else ctypes.CDLL
    return kind(f"{prefix()}/lib/optop/liboptop-{name}.so", mode)


def load() -> CDLL:
    import ctypes

    return ctypes.PyDLL(prefix() + "/lib/liboptop.so.1")


def probe() -> CDLL | None:
    """liboptop, or None when recording is off."""
    global _probe, _wanted
    if _wanted:
        _wanted = False
        try:
            _probe = load()
        except (ImportError, OSError):
            _probe = None
    return _probe


def start() -> None:
    global _probe
    library = probe() or load()
    if library.optop_start() != 0:
        raise OSError("optop: cannot make the shared counters; see ulimit -f, -n and -v")
    _probe = library


def on_standby() -> bool:
    return bool(load().optop_mode() == MODE_STANDBY)


def encode(text: object) -> bytes:
    return str(text).encode("utf-8", "replace")


def note(text: str) -> None:
    library = probe()
    if library is not None:
        library.optop_note(encode(text))


def define(
    name: str, phase: str, node: str = "", category: str = "", inputs: str = "", device: str = ""
) -> int:
    import ctypes

    library = probe()
    if library is None:
        return 0
    # struct optop_desc: five strings, then the phase in the low half of a sixth word.
    texts = [encode(text) for text in (name, node, category, inputs, device)]
    desc = (ctypes.c_char_p * 6)(*texts, ctypes.c_char_p(PHASES.index(phase)))
    return int(library.optop_define_sized(desc, ctypes.c_size_t(ctypes.sizeof(desc))))


def begin_run(label: bytes) -> None:
    library = probe()
    if library is not None:
        library.optop_run_begin(label)
        for listener in run_listeners:
            listener()


def end_run() -> None:
    library = probe()
    if library is not None:
        library.optop_run_end()
        for listener in run_listeners:
            listener()


def variables(frame: FrameType) -> dict[str, Any]:
    """Before 3.13, looking leaves a copy in the frame, which would keep what it deletes alive."""
    snapshot, code = frame.f_locals, frame.f_code
    found = dict(snapshot)
    only_ours = sys.getrefcount(snapshot) <= 3 and sys.gettrace() is None
    if sys.version_info < (3, 13) and code.co_flags & CO_OPTIMIZED and only_ours:
        for name in code.co_varnames + code.co_cellvars + code.co_freevars:
            snapshot.pop(name, None)
    return found
