"""many processes of 500 variants each, here and over ssh"""

import os
import subprocess
import time

from harness import OPTOP
from measure import SPANS, Screen, cpu_seconds, engine, resident_kib, show


def viewer_share(count):
    """Of a core, and its memory, once its windows have filled."""
    job = engine(SPANS, "ranks", count)
    job.stdout.readline()
    with Screen(OPTOP, "-p", job.pid) as viewer:
        viewer.read_for(20)
        before, start = cpu_seconds(viewer.pid), time.perf_counter()
        viewer.read_for(30)
        share = (cpu_seconds(viewer.pid) - before) / (time.perf_counter() - start)
        kib = resident_kib(viewer.pid)
    job.communicate()
    return 100 * share, kib / 1024


def bytes_a_second():
    """What ssh would be given to carry."""
    job = engine(SPANS, "ranks", 1)
    job.stdout.readline()
    with open("ssh", "w") as ssh:
        ssh.write(f"{OPTOP} --stream | tee sent")
    command = (
        OPTOP,
        "report",
        "--ssh-command",
        "sh ssh",
        "--ssh",
        "a",
        "-p",
        str(job.pid),
        "--duration",
        "25",
    )
    with subprocess.Popen(command, stdout=subprocess.DEVNULL):
        time.sleep(3.5)
        before = os.path.getsize("sent")
        time.sleep(20)
        sent = os.path.getsize("sent") - before
    job.communicate()
    return sent / 20


def main():
    (few, few_mib), (many, many_mib) = viewer_share(64), viewer_share(640)
    show("the viewer with 64 processes, % of a core", few, f"{few_mib:.0f} MiB", at_most=5)
    show("with 640 / with 64", many / few, f"{many:.1f}%, {many_mib:.0f} MiB", at_most=12)
    show("one of them over ssh, KB/s", bytes_a_second() / 1000, at_most=20)
