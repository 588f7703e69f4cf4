"""What the screen makes of nodes that this machine is not, on made-up trees."""
import itertools

from fake_root import KERNEL_THREAD, root
from screen import needs_tmux, show, terminal

pytestmark = needs_tmux


def until_while_ticking(screen, root, shares, condition):
    """Keeps the CPUs' counters moving, each in its one state, until the screen meets the test."""
    ticks = itertools.count(1000, 10)

    def tick_and_look(frame):
        now = next(ticks)
        root.cpus({cpu: {state: now} for cpu, state in enumerate(shares)})
        return condition(frame)

    return screen.until(tick_and_look)


def test_kernel_threads_can_be_hidden(show, root):
    root.process(1, "init")
    root.process(2, "kthreadd", flags=KERNEL_THREAD, ppid=0, command=[], rss_pages=0)
    screen = show("--root", root, ready=r"\[kthreadd\]")

    screen.press("K").until_ids(1)
    screen.press("K").until_ids(1, 2)


def test_header_shows_cpu_time_that_no_process_explains(show, root):
    root.process(1, "init")
    screen = show("--root", root, ready="init")

    until_while_ticking(screen, root, ["user", "idle"], lambda frame: "unaccounted 50" in frame)


def test_header_lists_each_cpu(show, root):
    root.process(1, "init")
    screen = show("--root", root, "-1", ready="init")

    until_while_ticking(screen, root, ["user", "idle"],
                        lambda frame: frame.search(r"^ +0 ■+ 100% +1 ·+ +0%"))


def test_cpus_view_totals_sockets_and_nodes(show, root):
    root.process(1, "init")
    root.cpus({cpu: {"idle": 1} for cpu in range(4)})
    for cpu in range(4):
        folder = f"sys/devices/system/cpu/cpu{cpu}"
        root.write(f"{folder}/topology/physical_package_id", f"{cpu // 2}\n")
        root.write(f"{folder}/node{cpu % 2}/cpulist", "")
    screen = show("--root", root, "--view", "cpus", "--columns", "cpu_id,cpu", ready=r"\[CPUs\]")
    totals = ["socket 0 +100.0", "socket 1 +50.0", "node 0 +100.0", "node 1 +50.0", "total +75.0"]

    until_while_ticking(screen, root, ["user", "user", "system", "idle"],
                        lambda frame: all(frame.search(total) for total in totals))


def test_grouping_by_user_cgroup_and_subtree(show, root):
    root.process(1, "init", cgroup="0::/init.scope\n", pss_kib=100)
    root.process(20, "shell", uid=4242, cgroup="0::/work\n", pss_kib=200)
    root.process(21, "solver", uid=4242, cgroup="0::/work\n", pss_kib=300, ppid=20)
    screen = show("--root", root, "--columns", "count,pss,name", ready="solver")

    for grouping, row in [("user", r"2 +500K +- +4242"), ("cgroup", r"2 +500K +- +/work"),
                          ("subtree", r"3 +600K +init")]:
        screen.press("g").until("Group by")
        screen.press(*grouping, "Enter").until(lambda frame, row=row: frame.search(row))
