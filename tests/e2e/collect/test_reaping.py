"""Ending processes, in orders of events that real processes meet only by chance."""
import pytest

from fake_root import FakeRoot
from harness import MIB, row_of

COLUMNS = ["--columns", "pid,cpu_children,cpu_with_children,children_write"]
MAKE, DRIVER, COMPILER = 10, 20, 30


@pytest.fixture
def build(home):
    """make runs a driver, which runs a compiler that has used 5 s and written 64 MiB."""
    root = FakeRoot(home / "root")
    root.process(MAKE, "make")
    root.process(DRIVER, "cc", ppid=MAKE)
    root.process(COMPILER, "cc1", ppid=DRIVER, utime=500, io={"wchar": 64 * MIB})
    return root


def reap_all(root):
    """The compiler used another 0.1 s and wrote another MiB after it was last seen."""
    root.remove(f"proc/{COMPILER}")
    root.remove(f"proc/{DRIVER}")
    root.process(MAKE, "make", cutime=510, cminflt=1000, io={"wchar": 65 * MIB})
    (root.path / f"proc/{MAKE}/task/{MAKE}").unlink()  # its thread has figures of its own
    root.write(f"proc/{MAKE}/task/{MAKE}/io", "rchar: 0\nwchar: 0\n")


def assert_only_the_rest_is_credited(root, report):
    make = row_of(report, MAKE)
    assert make["cpu_children"] == root.rate(10)
    assert make["children_write"] == root.rate(MIB)


def test_child_and_grandchild_end_together(proctop, build):
    (report,) = build.play(proctop, COLUMNS, lambda: reap_all(build))
    assert_only_the_rest_is_credited(build, report)


def test_grandchild_ends_just_after_its_parent_was_last_read(proctop, build):
    def vanish():
        build.remove(f"proc/{COMPILER}/stat")
        build.process(MAKE, "make", minflt=1)  # a changed record has the time of its own read

    _, report = build.play(proctop, COLUMNS, vanish, lambda: reap_all(build))
    assert_only_the_rest_is_credited(build, report)


def test_process_that_looked_dead_for_a_moment_gets_its_pss_back(proctop, build):
    """A thread that calls exec makes the main thread a zombie, and then takes its place."""
    reports = build.play(proctop, ["--columns", "pid,pss"],
                         lambda: build.process(MAKE, "make", state="Z"),
                         lambda: build.process(MAKE, "make", pss_kib=100))
    assert [row_of(report, MAKE) for report in reports] == [{"pid": MAKE, "pss": 0},
                                                            {"pid": MAKE, "pss": 100 * 1024}]
