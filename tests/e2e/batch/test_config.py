"""The config file: where it is, what batch takes from it, and how people write it."""
import os
import subprocess

import pytest

from fake_root import assert_refused, column, root

PLAIN = "# mine\nview = memory\ncolumns = pid,name\nsort = +pid\nfilter = café\nhide-kernel = yes\n"


@pytest.fixture
def node(root):
    for pid, name in (1, "init"), (20, "café"), (30, "café #2"):
        root.process(pid, name)
    return root


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


@pytest.mark.parametrize("text", [
    PLAIN, PLAIN.rstrip(), PLAIN.replace("\n", "\r\n"), PLAIN.replace("\n", "\r"),
    PLAIN.replace(" = ", "="), PLAIN.replace(" = ", "\t=\t"), PLAIN.replace("\n", " \n\n  "),
    PLAIN.replace("\n", "  # why\n"), PLAIN.replace("# ", "; "), PLAIN.replace(",", ", "),
    PLAIN.replace("café", '"café"'), PLAIN.replace("café", "'café' # why"),
    PLAIN.replace("view = memory", "View = Memory"), PLAIN.replace("view", "--view"),
    PLAIN.replace("hide-kernel = yes", "hide_kernel"), PLAIN.replace("yes", "TRUE"),
    PLAIN.replace("columns", "columns.memory"), "view = io\n" + PLAIN,
    PLAIN.replace(" = ", "\u00a0=\u00a0"), PLAIN.replace("café", "“café”"),
    PLAIN.encode("utf-8-sig"),
], ids=range(21))
def test_files_as_people_save_them(proctop, node, home, text):
    report = node.report(proctop, "--config", save(home / "config", text))
    assert report["view"] == "memory"
    assert report["rows"] == [{"pid": 30, "name": "café #2"}, {"pid": 20, "name": "café"}]


def test_a_file_that_w_wrote_in_version_0_1_opens_whole(proctop, node, home):
    text = ("record-age = 7200\nrecord-size = 500000\n"
            'delay = 1.125s\nview = processes\ngroup = none\nuser = !4242\nfilter = "é #"\n'
            "threads = no\nhide-idle = no\nhide-kernel = no\ncommand-line = yes\nno-panes = no\n"
            "columns.processes = +cgroup\nsort.processes = -pid\n")
    report = node.report(proctop, "--config", save(home / "config", text))
    assert (column(report, "pid"), column(report, "cgroup")) == ([30], ["/"])


def test_quotes_keep_a_hash(proctop, node, home):
    config = save(home / "config", 'filter = "é #2"\ncolumns = pid\n')
    assert node.report(proctop, "--config", config)["rows"] == [{"pid": 30}]


@pytest.mark.parametrize("line, words", [
    ("dealy = 2", ["'dealy'", "'delay'"]), ("delay = fast", ["delay", "'fast'"]),
    ("delay", ["delay = TIME"]), ("delay: 2", ["option = value"]), ("delay 2", ["option = value"]),
    ("= 2", ["option"]), ("[general]", ["[general]"]), ("threads = maybe", ["'maybe'"]),
    ("view = memroy", ["'memory'"]), ("columns = pid,rsss", ["'rsss'", "'rss'"]),
    ("sort.io = raed", ["'raed'", "'read'"]), ("sort.oi = read", ["'oi'"]),
    ("delay.io = 2", ["only columns and sort"]), ("output = x", ["command line"]),
    ("events = page-fualts", ["'page-faults'"]), ("filter = " + "x" * 9999, ["too long"]),
    ("view = a\0b", ["UTF-8"]), (b"filter = caf\xe9", ["UTF-8"]),
], ids=lambda value: ascii(value)[:24])
def test_a_wrong_line_is_named_with_its_place(proctop, root, home, line, words):
    save(home / "config", b"# caf\xe9\r\n\r\n" + (line if isinstance(line, bytes) else line.encode()))
    assert_refused(proctop.run("--root", root, "-n1", "--config", "config"), "config:3: ", *words)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32"])
def test_wide_encodings_are_named(proctop, root, home, encoding):
    save(home / "config", PLAIN.encode(encoding))
    assert_refused(proctop.run("--root", root, "-n1", "--config", "config"), "config:1", "UTF-8")


@pytest.mark.parametrize("path, cause", [(".", "directory"), ("/dev/zero", "too large")])
def test_what_is_no_config_file(proctop, root, path, cause):
    assert_refused(proctop.run("--root", root, "-n1", "--config", path), path, cause)


def test_batch_ignores_saved_views_unless_the_file_is_named(proctop, node, home):
    untouched = node.report(proctop)
    config = save(home / ".config/proctop/config", PLAIN + "group = user\nrows = 1\nthreads = on\n")
    report = node.report(proctop)
    assert (report["view"], report["rows"]) == ("processes", untouched["rows"])
    assert node.report(proctop, "--config", config)["view"] == "memory"


def test_the_command_line_overrides_the_file(proctop, node, home):
    config = save(home / "config", PLAIN)
    report = node.report(proctop, "-o", "-pid", "--config", config, "-F", "", "--columns", "pid")
    assert report["rows"] == [{"pid": 1}, {"pid": 20}, {"pid": 30}]


def test_users_on_the_command_line_replace_the_saved_ones(proctop, root, home):
    for pid in 1, 2, 3:
        root.process(pid, "a", uid=5000 + pid)
    config = save(home / "config", "columns = pid\nsort = -pid\nuser = !5001\nuser = 5001, 5002\n")
    for arguments, pids in ((), [1, 2]), (("-u", "5003"), [3]), (("-u", ""), [1, 2, 3]):
        assert column(root.report(proctop, "--config", config, *arguments), "pid") == pids


def test_saved_columns_belong_to_their_view(proctop, node, home):
    report = node.report(proctop, "--config", save(home / "config", PLAIN), "--view", "io")
    assert "disk_read" in report["rows"][0]


def draw_once(proctop, node):
    """Runs it in a terminal whose buffer holds the one small screen."""
    outer, inner = os.openpty()
    with open(outer, "rb"), open(inner, "rb"):
        return subprocess.run(proctop.command("--root", node, "-n1", "-d.01", "--no-counters"),
                              env={**proctop.env, "TERM": "xterm"}, stdin=inner, stdout=inner,
                              stderr=subprocess.PIPE, text=True, timeout=60, check=False)


def test_columns_saved_on_a_node_with_other_events_do_not_stop_the_screen(proctop, node, home):
    text = "events = page-faults\ncolumns.counters = pid,cycles_total\nsort = -instructions\n"
    config = save(home / ".config/proctop/config", text)
    result = draw_once(proctop, node)
    assert (result.returncode, result.stderr) == (0, "")
    assert_refused(proctop.run("--root", node, "-n1", "--config", config), "config:3", "instruct")

    save(config, text.replace("_total", "_total,rsss"))
    result = draw_once(proctop, node)
    assert result.returncode == 2 and "config:2: unknown column 'rsss'" in result.stderr


def test_where_the_file_is_looked_for(proctop, node, home):
    in_home = save(home / ".config/proctop/config", "one\n")
    in_xdg = save(home / "xdg/proctop/config", "two\n")
    for xdg, path in ("", in_home), ("xdg", in_home), (str(home / "xdg"), in_xdg):
        assert_refused(proctop.run("--root", node, "-n1", env={"XDG_CONFIG_HOME": xdg}), path)
    assert len(node.report(proctop, env={"HOME": ""})["rows"]) == 3
    assert proctop.output("--help").startswith("Usage")


def test_nothing_is_written_unasked(proctop, node, home):
    node.report(proctop)
    assert not list(home.iterdir())
