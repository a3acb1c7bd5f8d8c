"""Mark runs and spans of your own for optop, the top for a compute engine's operators.

    with optop.run("request"):
        with optop.span("tokenize", phase="data"):
            ...

Both also work as decorators, and do nothing when recording is off.
"""

# Every Python that optop starts imports this, so it imports nothing that is slow to load.
from __future__ import annotations

from . import _imports, _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Literal, Mapping, Sequence, TypeVar

    Function = TypeVar("Function", bound=Callable[..., Any])
    Phase = Literal["forward", "backward", "optimizer", "data", "handler"]

__all__ = ["bench", "run", "span", "start"]


class _Block:
    def __enter__(self) -> None:
        raise NotImplementedError

    def __exit__(self, *exception: object) -> None:
        raise NotImplementedError

    def __call__(self, function: Function) -> Function:
        import functools
        import inspect

        @functools.wraps(function)
        def timed(*args: Any, **kwargs: Any) -> Any:
            with self:
                return function(*args, **kwargs)

        @functools.wraps(function)
        async def awaited(*args: Any, **kwargs: Any) -> Any:
            with self:
                return await function(*args, **kwargs)

        return awaited if inspect.iscoroutinefunction(function) else timed  # type: ignore[return-value]


class run(_Block):
    """One iteration.  A program's own runs take the place of those that an adapter would guess."""

    def __init__(self, label: str = "run") -> None:
        if callable(label):
            raise TypeError("optop.run needs parentheses: @optop.run()")
        self._label = _native.encode(label)

    def __enter__(self) -> None:
        _native.begin_run(self._label)

    def __exit__(self, *exception: object) -> None:
        _native.end_run()


class span(_Block):
    """One call of an op of your own."""

    def __init__(
        self,
        name: str,
        phase: Phase = "forward",
        *,
        node: str = "",
        category: str = "",
        inputs: str = "",
        device: str = "cpu",
    ) -> None:
        if callable(name):
            raise TypeError('optop.span needs a name: @optop.span("name")')
        if phase not in _native.PHASES:
            raise ValueError(f"no phase {phase!r}; choose from: {', '.join(_native.PHASES)}")
        self._description = (name, phase, node, category, inputs, device)
        self._id = 0

    def __enter__(self) -> None:
        probe = _native.probe()
        if probe is not None:
            self._id = self._id or _native.define(*self._description)
            probe.optop_begin(self._id)

    def __exit__(self, *exception: object) -> None:
        probe = _native.probe()
        if probe is not None:
            # Coroutines take turns, so their spans overlap without nesting.
            probe.optop_end_overlapped(self._id)


def start() -> None:
    """Turns recording on in this interpreter, so that `optop` in a terminal finds it."""
    _native.start()
    _imports.watch()


def bench(
    op: str | Callable[..., Any],
    inputs: Sequence[Mapping[str, Any]] | str | None = None,
    *,
    backward: bool = False,
    warmup: int = 25,
    runs: int = 100,
    profiler: Literal["native", "cpp", "python", "wall"] | None = None,
    batch: int = 1,
    dtype: object = "float32",
    device: object = "cpu",
    threads: int | None = None,
) -> list[dict[str, list[dict[str, Any]]]]:
    """Times a function on each set of inputs, as `optop bench` does, but in this process.

    Returns OpPerf's records: [{name: [{"inputs": ..., "avg_time_forward_NAME": ms, ...}]}].
    """
    from . import _bench

    names = str(getattr(dtype, "__name__", dtype)).replace("torch.", ""), str(device)
    settings = _bench.Settings(profiler, backward, warmup, runs, batch, *names, threads)
    return _bench.bench(op, inputs, settings)
