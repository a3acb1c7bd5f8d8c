"""The Python half of the ONNX Runtime adapter: it tells the C half of sessions and runs."""

from __future__ import annotations

import ctypes
import functools
import glob
import os
import threading
import weakref
from typing import Any

from . import _native

PROFILES_RUNS = (1, 25)
PREFIX_SIZE = 256
GET_VERBOSITY, ENABLE_PROFILING, DISABLE_PROFILING = 43, 415, 416  # Slots of OrtApi.

# Where each method has its inputs and its options, among the arguments after self.
METHODS = {
    "run": (1, 2),
    "run_with_ort_values": (1, 2),
    "run_with_iobinding": (None, 1),
    "run_with_ortvaluevector": (None, 0),
}

ort: Any
native: ctypes.CDLL
profiling: dict[int, Any] = {}  # Native sessions whose profile is yet to be ended.
thread = threading.local()


def struct_of(options: Any) -> int | None:
    return ctypes.c_void_p.from_address(id(options) + object.__basicsize__).value


def find_switches() -> list[ctypes.c_void_p]:
    """Python cannot turn a run's profile on, but the wheel's C library can, on the same struct."""
    folder = os.path.dirname(ort.capi.__file__)
    library = ctypes.PyDLL(glob.glob(glob.escape(folder) + "/libonnxruntime.so.*")[0])
    library.OrtGetApiBase.restype = ctypes.POINTER(ctypes.c_void_p)
    get_api = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_void_p), ctypes.c_uint32)
    table = get_api(library.OrtGetApiBase()[0])(PROFILES_RUNS[1])
    signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)
    trial, level = ort.RunOptions(), ctypes.c_int()
    trial.log_verbosity_level = 3571
    signature(table[GET_VERBOSITY])(struct_of(trial), ctypes.byref(level))
    if level.value != trial.log_verbosity_level:
        raise RuntimeError("RunOptions are not laid out as they were")
    return [ctypes.c_void_p(table[slot]) for slot in (ENABLE_PROFILING, DISABLE_PROFILING)]


@ctypes.CFUNCTYPE(None, ctypes.c_void_p)  # type: ignore[untyped-decorator]
def end_profile(session: int) -> None:
    profiling.pop(session).end_profiling()


def install(module: Any) -> None:
    global ort, native
    # Its functions may wait for another thread's run, so they let go of Python's lock.
    ort, native = module, _native.adapter("ort", keep_lock=False)
    switches = [ctypes.c_void_p()] * 2
    if tuple(int(part) for part in ort.__version__.split(".")[:2]) >= PROFILES_RUNS:
        try:
            switches = find_switches()
        except Exception as error:
            _native.note(
                f"ONNX Runtime failed its self-check, and is taken for an old one: {error}"
            )
    native.optop_ort_install.restype = ctypes.c_bool
    if not native.optop_ort_install(_native.encode(ort.__version__), *switches, end_profile):
        raise RuntimeError("another copy of it in this process is")
    pointer = ctypes.c_void_p
    native.optop_ort_session_made.argtypes = pointer, ctypes.c_char_p, ctypes.c_char_p
    native.optop_ort_session_goes.argtypes = (pointer,)
    native.optop_ort_run_begins.argtypes = pointer, pointer, pointer, ctypes.c_size_t
    hook_creation(ort.InferenceSession)
    for name, places in METHODS.items():
        if hasattr(ort.InferenceSession, name):
            hook_method(ort.InferenceSession, name, *places)


def hook_creation(cls: Any) -> None:
    original = cls._create_inference_session

    @functools.wraps(original)
    def create(self: Any, /, *args: Any, **kwargs: Any) -> None:
        theirs, prefix = self._sess_options, ctypes.create_string_buffer(PREFIX_SIZE)
        if theirs and theirs.enable_profiling:
            native.optop_ort_stand_aside()
        native.optop_ort_session_prefix(prefix)
        if prefix.value:
            self._sess_options = options = theirs or ort.SessionOptions()
            before = options.profile_file_prefix
            options.enable_profiling, options.profile_file_prefix = True, prefix.value
        made = None
        try:
            original(self, *args, **kwargs)
            made = self
        finally:
            if prefix.value:
                options.enable_profiling, options.profile_file_prefix = False, before
            adopt(made, prefix.value)

    cls._create_inference_session = create


def adopt(session: Any, prefix: bytes = b"") -> None:
    """The session is None if it failed to be made."""
    if session is None:
        native.optop_ort_session_made(None, None, prefix)
        return
    native.optop_ort_session_goes(id(session))  # set_providers() makes it anew.
    if prefix:
        profiling[id(session)] = session._sess
    native.optop_ort_session_made(id(session), os.fsencode(session._model_path or ""), prefix)
    weakref.finalize(session, native.optop_ort_session_goes, id(session))


@functools.lru_cache(maxsize=256)
def sizes_of(shape: tuple[int, ...]) -> tuple[Any, int]:
    return (ctypes.c_int64 * len(shape))(*shape), len(shape)


def first_shape(inputs: Any) -> tuple[Any, int]:
    first = next(iter(inputs.values()), None) if isinstance(inputs, dict) else None
    shape = getattr(first, "shape", ())
    if callable(shape):
        shape = shape() if isinstance(first, ort.OrtValue) and first.is_tensor() else ()
    return sizes_of(tuple(shape) if isinstance(shape, (tuple, list)) else ())


def hook_method(cls: Any, name: str, inputs_at: int | None, options_at: int) -> None:
    original = getattr(cls, name)
    inputs_name = original.__code__.co_varnames[(inputs_at or 0) + 1]
    begins, ends = native.optop_ort_run_begins, native.optop_ort_run_ends
    standby, watched = _native.on_standby(), _native.load().optop_watched

    @functools.wraps(original)
    def run(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        if standby and not watched():
            return original(self, *args, **kwargs)
        by_place = len(args) > options_at
        options = args[options_at] if by_place else kwargs.get("run_options")
        if options is None:
            options = thread.options = getattr(thread, "options", None) or ort.RunOptions()
            if by_place:
                args = (*args[:options_at], options, *args[options_at + 1 :])
            else:
                kwargs["run_options"] = options
        if not isinstance(options, ort.RunOptions):
            return original(self, *args, **kwargs)
        inputs = inputs_at and (
            args[inputs_at] if len(args) > inputs_at else kwargs.get(inputs_name)
        )
        succeeded = False
        try:
            begins(id(self), struct_of(options), *first_shape(inputs))
            outputs = original(self, *args, **kwargs)
            succeeded = True
            return outputs
        finally:
            ends(succeeded)

    setattr(cls, name, run)
