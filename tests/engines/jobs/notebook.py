"""Runs cells in a real kernel, and with its pid in place of {} the command in the arguments."""

import subprocess
import sys

from jupyter_client.manager import KernelManager

CELLS = [
    "import os, torch; model = torch.nn.Linear(4, 4); model(torch.ones(2, 4))",
    "import optop; optop.start(); optop.start()",
    "for _ in range(3):\n  with optop.run('cell'): model(torch.ones(2, 4))",
]

manager = KernelManager(transport="ipc", ip="kernel")
manager.start_kernel()
try:
    client = manager.client()
    client.start_channels()
    client.wait_for_ready(120)
    for cell in CELLS:
        reply = client.execute_interactive(cell, output_hook=lambda _: None, timeout=120)["content"]
        assert reply["status"] == "ok", reply
    subprocess.run([word.format(manager.provisioner.pid) for word in sys.argv[1:]], check=True)
finally:
    manager.shutdown_kernel(now=True)
