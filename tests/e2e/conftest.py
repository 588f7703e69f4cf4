"""Fixtures that every end-to-end test shares."""
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, Proctop, Spawner, state_of, wait_for


def pytest_configure():
    """A shell starts background jobs with these ignored, and what we start would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


def pytest_addoption(parser):
    parser.addoption("--lane", choices=["alone", "shared"],
                     help="only the tests marked `alone`, or only the others")


def pytest_collection_modifyitems(config, items):
    if lane := config.getoption("lane"):
        items[:] = [item for item in items
                    if bool(item.get_closest_marker("alone")) == (lane == "alone")]


def pytest_sessionstart():
    os.umask(0o022)  # root obeys no config file that its group may write to


@pytest.fixture(scope="session")
def programs():
    """proctop and the workloads, in a folder that an ordinary user can reach."""
    with tempfile.TemporaryDirectory(prefix="proctop-") as name:
        os.chmod(name, 0o755)
        for program in [BUILD / "proctop", *(BUILD / "tests/workloads").glob("*")]:
            if program.is_file() and os.access(program, os.X_OK):
                os.chmod(shutil.copy(program, name), 0o755)
        yield Path(name)


@pytest.fixture
def home():
    """An empty folder that every user can write to."""
    with tempfile.TemporaryDirectory(prefix="proctop-") as name:
        os.chmod(name, 0o1777)
        yield Path(name)


@pytest.fixture
def proctop(programs, home):
    return Proctop(programs, home)


@pytest.fixture
def spawn(programs):
    spawner = Spawner(programs)
    yield spawner
    spawner.end_all()


@pytest.fixture
def stall(proctop, spawn):
    """Mounts a file system that does not answer. Returns its server, with the PIDs that it holds."""
    if not os.path.exists("/dev/fuse"):
        pytest.skip("needs /dev/fuse")
    # The leak check at exit must stop every thread, which it cannot in state D.
    proctop.env = proctop.traced_env

    def start(folder, count=1, **options):
        folder.mkdir(exist_ok=True)
        server = spawn.workload("stalled_mount", folder, count, **options)
        server.stalled = list(map(int, server.ready))
        wait_for(lambda: all(state_of(pid) == "D" for pid in server.stalled), "state D")
        return server

    return start
