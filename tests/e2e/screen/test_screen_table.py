"""The table: commands, the order, columns that give way, denied rows, tabs and colours."""
import os
import re

from fake_root import PAGE, column, root
from harness import NOBODY, needs_root
from screen import actor, needs_tmux, show, terminal

pytestmark = needs_tmux
PYTHON = "/home/u/miniconda3/envs/t/bin/python3"
READY = "F10 Quit"


def styles_of(frame, word):
    """The attributes that are set right before the word."""
    return re.search(rf"((?:\x1b\[[\d;]*m)*){re.escape(word)}", frame.styled)[1]


def command_cells(frame, width):
    return width - frame.titles.index("COMMAND")


def test_programs_stand_out_and_folders_go_first(show, root):
    root.process(10, "init")
    root.process(11, "python3", command=[PYTHON, "/home/u/projects/train.py", "--epochs", "90"],
                 rss_pages=(3 << 30) // PAGE)
    root.process(12, "java", rss_pages=(200 << 20) // PAGE,
                 command=["/usr/lib/jvm/17/bin/java", "-Dx=" + "y" * 300, "-jar", "/opt/app.jar"])
    screen = show("--root", root, "--no-panes", ready=READY)
    frame = screen.until("app.jar")
    assert command_cells(frame, 80) == 40
    assert frame.row(11)["COMMAND"] == "python3 train.py --epochs 90"
    assert re.fullmatch(r"java -Dx=y+… app\.jar", frame.row(12)["COMMAND"])
    assert all("\x1b[1m" in styles_of(frame, name) for name in ("python3", "train.py", "app.jar"))
    assert "38;5;134" in styles_of(frame, "3.0G") and "38;5;31" in styles_of(frame, "200M")

    screen.press("Right").until(PYTHON)
    screen.press("Left").until_gone(PYTHON)
    frame = screen.resize(120, 35).until("TIME")
    assert command_cells(frame, 120) >= 40
    screen.resize(250, 35).until(f"{PYTHON} /home/u/projects/train.py --epochs 90")


def test_every_view_of_commands_shows_the_program_and_its_script(show, root):
    root.process(11, "python3", command=[PYTHON, "/home/u/projects/train.py", "--epochs", "90"])
    root.process(12, "java", command=["/usr/lib/jvm/17/bin/java", "-Xmx8g", "-jar", "/opt/app.jar"])
    screen = show("--root", root, "--no-panes", ready=READY)
    for key, tab in [("m", "[Memory]"), ("i", "[I/O]"), ("e", "[Counters]")]:
        screen.press(key).until(lambda frame, tab=tab: tab in frame and " python3 train.py" in frame
                                and frame.search(r" java .*app\.jar$"))


def test_the_arrow_is_on_the_column_that_gives_the_order(show, root):
    root.process(10, "idle")
    root.process(11, "make")
    screen = show("--root", root, "-d", "0.3", ready=READY)
    assert "ALL%" not in screen.until(lambda frame: frame.sorted_by == "CPU%▾" and "0.0" in frame)
    ticks = iter(range(100, 10**6, 100))

    def make_is_first(frame):
        root.process(11, "make", cutime=next(ticks))
        return frame.sorted_by == "ALL%▾" and frame.ids == [11, 10]

    screen.until(make_is_first)
    for key, title in [("i", "ACTIVE/s▾"), ("M", "RSS▾"), ("D", "IO/s▾"), ("S", "sort: as usual▴")]:
        screen.press(key).until(title)


def test_an_order_outside_the_users_list_is_told(show, root):
    root.process(10)
    frame = show("--root", root, "--columns", "pid,name", ready=READY).until("sort: ")
    assert frame.titles.split() == ["PID", "NAME", "sort:", "CPU%▾"]


def test_menus_narrow_and_the_latest_column_stays(show, root):
    root.process(10)
    screen = show("--root", root, "--no-panes", size=(60, 24), ready=READY)
    frame = screen.press("F6", "VIRT").until(lambda frame: "VIRT" in frame.footer)
    assert frame.lines[-3].startswith("─ Sort by") and frame.lines[-2].split()[:2] == ["vsize", "VIRT"]
    screen.press("C-u", "RES", "Enter").until("RSS▾")
    screen.press("F6", "disk-", "Down", "Enter").until("DISK-W/s▾")
    screen.press("F6", "MINF").until(lambda frame: "MINF" in frame.footer)
    screen.click_on("minor_faults").until("MINF/s▾")
    screen.press("F2")
    for title in "TIME", "VIRT", "OOM-SCORE", "WCHAN", "ALLOWED":
        screen.press(title, "Space").until(lambda frame, title=title: title in frame.titles)
    frame = screen.press("Enter").until_gone("Columns of")
    assert "no room: " in frame and frame.ids == [10]


def test_titles_name_columns_in_options(proctop, root):
    root.process(10, vsize=PAGE)
    root.process(11, vsize=2 * PAGE)
    report = root.report(proctop, "-o", "virt", "--columns", "PID,READ/s,WRITE/s,+CHILD,CPU%,TIME")
    assert column(report, "pid") == [11, 10]
    assert [name for name in report["rows"][0] if name != "status"] == [
        "pid", "read", "write", "cpu_children", "cpu", "cpu_time"]


@needs_root
def test_denied_rows_rank_by_what_is_known(proctop, show, root):
    root.process(10, "sleep", pss_kib=141)
    root.process(11, "large", rss_pages=(3 << 30) // PAGE)
    root.process(12, "writer", state="D", rss_pages=(100 << 10) // PAGE)
    for file in "11/io", "11/smaps_rollup", "12/io", "12/smaps_rollup":
        os.chmod(root.path / "proc" / file, 0o600)
    note = "Cannot read 2 processes (ranked by RSS): up to 3.0G of PSS unaccounted"
    screen = show("--root", root, "--view", "memory", user=NOBODY, ready=READY)
    screen.until(lambda frame: frame.ids == [11, 10, 12] and note in frame)
    screen.press("R").until_ids(12, 10, 11)
    screen.press("i").until(lambda frame: frame.ids == [12, 10, 11] and "I/O of 2 processes" in frame)

    written = iter(range(0, 10**9, 8))

    def disk_is_unaccounted(frame):
        root.write("proc/diskstats", f"8 0 sda 0 0 0 0 1 0 {next(written)} 0 0 0 0\n")
        return frame.search(r"\d[KM]/s of disk I/O unaccounted")

    root.write("sys/block/sda/device/model", "disk\n")
    screen.until(disk_is_unaccounted)

    text = root.output(proctop, "-b", "--view", "memory", "--rows", "1", user=NOBODY)
    assert note in text and "large" in text
    assert column(root.report(proctop, "--view", "memory", user=NOBODY), "pid") == [10, 11, 12]

    root.process(13, "large", pss_kib=4)
    text = root.output(proctop, "-b", "--view", "memory", "--group", "name", user=NOBODY)
    assert re.search(r" 4\.0K\+ .* large\n.* 141K .* sleep\n", text), text


def test_every_tab_fits_and_opens_by_the_key_that_it_shows(show, actor):
    screen = show(on=[actor("worker")], size=(200, 24))
    every = re.findall(r"(\w):(\S+)", screen.until("[Processes]").line_with("[Processes]"))
    assert len(every) >= 6
    for key, title in every:
        screen.press(key).until(f"[{title}]")

    line = show().frame().line_with("[Processes]")
    assert re.findall(r"(\w):\w", line) == [key for key, _ in every]
