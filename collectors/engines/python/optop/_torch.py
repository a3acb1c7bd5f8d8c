"""The Python half of the PyTorch adapter: it tells the C half of modules and optimizers.

Nothing is stored on a module or an optimizer, so saved models are as they would have been.
"""

from __future__ import annotations

import ctypes
import functools
import itertools
import os
import sys
import time
import weakref
from types import FunctionType, MethodType
from typing import Any, Callable

from . import _native

TRIAL_CALLS = 64
GRADIENTS, TRAINING = 1, 2

torch: Any
native: ctypes.CDLL
compiling: Callable[[], bool]
original_call: Any
forwards: bool  # The original only forwards the call, so taking its place need add no frame.
enter: Callable[[int], int]
enter_model: Callable[[int, bytes, int], int]
enter_asleep: Callable[[], int]
quiet: Callable[[], int]
leave: Callable[[], int]
standby: bool

modules: dict[int, int] = {}  # A module's node, doubled, plus one if it has parameters.
references: dict[int, Any] = {}  # Each drops its module from both, since an id can be used again.
nodes: dict[str, int] = {}
roots: dict[str, weakref.ref[Any]] = {}
optimizers: dict[int, bytes] = {}
first_model: list[str] = []


def prepare() -> None:
    """Loaded globally and before torch, the adapter sees torch's allocations."""
    _native.adapter("torch", os.RTLD_GLOBAL)


def install(module: Any) -> None:
    global torch, native, compiling
    torch, native = module, _native.adapter("torch")
    version = str(getattr(torch, "__version__", "?"))
    if not version.startswith("2."):
        raise RuntimeError(f"version {version} is not one that optop knows; it needs 2.x")
    cost_ns = hook_ops(version)
    native.optop_engine(_native.encode(f"PyTorch {version.split('+')[0]}"), cost_ns)
    compiling = compiling_test()
    hook_modules()
    hook_optimizers()
    hook_loaders()
    _native.run_listeners.append(native.optop_torch_follow_run)
    torch.cuda._lazy_call(native.optop_host_time)


