"""What the benchmarks share."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time
from pathlib import Path

from harness import BUILD

SPANS = BUILD / "tests/spans"

missed = []


def show(what, value, detail="", at_most=None, at_least=None):
    bounds = ((">=", at_least), ("<=", at_most))
    target = " ".join(f"{sign} {bound:g}" for sign, bound in bounds if bound is not None)
    miss = (at_most is not None and value > at_most) or (at_least is not None and value < at_least)
    missed.extend([what] * miss)
    print(f"  {what:<50} {value:9.4g} {target:<8} {'MISSED' * miss:<6} {detail}", flush=True)


def resident_kib(pid):
    return int(re.search(r"^Rss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M)[1])


def cpu_seconds(pid):
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def engine(*command):
    environment = {**os.environ, "OPTOP": "1"}
    return subprocess.Popen(
        list(map(str, command)),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=environment,
    )


def feed(process, spans):
    """Has `spans feed` record so many.  Returns the nanoseconds that one took."""
    print(spans, file=process.stdin, flush=True)
    return int(process.stdout.readline()) / 1000


class Screen:
    """A program on a bare pseudo-terminal of 120 by 40, whose output we count."""

    def __init__(self, *command):
        self.fd, slave = pty.openpty()
        fcntl.ioctl(self.fd, termios.TIOCSWINSZ, struct.pack("4H", 40, 120, 0, 0))
        environment = {**os.environ, "TERM": "xterm-256color", "HOME": os.getcwd()}
        self.started = time.perf_counter()
        self.process = subprocess.Popen(
            list(map(str, command)),
            stdin=slave,
            stdout=slave,
            stderr=slave,
            env=environment,
            start_new_session=True,
        )
        self.pid = self.process.pid
        os.close(slave)

    def read_until(self, text):
        """Returns when that was."""
        seen = b""
        while text not in seen:
            seen += os.read(self.fd, 65536)
        return time.perf_counter()

    def read_for(self, seconds):
        """Returns how many bytes came."""
        count, end = 0, time.perf_counter() + seconds
        while select.select([self.fd], [], [], max(end - time.perf_counter(), 0))[0]:
            count += len(os.read(self.fd, 65536))
        return count

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()
        os.close(self.fd)
