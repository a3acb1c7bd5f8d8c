"""Installs an engine's adapter when the program imports that engine, and not before."""

from __future__ import annotations

import sys

from . import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any, Sequence

# The module to wait for, and the engine's name and adapter.  An adapter has install(module), and
# may have prepare(), which runs before the engine is loaded.
_waiting = {
    "torch": ("PyTorch", "_torch"),
    "ignite.engine.engine": ("Ignite", "_ignite"),
    "onnxruntime": ("ONNX Runtime", "_ort"),
}


def _call(name: str, step: str, *args: object) -> bool:
    engine, adapter = _waiting[name]
    try:
        if _native.probe() is None:
            return False
        function = getattr(__import__(f"optop.{adapter}", fromlist=[step]), step, None)
        if function is not None:
            function(*args)
        return True
    except Exception as error:
        _native.note(f"{engine} is not recorded: {error}")
        return False


def _install(name: str, module: ModuleType) -> None:
    _call(name, "install", module)
    _waiting.pop(name, None)


class _Loader:
    """Stands in for a module's loader until the module runs: finding it is not importing it."""

    def __init__(self, spec: ModuleSpec) -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        name = self._spec.name
        self._spec.loader = module.__loader__ = self._loader
        prepared = name in _waiting and _call(name, "prepare")
        self._loader.exec_module(module)
        if prepared:
            _install(name, module)


class _Finder:
    def __init__(self) -> None:
        self._searching: set[str] = set()

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _waiting or name in self._searching:
            return None
        self._searching.add(name)
        try:
            specs = (
                f.find_spec(name, path, target) for f in sys.meta_path if hasattr(f, "find_spec")
            )
            spec = next((spec for spec in specs if spec is not None), None)
        finally:
            self._searching.discard(name)
        if spec is not None and hasattr(spec.loader, "exec_module"):
            spec.loader = _Loader(spec)  # type: ignore[assignment]
        return spec


_finder = _Finder()


def watch() -> None:
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
    for name in [name for name in _waiting if name in sys.modules]:
        _install(name, sys.modules[name])


def stop() -> None:
    _waiting.clear()
