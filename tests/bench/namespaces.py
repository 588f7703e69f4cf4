"""Private PID and mount namespaces, and cgroups that exist only in them."""

from __future__ import annotations

import ctypes
import os
import pickle
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

from measure import BenchError

Result = TypeVar("Result")

LIBC = ctypes.CDLL(None, use_errno=True)
CLONE_NEWNS, CLONE_NEWPID = 0x20000, 0x20000000
MS_RDONLY, MS_REMOUNT, MS_BIND, MS_REC, MS_PRIVATE = 1, 0x20, 0x1000, 0x4000, 0x40000


def check(result: int, action: str) -> None:
    if result:
        raise BenchError(f"cannot {action}: {os.strerror(ctypes.get_errno())}")


def mount(source: str | Path, point: str | Path, kind: str = "", flags: int = MS_BIND) -> None:
    names = map(os.fsencode, (source, point, kind))
    check(LIBC.mount(*names, ctypes.c_ulong(flags), None), f"mount on {point}")


def isolated(work: Callable[[], Result]) -> Result:
    """Calls `work` as PID 1 of new namespaces. Its processes and its mounts end when it returns."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            check(LIBC.unshare(CLONE_NEWNS | CLONE_NEWPID), "make namespaces")
            if os.fork():
                os.wait()
            else:
                mount("", "/", flags=MS_REC | MS_PRIVATE)
                mount("proc", "/proc", "proc", 0)
                send(writer, work())
        except BenchError as error:
            send(writer, error)
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader, "rb") as pipe:
        answer = pipe.read()
    os.waitpid(child, 0)
    result: Result | BenchError = pickle.loads(answer) if answer else BenchError("it gave no result")
    if isinstance(result, BenchError):
        raise result
    return result


def send(fd: int, result: object) -> None:
    with open(fd, "wb") as pipe:
        pickle.dump(result, pipe)


class Cgroups:
    """Stand-ins for cgroups, which leave the machine's own as they are. For use within isolated().

    Each hierarchy is covered by a tmpfs. A stand-in is a folder there, with plain files for its
    limits and a link to every other file of our own real cgroup. So a read of its use or pressure
    costs what it costs in the kernel, plus the link. A member has a file mounted on its
    /proc/PID/cgroup.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.own = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
        self.real: dict[Path, list[Path]] = {}
        self.member_files: dict[str, Path] = {}
        tables = {name: Path("/proc/self", name).read_text() for name in ("mountinfo", "mounts")}
        for name, text in tables.items():
            (folder / name).write_text(text)
        for line in tables["mounts"].splitlines():
            _, point, kind, options, *_ = line.split()
            names = options.split(",") if kind == "cgroup" else [""] * (kind == "cgroup2")
            for _, controllers, path in self.own:
                if controllers.split(",")[0] in names:
                    self.cover(Path(point), path)
        if not self.real:
            raise BenchError("no cgroups are mounted")

    def cover(self, point: Path, own_path: str) -> None:
        real = self.folder / str(len(self.real))
        real.mkdir()
        # In a container, the mount may start at our cgroup.
        own = point / own_path[1:]
        mount(own if own.is_dir() else point, real)
        mount("", real, flags=MS_REMOUNT | MS_BIND | MS_RDONLY)
        mount("cgroups", point, "tmpfs", 0)
        self.real[point] = [file for file in real.iterdir() if file.is_file()]
        self.fill(point, point)
        self.fill(point, own)

    def fill(self, point: Path, cgroup: Path) -> None:
        if (cgroup / "cgroup.procs").is_symlink():
            return
        if cgroup != point:
            self.fill(point, cgroup.parent)
            cgroup.mkdir()
        for file in self.real[point]:
            os.symlink(file, f"{cgroup}/{file.name}")

    def add(self, path: str, limits: Mapping[str, object]) -> None:
        """Of the limits, each hierarchy takes those for which it has a file."""
        for point in self.real:
            self.fill(point, cgroup := point / path[1:])
            for name, value in limits.items():
                if (cgroup / name).is_symlink():
                    (cgroup / name).unlink()
                    (cgroup / name).write_text(f"{value}\n")
        file = self.member_files.setdefault(path, self.folder / f"cgroup{len(self.member_files)}")
        file.write_text("".join(f"{number}:{names}:{path}\n" for number, names, _ in self.own))

    def join(self, path: str) -> None:
        mount(self.member_files[path], "/proc/self/cgroup")

    def hide_mounts(self) -> None:
        """Shows this process the mounts as they were: a real node has no mount for each process."""
        for name in ("mountinfo", "mounts"):
            mount(self.folder / name, f"/proc/self/{name}")
