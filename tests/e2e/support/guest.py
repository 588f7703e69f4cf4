"""Plays a script of scenes in the arm64 guest of tests/rigs."""
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, RIGS, needs

PROGRAMS = BUILD / "guest/programs"

in_guest = [pytest.mark.guest,
            needs("qemu-system-aarch64", "aarch64-linux-gnu-gcc", "cpio", "flock", "apt-get")]


class Scenes:
    def __init__(self, output):
        _, *parts = re.split(r"^@@ (\S+)\n", output, flags=re.M)
        self.text = dict(zip(parts[::2], parts[1::2]))

    def reports(self, name):
        return [json.loads(line) for line in self.text[name].splitlines()]

    def last(self, name):
        return self.reports(name)[-1]

    def row(self, name):
        (row,) = self.last(name)["rows"]
        return row


def run_rig(name, *arguments):
    env = {"PMU_VM_CACHE": str(BUILD / "pmu-vm"), "PMU_VM_TIMEOUT": "900", **os.environ}
    result = subprocess.run([RIGS / name, *arguments], env=env, capture_output=True, text=True,
                            check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def play(name, redirection=""):
    """Of the script guest_NAME.sh."""
    run_rig("build-guest", PROGRAMS.parent)
    shutil.copyfile(Path(__file__).with_name(f"guest_{name}.sh"), PROGRAMS / f"{name}.sh")
    return Scenes(run_rig("pmu-vm", PROGRAMS, f"sh {name}.sh {redirection}"))
