"""NVIDIA GPUs that tests/rigs/fake_nvml.c plays, and a driver that shows in /proc."""
import os
import shlex
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import RIGS

SOURCES = RIGS.parents[1] / "src"


def build_library(folder, *flags):
    folder.mkdir(exist_ok=True)
    subprocess.run(["cc", "-shared", "-fPIC", f"-I{SOURCES}", *flags, RIGS / "fake_nvml.c", "-o",
                    folder / "libnvidia-ml.so.1"], check=True)
    return folder


class FakeGpus:
    def __init__(self, library, folder):
        self.script = folder / "gpus"
        self.env = {"LD_LIBRARY_PATH": str(library), "FAKE_NVML": str(self.script)}
        self.play()

    def play(self, *lines, driver=""):
        draft = self.script.with_suffix(".new")
        draft.write_text("".join(f"{line}\n" for line in [f"driver {driver}", *lines]))
        draft.replace(self.script)

    def with_driver(self, count, *command, asleep=False, version=None):
        """The command, in a mount namespace whose /proc shows a driver with so many GPUs."""
        addresses = [f"0000:0{number + 1}:00.0" for number in range(count)]
        setup = ["mount -t tmpfs -o mode=755 none /proc/driver",
                 *(f"mkdir -p /proc/driver/nvidia/gpus/{address}" for address in addresses)]
        if asleep:
            power = f"/sys/bus/pci/devices/{addresses[0]}/power"
            setup += ["mount -t tmpfs none /sys/bus", f"mkdir -p {power}",
                      f"echo suspended >{power}/runtime_status"]
        if version:
            setup += ["mount -t tmpfs none /sys/module", "mkdir /sys/module/nvidia",
                      f"echo {version} >/sys/module/nvidia/version"]
        variables = shlex.join(f"{name}={value}" for name, value in self.env.items())
        return ["unshare", "--mount", "sh", "-c", f'{" && ".join(setup)} && exec env {variables} "$@"',
                "sh", *map(str, command)]


@pytest.fixture(scope="session")
def nvml_library():
    with tempfile.TemporaryDirectory(prefix="proctop-") as name:
        os.chmod(name, 0o755)
        yield build_library(Path(name))


@pytest.fixture
def gpus(nvml_library, home):
    return FakeGpus(nvml_library, home)


def helpers_of(pid):
    """The children of any of its threads that are its helper for NVIDIA."""
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            head, _, rest = stat.read_text().rpartition(") ")
        except OSError:
            continue
        if head.endswith("(proctop-gpu") and int(rest.split()[1]) == pid:
            found.append(int(stat.parent.name))
    return found
