"""Pages of the hugetlb pool, which are in neither RSS nor PSS, on made-up trees."""
import pytest

from fake_root import column, keyed, root, rows_by
from harness import MIB
from nodes import stand_ins
from screen import needs_tmux, show, terminal

GIB = 1024 * MIB


def pool(root, gib, free_gib, other_gib=0):
    root.write("proc/meminfo",
               keyed(" kB", MemTotal=64 << 20, MemFree=9 << 20, MemAvailable=9 << 20, SwapTotal=8 << 20,
                     SwapFree=7 << 20, Hugepagesize=2048, Hugetlb=gib + other_gib << 20)
               + keyed(HugePages_Total=gib * 512, HugePages_Free=free_gib * 512))


def process(root, pid, name, private_gib=0, shared_gib=0, **more):
    def append(file, **sizes):
        path = f"proc/{pid}/{file}"
        root.write(path, (root.path / path).read_text() + keyed(" kB", **sizes))

    root.process(pid, name, **more)
    append("status", HugetlbPages=private_gib + shared_gib << 20)
    append("smaps_rollup", Shared_Hugetlb=shared_gib << 20, Private_Hugetlb=private_gib << 20)


@pytest.fixture
def node(root):
    """Three backends share 30G, and two guests have 4G each."""
    pool(root, 40, 2)
    process(root, 10, "editor", rss_pages=4096, pss_kib=9000)
    for pid in 11, 12, 13:
        process(root, pid, "postgres", shared_gib=30)
    for pid in 14, 15:
        process(root, pid, "qemu", private_gib=4)
    return root


def test_the_memory_view_puts_their_holders_first(node, proctop):
    report = node.report(proctop, "--view", "memory")

    assert column(report, "name") == 3 * ["postgres"] + 2 * ["qemu"] + ["editor"]
    assert column(report, "hugetlb") == 3 * [30 * GIB] + 2 * [4 * GIB] + [0]
    assert column(node.report(proctop, "--view", "memory", "--sort", "pss"), "name")[0] == "editor"


def test_a_shared_page_counts_once(node, proctop):
    report = node.report(proctop, "--view", "memory", "--group", "name")
    rows = rows_by("name", report["rows"])

    assert (rows["postgres"]["hugetlb"], rows["qemu"]["hugetlb"]) == (30 * GIB, 8 * GIB)
    assert report["totals"][0]["hugetlb"] == report["system"]["hugetlb_used"] == 38 * GIB
    assert report["totals"][0].get("status", {}).get("hugetlb") != "partial"


def test_each_node_has_its_own_shared_pages(node, proctop, stand_ins):
    agent = f"exec {proctop.command()[0]} --agent --root {node}"
    report = proctop.report(*stand_ins(a=agent, b=agent), "--view", "memory", "--group", "name")

    assert rows_by("name", report["rows"])["postgres"]["hugetlb"] == 60 * GIB
    assert report["totals"][0]["hugetlb"] == report["system"]["hugetlb_used"] == 76 * GIB


def test_a_total_is_partial_where_the_pool_has_room_for_several_segments(root, proctop):
    pool(root, 40, 0)
    for pid in 10, 11:
        process(root, pid, "database", shared_gib=20)
    total = root.report(proctop, "--view", "memory")["totals"][0]

    assert (total["hugetlb"], total["status"]["hugetlb"]) == (20 * GIB, "partial")


def test_status_tells_where_smaps_cannot_be_read(node, proctop):
    node.remove("proc/11/smaps_rollup")

    assert column(node.report(proctop, "--view", "memory", "-p", "10,11"), "hugetlb") == [30 * GIB, 0]


def test_pools_of_every_page_size(root, proctop):
    pool(root, 2, 1, other_gib=8)
    for size, pages in (2048, (1024, 512, 0)), (1048576, (8, 3, 1)):
        for file, count in zip(("nr", "free", "resv"), pages):
            root.write(f"sys/kernel/mm/hugepages/hugepages-{size}kB/{file}_hugepages", f"{count}\n")
    system = root.report(proctop)["system"]

    assert (system["hugetlb_total"], system["hugetlb_used"]) == (10 * GIB, 7 * GIB)


def test_text_names_them_only_where_there_are_some(node, proctop):
    assert "  huge 38G/40G  " in (text := node.output(proctop, "-b")) and " HUGETLB " in text
    pool(node, 0, 0)
    assert "huge" not in node.output(proctop, "-b", "--view", "memory").lower()


def test_a_recording_has_them(node, proctop, tmp_path):
    proctop.output("--root", node, "--record", tmp_path / "huge.rec", "-n", 2, "-d", "0.01")
    replayed = proctop.output("--replay", tmp_path / "huge.rec", "-b", "--view", "memory")

    assert "huge 38G/40G" in replayed and " 4.0G" in replayed


@needs_tmux
def test_the_header_has_room_for_the_pool_and_for_swap(node, show):
    assert show("--root", node, ready="huge").frame().lines[2].endswith("huge  38G/40G  swap 1.0G/8.0G")
