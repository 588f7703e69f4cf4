"""A made-up tree shaped like Linux 3.10's, as on CentOS 7, through every view."""
import pytest

from fake_root import PAGE, column, keyed, root, rows_by
from harness import MIB
from screen import needs_tmux, show, terminal

JOB = "slurm/uid_1000/job_42"
MAPPING = "Size Rss Pss Shared_Clean Shared_Dirty Private_Clean Private_Dirty Anonymous Swap".split()


def mapping(line, *kibibytes):
    return f"{line}\n" + keyed(" kB", **dict(zip(MAPPING, kibibytes))) + "VmFlags: rd mr mw me\n"


def add_process(root, pid, name, uid, cgroup):
    root.process(pid, name, uid=uid, rss_pages=3 * MIB // PAGE, cgroup="".join(
        f"{number}:{controllers}:/{cgroup}\n"
        for number, controllers in [(4, "memory"), (3, "cpuset"), (2, "cpuacct,cpu")]
    ) + "1:name=systemd:/system.slice/slurmd.service\n")
    root.remove(f"proc/{pid}/smaps_rollup")
    root.write(f"proc/{pid}/smaps",
               mapping(f"00400000-00600000 r-xp 00000000 08:01 77 /bin/{name}",
                       2048, 2048, 1024, 2048, 0, 0, 0, 0, 0)
               + mapping("7f0000000000-7f0000200000 rw-p 00000000 00:00 0 [stack:21]",
                         2048, 1024, 1024, 0, 0, 0, 1024, 1024, 64))
    root.write(f"proc/{pid}/status",
               keyed(Name=name, Tgid=pid, Pid=pid, Uid="\t".join([str(uid)] * 4))
               + keyed(" kB", VmRSS=3072, VmSwap=64) + keyed(Cpus_allowed_list="0-1"))
    root.write(f"proc/{pid}/fdinfo/3", "pos:\t2\nflags:\t0100000\n")


def devices(root, sectors, received):
    root.write("proc/diskstats", f"   8  0 sda 10 0 {sectors} 5 0 0 0 0 0 5 5\n"
                                 f"   8  1 sda1 10 0 {sectors} 5 0 0 0 0 0 5 5\n")
    root.write("proc/net/dev", f"Inter-|\n face |\n  eth0:{received}" + " 0" * 15 + "\n")


@pytest.fixture
def old(root):
    root.write("proc/meminfo", keyed(" kB", MemTotal=8 << 20, MemFree=2 << 20, Buffers=0,
                                     Cached=3 << 20, SwapTotal=1 << 20, SwapFree=1 << 20,
                                     Shmem=0, SReclaimable=1 << 20,
                                     **{"Active(file)": 1 << 20, "Inactive(file)": 2 << 20}))
    root.write("proc/vmstat", "pswpin 0\npswpout 0\n")
    root.write("proc/self/mountinfo", "".join(
        f"{number} 0 0:{number} / /sys/fs/cgroup/{folder} rw - cgroup cgroup rw,{controllers}\n"
        for number, folder, controllers in [(1, "memory", "memory"), (2, "cpuset", "cpuset"),
                                            (3, "cpu,cpuacct", "cpuacct,cpu")]))
    for name, text in {"memory.limit_in_bytes": 200 * MIB, "memory.usage_in_bytes": 90 * MIB,
                       "memory.stat": f"total_cache {40 * MIB}\ntotal_rss {50 * MIB}",
                       "memory.oom_control": "oom_kill_disable 0\nunder_oom 0"}.items():
        root.write(f"sys/fs/cgroup/memory/{JOB}/{name}", f"{text}\n")
    root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854775807\n")
    root.write(f"sys/fs/cgroup/cpuset/{JOB}/cpuset.cpus", "1\n")
    root.write("sys/block/sda/device/model", "disk\n")
    root.write("sys/class/net/eth0/device/vendor", "0x8086\n")
    devices(root, 0, 0)
    add_process(root, 1, "systemd", 0, "")
    add_process(root, 20, "solver", 1000, f"{JOB}/step_0")
    root.write("data", "four")
    (root.path / "proc/20/fd").mkdir()
    (root.path / "proc/20/fd/3").symlink_to(root.path / "data")
    return root


def unknown(row):
    return {name for name, reason in row["status"].items() if reason == "unsupported"}


def test_what_the_kernel_has_is_right_and_the_rest_is_unsupported(proctop, old):
    def report(view, *arguments):
        return old.report(proctop, "--view", view, *arguments)

    memory = report("memory")
    row = rows_by("pid", memory["rows"])[20]
    assert (row["rss"], row["pss"], row["uss"], row["swap"]) == (3 * MIB, 2 * MIB, MIB, 64 << 10)
    assert unknown(row) >= {"pss_anon", "pss_file", "pss_shmem"}
    assert memory["system"]["mem_available"] == 6 << 30
    assert unknown(memory["system"]) >= {"pressure_cpu", "pressure_memory", "pressure_io"}

    (job,) = report("jobs")["rows"]
    assert (job["job"], job["cpu_alloc"], job["pss"]) == ("42", 1, 2 * MIB)
    assert (job["mem_limit"], job["mem_charged"]) == (200 * MIB, 50 * MIB)
    assert unknown(job) >= {"oom_kills", "pressure_memory"}

    assert column(report("maps", "-p20"), "pss") == [MIB, MIB]
    assert column(report("files", "-p20"), "offset") == [2]
    assert column(report("cpus"), "cpu_id") == [0, 1]
    assert column(report("io", "-p20"), "read_total") == [0]
    assert column(report("counters", "-p20", "-H"), "tid") == [20]


def test_devices(proctop, old):
    (report,) = old.play(proctop, ["--view", "devices"], lambda: devices(old, 2048, MIB))
    assert {row["device"]: row["read"] for row in report["rows"]} == {
        "sda": old.rate(MIB), "eth0": old.rate(MIB)}


def test_every_format_and_a_recording(proctop, old):
    for form in "text", "csv", "top":
        assert "solver" in old.output(proctop, "-f", form)
    assert f" {2 * MIB}\n" in old.output(proctop, "-f", "prometheus")
    live = old.report(proctop, "--view=jobs", "--record=r")
    assert live["rows"] == proctop.report("--view=jobs", "--replay", "r")["rows"]


@needs_tmux
def test_the_screen(show, old):
    screen = show("--root", old, "-p20", ready="solver")
    for key, sign in [("m", "[Memory]"), ("Enter", "/bin/solver"), ("Escape", "[Memory]"),
                      ("Tab", "[I/O]"), ("Enter", "/data"), ("Escape", "[I/O]"),
                      ("Tab", "[Counters]"), ("J", "200M"), ("C", "[CPUs]")]:
        screen.press(key).until(sign)
