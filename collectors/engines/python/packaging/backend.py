"""Builds a wheel with all of optop in it: for pip, or as `backend.py FOLDER` for make.

The wheel's data is an installed tree, which pip unpacks into the environment's prefix.
"""

from __future__ import annotations

import base64
import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[4]
VERSION = re.findall(r"^VERSION = (.*)", (ROOT / "Makefile").read_text(), re.M)[0]
BUNDLE = "lib/optop/bundled"
METADATA = f"""Metadata-Version: 2.1
Name: optop
Version: {VERSION}
Summary: top for the operators inside a compute engine
Requires-Python: >=3.8
Classifier: Typing :: Typed
Description-Content-Type: text/markdown

"""


def output(*command: object) -> str:
    return subprocess.run(
        list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def install(tree: Path) -> None:
    """The old kind of run path is searched for the libraries' own libraries too."""
    flags = f"VIEWER_LDFLAGS=-Wl,--disable-new-dtags,-rpath,'$$ORIGIN/../{BUNDLE}'"
    with tempfile.TemporaryDirectory() as build:
        jobs = f"-j{os.cpu_count()}"
        output(
            "make",
            "-sC",
            ROOT,
            jobs,
            "install",
            f"B={build}",
            f"PREFIX={tree}",
            "DESTDIR=",
            "CFLAGS=-O2",
            flags,
        )


def bundle_libraries(tree: Path) -> None:
    """All that the viewer needs beyond glibc, each with its licence where Debian has put one."""
    (tree / BUNDLE).mkdir()
    for name, path in re.findall(r"(lib\S+) => (/\S+)", output("ldd", tree / "bin/optop")):
        if re.match(r"lib(c|m|dl|rt|pthread)\.so", name):
            continue
        shutil.copy(path, tree / BUNDLE / name)
        if shutil.which("dpkg-query"):
            owners = subprocess.run(
                ["dpkg-query", "-S", f"*/{name}"], capture_output=True, text=True
            )
            licence = Path("/usr/share/doc", owners.stdout.partition(":")[0], "copyright")
            if licence.is_file():
                shutil.copy(licence, tree / BUNDLE / f"{name}.copyright")


def platform_tag(tree: Path) -> str:
    """By the newest version of glibc that any file asks for."""
    files = (path.read_bytes() for path in tree.rglob("*") if path.is_file())
    minors = [int(n) for data in files for n in re.findall(rb"\0GLIBC_2\.(\d+)", data)]
    machine = platform.machine()
    return f"manylinux_2_{max(minors)}_{machine}" if minors else f"linux_{machine}"


def contents(tree: Path) -> dict[str, bytes]:
    files, package = {}, tree / "lib/optop/python/optop"
    for path in sorted(path for path in tree.rglob("*") if path.is_file()):
        name, data = path.relative_to(tree), path.read_bytes()
        # A wheel holds no links, and a second copy would be a second library.
        if path.is_symlink():
            data = f"INPUT({os.readlink(path)})\n".encode()
        files[f"optop-{VERSION}.data/data/{name}"] = data
        if package in path.parents:
            files[str(path.relative_to(package.parent))] = data
    return files


def write_wheel(path: Path, files: dict[str, bytes], tag: str) -> None:
    info = f"optop-{VERSION}.dist-info"
    files[f"{info}/METADATA"] = METADATA.encode() + (ROOT / "README.md").read_bytes()
    files[f"{info}/WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: optop\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
    )
    record = ""
    for name, data in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
        record += f"{name},sha256={digest},{len(data)}\n"
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()
    with zipfile.ZipFile(path, "w") as wheel:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if data.startswith(b"\x7fELF") else 0o100644) << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    with tempfile.TemporaryDirectory() as folder:
        tree = Path(folder)
        install(tree)
        bundle_libraries(tree)
        tag = f"py3-none-{platform_tag(tree)}"
        name = f"optop-{VERSION}-{tag}.whl"
        write_wheel(Path(wheel_directory, name), contents(tree), tag)
    return name


if __name__ == "__main__":
    print(os.path.join(sys.argv[1], build_wheel(sys.argv[1])))