def hook_ops(version: str) -> int:
    """Checks the callbacks on a known call, which computes nothing.  Returns what a span costs."""

    def time_calls() -> int:
        times = []
        for _ in range(TRIAL_CALLS):
            start = time.perf_counter_ns()
            small.view_as(large)
            times.append(time.perf_counter_ns() - start)
        return sorted(times)[TRIAL_CALLS // 2]

    native.optop_torch_try.restype = native.optop_torch_install.restype = ctypes.c_char_p
    try:
        small = torch.empty(3, 5, 7, device="cpu", requires_grad=True)
        large = torch.empty(1, 1, 1, 3, 5, 7, device="cpu")
        bare_ns = time_calls()
        failure = native.optop_torch_try(
            ctypes.c_void_p(small._cdata), ctypes.c_void_p(large._cdata)
        )
    except Exception as error:
        failure = _native.encode(error)
    if failure is None:
        try:
            hooked_ns = time_calls()
        finally:
            failure = native.optop_torch_install(TRIAL_CALLS)
    if failure is not None:
        raise RuntimeError(f"version {version} failed its self-check: {failure.decode()}")
    # A call is two ops, and in a real model, with colder caches, each costs about twice as much.
    return max(hooked_ns - bare_ns, 200)


def has_parameters(module: Any) -> bool:
    """Scripted and quantized models keep theirs out of sight."""
    return (
        next(module.parameters(), None) is not None
        or "ScriptModule" in type(module).__name__
        or any(".quantized." in type(part).__module__ for part in module.modules())
    )


def name_root(root: Any) -> str:
    """By its class, with a number if another of that class is alive."""
    inner = root._modules["_orig_mod"] if "_orig_mod" in root._modules else root
    name = str(getattr(inner, "original_name", type(inner).__name__))
    names = (f"{name}#{n}" if n > 1 else name for n in itertools.count(1))
    name = next(n for n in names if n not in roots or roots[n]() is None or roots[n]() is root)
    roots[name] = weakref.ref(root)
    return name


def forget(key: int, _: object) -> None:
    modules.pop(key, None)
    references.pop(key, None)


def learn(module: Any) -> int:
    """Names a module that has not been seen before, and all those around it."""
    try:
        # A method such as forward() or generate() may be calling the parts of its own module.
        frame = sys._getframe(1).f_back
        is_method = (
            frame is not None and "self" in frame.f_code.co_varnames + frame.f_code.co_freevars
        )
        caller = _native.variables(frame).get("self") if frame and is_method else None
        inside = isinstance(caller, torch.nn.Module) and id(caller) not in modules
        root: Any = caller if inside else module
        if not any(part is module for part in root.modules()):
            root = module
        parts = [
            (path, part, has_parameters(part))
            for path, part in root.named_modules(prefix=name_root(root))
        ]
    except Exception:
        parts = [(type(module).__name__, module, False)]
    for path, part, parameters in parts:
        path = path.replace("._orig_mod", "")
        if path not in nodes:
            nodes[path] = native.optop_torch_node(_native.encode(path))
        modules[id(part)] = 2 * nodes[path] + parameters
        references[id(part)] = weakref.ref(part, functools.partial(forget, id(part)))
    return modules.get(id(module), 0)


def first_shape(value: Any, depth: int = 0) -> tuple[int, ...] | None:
    if type(value) is torch.Tensor:
        return None if torch._C._get_tracing_state() else value.shape or None
    if isinstance(value, dict):
        value = [value.get("input_ids"), *value.values()]
    if isinstance(value, (list, tuple)) and depth < 4:
        for item in value[:16]:
            shape = first_shape(item, depth + 1)
            if shape is not None:
                return shape
    return None


@functools.lru_cache(maxsize=256)
def describe(model: str, shape: tuple[int, ...] | None) -> bytes:
    """A label's end: the batch size, the rest as a power of two, and any model but the first."""
    text, sizes = ctypes.create_string_buffer(64), (ctypes.c_int64 * len(shape or ()))(*shape or ())
    native.optop_torch_size(text, ctypes.c_size_t(len(text)), sizes, ctypes.c_size_t(len(sizes)))
    first_model[:] = first_model or [model]
    return text.value if model == first_model[0] else text.value + _native.encode(f" {model}")


def begin_model(module: Any, code: int, args: Any, kwargs: Any) -> None:
    try:
        shape = args and first_shape(args[0]) or first_shape((args, kwargs))
        size = describe(type(module).__name__, shape)
    except (AttributeError, LookupError, RuntimeError, TypeError):  # Not a signal handler's.
        size = b""
    training = bool(getattr(module, "training", False))
    enter_model(code, size, GRADIENTS * torch.is_grad_enabled() | TRAINING * training)


def builtin(name: str) -> Any:
    """One of those in torch/python.c."""
    native.optop_torch_builtin.restype = ctypes.c_void_p
    return ctypes.cast(native.optop_torch_builtin(name.encode()), ctypes.py_object).value


def compiling_test() -> Callable[[], bool]:
    """A function that is true only as torch.compile traces it."""
    found = getattr(getattr(torch, "compiler", None), "is_dynamo_compiling", None)
    return found or getattr(torch._utils, "is_compiling", None) or (lambda: False)


def keep_from_compiler(*functions: Any) -> None:
    """Otherwise torch.compile would take these for the program's own, and compile them."""
    frames = torch._C._dynamo.eval_frame
    for function in functions:
        if hasattr(frames, "set_code_exec_strategy"):
            action = frames._FrameAction
            frames.set_code_exec_strategy(
                function.__code__, frames._FrameExecStrategy(action.SKIP, action.DEFAULT)
            )
        else:
            frames.skip_code(function.__code__)


def call(self: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Stands in for Module.__call__.  Every line here is paid for by each module's every call."""
    if compiling() or quiet():
        if forwards and self._compiled_call_impl is None:
            return self._call_impl(*args, **kwargs)
        return original_call(self, *args, **kwargs)
    try:  # From here, so that Ctrl-C cannot come between entering and the promise to leave.
        if not (standby and enter_asleep()):
            code = modules.get(id(self)) or learn(self)
            if not enter(code):
                begin_model(self, code, args, kwargs)
        if forwards and self._compiled_call_impl is None:
            return self._call_impl(*args, **kwargs)
        return original_call(self, *args, **kwargs)
    finally:
        leave()


def hook_modules() -> None:
    global original_call, forwards, enter, enter_model, enter_asleep, quiet, leave, standby
    standby = _native.on_standby()
    original_call = torch.nn.Module.__call__
    forwards = original_call.__code__.co_names == ("_compiled_call_impl", "_call_impl")
    enter, enter_model, enter_asleep, quiet, leave = map(
        builtin, ("enter", "enter_model", "enter_asleep", "quiet", "leave")
    )
    keep_from_compiler(
        call,
        learn,
        _native.variables,
        forget,
        name_root,
        has_parameters,
        first_shape,
        describe.__wrapped__,
        begin_model,
    )
    torch.nn.Module.__call__ = functools.wraps(original_call)(call)


def drop_optimizer(key: int) -> None:
    optimizers.pop(key, None)
    native.optop_torch_optimizer(len(optimizers), None)


def name_optimizer(optimizer: Any) -> bytes:
    if id(optimizer) not in optimizers:
        names = (f" {type(optimizer).__name__}#{n}".encode() for n in range(1, len(optimizers) + 2))
        used = {name.rpartition(b"#")[2] for name in optimizers.values()}
        optimizers[id(optimizer)] = next(n for n in names if n.rpartition(b"#")[2] not in used)
        weakref.finalize(optimizer, drop_optimizer, id(optimizer)).atexit = False
    return optimizers[id(optimizer)]


def run_closure(closure: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    try:
        native.optop_torch_enter_closure()
        return closure(*args, **kwargs)
    finally:
        leave()


def hook_optimizers() -> None:
    original = torch.optim.Optimizer.__init__
    asleep, step_unseen, end_step = map(builtin, ("asleep", "step_unseen", "end_step"))

    @functools.wraps(original)
    def initialise(self: Any, /, *args: Any, **kwargs: Any) -> None:
        original(self, *args, **kwargs)
        if not compiling():
            name_optimizer(self)
            native.optop_torch_optimizer(len(optimizers), None)

    def before_step(optimizer: Any, args: Any, kwargs: Any) -> Any:
        if compiling() or (standby and asleep()):
            return None
        if len(optimizers) > 1 or id(optimizer) not in optimizers:
            name = name_optimizer(optimizer)
            native.optop_torch_optimizer(len(optimizers), name)
        if len(args) > 1 and isinstance(args[1], (FunctionType, MethodType, functools.partial)):
            return (args[0], functools.partial(run_closure, args[1]), *args[2:]), kwargs
        if callable(kwargs.get("closure")):
            return args, {**kwargs, "closure": functools.partial(run_closure, kwargs["closure"])}
        return None

    def after_step(*_: Any) -> None:
        """No callback sees the step of a run that is not recorded.  One step may wrap another."""
        if not compiling() and step_unseen():
            step = sys._getframe(1)
            outer = step.f_back
            while outer is not None and outer.f_code is not step.f_code:
                outer = outer.f_back
            if outer is None:
                end_step()

    keep_from_compiler(initialise, before_step, after_step, name_optimizer, run_closure)
    torch.optim.Optimizer.__init__ = initialise
    hooks = sys.modules["torch.optim.optimizer"]
    hooks.register_optimizer_step_pre_hook(before_step)
    hooks.register_optimizer_step_post_hook(after_step)


def hook_loaders() -> None:
    """All that a DataLoader's worker process does is data."""
    kinds = torch.utils.data.dataloader._DatasetKind
    original = kinds.create_fetcher

    @functools.wraps(original)
    def create_fetcher(*args: Any, **kwargs: Any) -> Any:
        if torch.utils.data.get_worker_info() is not None:
            native.optop_torch_become_loader()
        return original(*args, **kwargs)

    kinds.create_fetcher = staticmethod(create_fetcher)
