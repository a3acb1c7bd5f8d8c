"""How optop gets into a Python program: this folder is put first on PYTHONPATH.

It leaves no trace in sys.path or sys.modules.  Any Python at all may run this file, so it uses no
syntax that an old one lacks.
"""

import os
import sys

_here = os.path.realpath(os.path.dirname(__file__))

if sys.version_info >= (3, 8):  # noqa: UP036
    _before = set(sys.modules)
    try:
        # Under a name of its own, since the program may have a module called optop.
        sys.modules["_optop"] = type(sys)("_optop")
        sys.modules["_optop"].__path__ = [os.path.join(_here, "optop")]
        __import__("_optop._imports")._imports.customize()
    except Exception:  # The program matters more than its profile.
        pass
    for _name in set(sys.modules) - _before:
        del sys.modules[_name]

sys.path[:] = [_entry for _entry in sys.path if os.path.realpath(_entry) != _here]
for _entry in list(sys.path_importer_cache):
    if os.path.realpath(_entry) in (_here, os.path.join(_here, "optop")):
        del sys.path_importer_cache[_entry]

# The sitecustomize that this one hides takes its place.  If there is none, site expects the error.
_self = sys.modules.pop(__name__)
__import__(__name__)
