"""As root: config files and paths in which another user has a hand."""
import os
import subprocess

import pytest

from fake_root import assert_refused, root
from harness import NOBODY, needs_root
from screen import needs_tmux, show, terminal

pytestmark = needs_root

ALICE, BOB = NOBODY, NOBODY - 1
CONFIG = "view = memory\n"
WRITERS = {"output": "-n1 -f csv --output {}", "metrics": "-n1 -f prometheus --output {}",
           "summary": "--no-counters --summary {} -- true", "record": "-n1 --record {}",
           "folder": "-n1 --record {}/"}
each_writer = pytest.mark.parametrize("writer", WRITERS)


def give(path, uid):
    os.chown(path, uid, uid, follow_symlinks=False)
    return path


def folder(path, uid=0):
    path.mkdir()
    return give(path, uid)


def file(path, uid=0, text=CONFIG):
    path.write_text(text)
    return give(path, uid)


def link(path, target, uid):
    path.symlink_to(target)
    return give(path, uid)


@pytest.fixture
def write(proctop, root):
    root.process(1)

    def run(writer, path, **options):
        place = [] if writer == "summary" else ["--root", root, "-d.01"]
        return proctop.run(*place, *WRITERS[writer].format(path).split(), **options)
    return run


def assert_distrusted(result, writer, *words):
    assert_refused(result, "root does not trust", *words, status=result.returncode)
    assert result.returncode in ([125] if writer == "summary" else [1, 2])


@each_writer
def test_a_users_link_does_not_lead_out_of_their_folders(write, home, writer):
    vault, hers = folder(home / "vault"), folder(home / "alice", ALICE)
    file(vault / "precious")
    link(hers / "way", vault, ALICE)
    assert_distrusted(write(writer, hers / "way/new"), writer, "'way'", f"uid {ALICE}")
    for target in "precious", "new":
        result = write(writer, link(hers / target, vault / target, ALICE))
        assert result.returncode and "link" in result.stderr
    assert write(writer, link(hers / "up", "..", ALICE)).returncode
    assert os.listdir(vault) == ["precious"] and (vault / "precious").read_text() == CONFIG


@each_writer
def test_plain_uses_under_sudo_work(write, home, writer):
    hers, scratch = folder(home / "alice", ALICE), folder(home / "scratch", ALICE)
    link(hers / "scratch", "../scratch", ALICE)
    link(home / "roots", hers, 0)
    for path in hers / "a", hers / "a", hers / "scratch/b", hers / "scratch/b", "roots/c":
        result = write(writer, path, env={"HOME": str(hers)})
        assert result.returncode == 0, result.stderr
    assert all(path.stat().st_size for path in (hers / "a", scratch / "b", hers / "c"))


@pytest.mark.parametrize("writer", ["output", "metrics", "summary"])
def test_what_was_planted_in_a_shared_folder(write, home, writer):
    os.link(file(folder(home / "vault") / "precious"), home / "hard")
    assert_distrusted(write(writer, "hard"), writer, "hard link")
    os.mkfifo(home / "pipe")
    for planted in give(home / "pipe", BOB), file(home / "plain", BOB):
        assert_distrusted(write(writer, planted, env={"SUDO_UID": str(ALICE)}), writer, BOB)
    assert (home / "hard").read_text() == (home / "plain").read_text() == CONFIG

    file(home / "plain", BOB, "old\n" * 9999)
    assert write(writer, "plain", env={"SUDO_UID": str(BOB)}).returncode == 0
    assert "old\n" not in (home / "plain").read_text() and (home / "plain").stat().st_uid == BOB


def test_a_planted_recording_folder(write, home):
    assert_distrusted(write("folder", folder(home / "logs", BOB)), "folder", "'logs'")
    assert not os.listdir(home / "logs")


