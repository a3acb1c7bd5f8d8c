"""optop.start() in a real Jupyter kernel."""

from engines import JOBS, need
from harness import BUILD, OPTOP, PYTHON, Profile, run


def test_a_kernel_that_is_already_running_can_be_watched():
    need("torch", "ipykernel", "jupyter_client")
    command = OPTOP, "report", "-f", "json", "-p", "{}"
    env = {"PYTHONPATH": str(BUILD / "lib/optop/python"), "IPYTHONDIR": "ipython"}
    p = Profile(run(PYTHON, JOBS / "notebook.py", *command, env=env).stdout)
    assert p.counts == {"cell": 3} and p.calls["aten::linear"] == 3 and p["notes"] == []
