"""`make static`: one file that runs on a node with no library and no terminfo.

The tests of what is shipped run on the program that PROCTOP_INSTALLED names instead, where it is set.
"""
import json
import os
import shutil
import subprocess

import pytest

from feed import Feed
from harness import BUILD, MIB, needs, needs_root
from optimised import LANGUAGES, compile_source
from screen import needs_tmux, terminal

pytestmark = [pytest.mark.unsanitized, needs_root, needs("unshare", "make")]

SMI_REPORT = """<?xml version="1.0" ?>
<nvidia_smi_log>
	<gpu id="00000000:01:00.0">
		<uuid>GPU-a</uuid>
		<fb_memory_usage>
			<used>40 MiB</used>
		</fb_memory_usage>
		<utilization>
			<gpu_util>75 %</gpu_util>
		</utilization>
	</gpu>
</nvidia_smi_log>
"""


@pytest.fixture(scope="module")
def static():
    env = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    made = subprocess.run(["make", "-s", "-C", BUILD, "static"], env=env, capture_output=True,
                          text=True, check=False)
    if "cannot find -l" in made.stderr:
        pytest.skip("needs static libraries")
    assert made.returncode == 0 and "warning" not in made.stderr, made.stderr
    return BUILD / "proctop-static"


@pytest.fixture
def shipped(request, proctop):
    proctop.path = os.environ.get("PROCTOP_INSTALLED") or str(request.getfixturevalue("static"))
    return proctop


def until_row(feed, **values):
    feed.until(lambda report: any(values.items() <= row.items() for row in report["rows"]),
               f"row with {values}")


def in_namespace(setup, *command):
    return ["unshare", "--mount", "sh", "-c", f'{setup} && exec "$@"', "sh", *map(str, command)]


@needs_tmux
@pytest.mark.parametrize("term", ["xterm-256color", "vt100"])
def test_it_draws_on_a_bare_node(static, terminal, home, spawn, term):
    for folder in ("proc", "etc"):
        (home / folder).mkdir()
    (home / "etc/passwd").write_text("keeper:x:0:0::/:/bin/sh\n")
    shutil.copy(static, home / "proctop")
    sleepers = [spawn("sleep", 100).pid for _ in range(2)]
    screen = terminal(*in_namespace(f"mount --bind /proc {home}/proc", "env", f"TERM={term}",
                                    shutil.which("chroot"), home, "/proctop", "-d", 0.1,
                                    "-p", f"{sleepers[0]},{sleepers[1]}"))
    screen.until_ids(*sleepers)
    screen.until(lambda frame: "keeper" in frame and "F10 Quit" in frame
                 and frame.row(sleepers[0]).get("COMMAND") == "sleep 100")
    screen.press("Down").until_selected(sleepers[1])
    assert screen.press("F10").exit_status() == 0
    screen.assert_restored()


def test_what_is_shipped_shows_waits_traffic_files_and_the_node(shipped, spawn, home):
    holder = spawn.workload("holder", cwd=home)
    pid, port = holder.pid, holder.ready[1]

    for view, values in {"waits": {"pid": pid, "wait_kind": "child"},
                         "network": {"pid": pid, "ports": port},
                         "sockets": {"pid": pid, "state": "listen", "local": f"127.0.0.1:{port}"},
                         "files": {"pid": pid, "fd": 10, "size": 3 * MIB},
                         "filesystems": {"mount": "/"},
                         "node": {"name": "cpus", "value": os.cpu_count()}}.items():
        feed = Feed(shipped, spawn, "--view", view, "-p", pid)
        until_row(feed, **values)
        feed.process.terminate()


def test_what_is_shipped_lists_an_ended_process(shipped, spawn):
    sleeper = spawn("sleep", 100)
    feed = Feed(shipped, spawn, "--view", "ended", "-p", sleeper.pid)
    feed.next()
    sleeper.terminate()

    until_row(feed, pid=sleeper.pid, name="sleep")


def test_what_is_shipped_asks_nvidia_smi_for_gpus(shipped, spawn, home):
    (home / "report").write_text(SMI_REPORT)
    (home / "nvidia-smi").write_text('#!/bin/sh\n[ "$1" != pmon ] || exec sleep 100\n'
                                     f"while cat {home}/report; do sleep 1; done\n")
    (home / "nvidia-smi").chmod(0o755)
    (home / "libnvidia-ml.so.1").touch()  # hides the library of a machine that has one
    shipped.env.update(LD_LIBRARY_PATH=str(home), PATH=f"{home}:{os.environ['PATH']}")

    until_row(Feed(shipped, spawn, "--view", "gpus"), uuid="GPU-a", gpu=75, gpu_mem=40 * MIB)


@needs("g++")
def test_what_is_shipped_unwinds_and_demangles(shipped, home):
    program = compile_source(home / "shares", *LANGUAGES["cxx"])
    stacks = shipped.run("-f", "folded", "--output", "-", "--", program, 300).stdout

    assert ";main;model::Step<3>::heavy(long);burn(long) " in stacks


def test_it_asks_getent_for_users_that_are_not_local(static, home, spawn):
    (home / "getent").write_text("#!/bin/sh\ncase $3 in 54321 | remote) "
                                 "echo remote:x:54321:1::/:/bin/sh ;; *) exit 2 ;; esac\n")
    (home / "getent").chmod(0o755)
    known, unknown = (spawn("sleep", 100, user=uid).pid for uid in (54321, 54322))

    def users(*selection):
        command = in_namespace(f"mount --bind {home}/getent /usr/bin/getent", static, "-n1",
                               "-d0.1", "-f", "json", "--columns", "user", "-o", "pid", *selection)
        return [row["user"] for row in json.loads(subprocess.check_output(command))["rows"]]

    assert users("-p", f"{os.getpid()},{known},{unknown}") == ["root", "remote", "54322"]
    assert users("-u", "remote") == ["remote"]