def test_links_of_two_users_and_loops(write, home):
    his = folder(home / "bob", BOB)
    link(home / "first", link(home / "second", his, BOB), ALICE)
    assert_distrusted(write("output", "first/x"), "output", "'first'")
    assert "levels of symbolic links" in write("output", link(home / "loop", "loop", 0)).stderr


@pytest.mark.parametrize("writer", ["output", "metrics"])
def test_descriptors_are_ours_to_name_but_not_a_users(write, home, spawn, writer):
    result = write(writer, "/dev/stdout")
    assert result.returncode == 0 and "root" in result.stdout
    with file(home / "precious").open() as readable:
        holder = spawn.workload("actor", "holder", user=ALICE, stderr=readable)
    link(home / "out", f"/proc/{holder.pid}/fd/2", ALICE)
    assert_distrusted(write(writer, "out"), writer)
    assert (home / "precious").read_text() == CONFIG


def test_a_link_that_is_swapped_in_meanwhile_is_never_followed(write, home, spawn):
    hers = folder(home / "alice", ALICE)
    file(folder(home / "vault") / "out")
    swaps = ("import os\nwhile True:\n os.symlink('../vault/out', 'new'); os.rename('new', 'out')\n"
             " open('new', 'w').close(); os.rename('new', 'out')")
    spawn("/usr/bin/python3", "-c", swaps, cwd=hers, user=ALICE)
    outcomes = []
    while len(outcomes) < 20 or len(set(outcomes)) < 2:
        outcomes.append(write("output", hers / "out").returncode)
        assert len(outcomes) < 1000
    assert (home / "vault/out").read_text() == CONFIG


SPOILERS = {"her file": lambda path: give(path, ALICE),
            "her folder": lambda path: give(path.parent, ALICE),
            "her home": lambda path: give(path.parents[3], ALICE),
            "open file": lambda path: path.chmod(0o664),
            "open folder": lambda path: path.parent.chmod(0o777),
            "her link": lambda path: link(path, path.rename(path.with_name("real")), ALICE)}


@pytest.mark.parametrize("spoiler", SPOILERS)
def test_a_config_that_another_user_can_change(proctop, root, home, spoiler):
    (home / "h/.config/proctop").mkdir(parents=True)
    path = file(home / "h/.config/proctop/config", text="no such option\n")
    arguments = ["--root", root, "-n1", "-d.01"]
    places = [{"HOME": str(home / "h")}, {"XDG_CONFIG_HOME": str(home / "h/.config")}]
    assert_refused(proctop.run(*arguments, env=places[0]), "config:1")

    SPOILERS[spoiler](path)
    for env in places:
        result = proctop.run(*arguments, env=env)
        assert result.returncode == 0 and "PID" in result.stdout
        assert result.stderr.count("\n") == 1
        assert f"root ignores the config file {path}" in result.stderr and "sudo -H" in result.stderr
    assert_refused(proctop.run(*arguments, "--config", path), "root does not trust", path)
    assert_refused(proctop.run(*arguments, env=places[0], user=ALICE), "config:1")


def test_root_can_vouch_for_a_users_config(proctop, root, home):
    with file(home / "config", ALICE, "view = memory\n").open() as config:
        command = proctop.command("--root", root, "-n1", "-d.01", "-fjson", "--config=/dev/stdin")
        assert b'"memory"' in subprocess.check_output(command, stdin=config, env=proctop.env)
    assert root.report(proctop, "--config=/dev/null")["view"] == "processes"


@needs_tmux
def test_the_screen_tells_of_an_ignored_config_and_saves_nothing_there(show, root, home):
    root.process(1, "init")
    hers = folder(home / "alice", ALICE)
    (hers / ".config/proctop").mkdir(parents=True)
    precious = file(home / "precious")
    link(hers / ".config/proctop/config", precious, ALICE)
    screen = show("--root", root, env={"HOME": hers}, ready="Root ignores the config file")
    screen.until("[Processes]")
    screen.press("W").until("Cannot save as root; use sudo -H")
    assert precious.read_text() == CONFIG
