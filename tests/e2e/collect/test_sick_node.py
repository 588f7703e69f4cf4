"""200 processes that do not answer, on screen: by a real mmap lock, and by files that hang."""
import time

import pytest

from fake_root import root, rows_by
from harness import needs_root
from screen import actor, needs_tmux, show, terminal

pytestmark = [pytest.mark.threaded, needs_tmux]


def assert_quits_at_once(screen):
    began = time.monotonic()
    assert screen.press("q").exit_status() == 0
    assert time.monotonic() - began < 2
    screen.assert_restored()


@needs_root
def test_200_mmap_locks_are_really_held(proctop, show, actor, stall, home):
    stalled = stall(home / "mount", 200).stalled
    well = actor("well", arguments=["an-argument"]).pid
    screen = show("--no-counters", "--columns=pid,state,pss,command", "-o", "pss",
                  on=[*stalled, well], size=(100, 230))
    frame = screen.until(lambda frame: "200 processes do not answer" in frame
                         and frame.search(rf"^ +{well} S +[\d.]+[KM] .*an-argument"))
    assert frame.search(rf"^! +{stalled[0]} D +stuck")
    screen.press("m").until("[Memory]")
    assert_quits_at_once(screen)

    report = proctop.report("-p", f"{stalled[0]},{well}", "--timeout=0.3", "--columns=pid,rss,pss")
    rows = rows_by("pid", report["rows"])
    assert rows[stalled[0]]["rss"] and rows[stalled[0]]["status"] == {"pss": "pending"}
    assert rows[well]["pss"]


@pytest.mark.parametrize("file", ["environ", "cgroup", "limits",  "memory.stat"])
def test_200_files_hang(show, root, file):
    """Each process is a job of its own, by its cgroup or else by its environment."""
    def add(pid, name):
        folder = f"system.slice/slurmstepd.scope/job_{pid}"
        cgroup = "0::/\n" if file == "environ" else f"0::/{folder}/step_0/user\n"
        root.process(pid, name, uid=1000, cgroup=cgroup, rss_pages=20000, session=pid)
        root.write(f"proc/{pid}/environ", f"SLURM_JOB_ID={pid}\0")
        root.write(f"sys/fs/cgroup/{folder}/memory.max", f"{1 << 30}\n")
        return f"sys/fs/cgroup/{folder}/{file}" if "." in file else f"proc/{pid}/{file}"

    root.process(1, "slurmd")
    hanging = [add(pid, "hung") for pid in range(100, 300)]
    for name in hanging:
        root.block(name)
    add(999, "well")
    screen = show("--root", root, "--columns=pid,job,swap,pss,command", "-o", "+pid", ready="well",
                  size=(100, 230))
    screen.until(lambda frame: frame.search(r"^ +999 +999 +0 +512K +well$"))
    screen.press("J").until("[Jobs]")
    # Only 16 cgroups that hang are left behind, so with 200 the figures of all stay pending.
    limit = {"environ": "", "memory.stat": " +… +… "}.get(file, r".* 1\.0G")
    screen.until(lambda frame: frame.search(rf"^ +999 .*512K{limit}"))
    with root.await_reader(hanging[0 if file == "memory.stat" else -1]):
        assert_quits_at_once(screen)
