"""How optop gets into a Python program: this folder is put first on PYTHONPATH.

Any Python at all may run this file, so it uses no syntax that an old one lacks.
"""

import os
import sys

if sys.version_info >= (3, 8):  # noqa: UP036
    try:
        import optop._imports

        optop._imports.watch()
    except Exception:  # The program matters more than its profile.
        pass

# Run the sitecustomize that this one hides, and let it take this one's place.
_here = os.path.realpath(os.path.dirname(__file__))
_path, _self = sys.path[:], sys.modules.pop(__name__)
sys.path[:] = _others = [entry for entry in _path if os.path.realpath(entry) != _here]
try:
    __import__(__name__)
except ImportError as _error:
    if getattr(_error, "name", __name__) != __name__:
        raise
finally:
    sys.modules.setdefault(__name__, _self)
    for _index, _entry in enumerate(_path):
        if _entry not in _others:
            sys.path.insert(_index, _entry)
