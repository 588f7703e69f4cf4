"""`make static`: one file that runs on a node with no library and no terminfo."""
import json
import os
import shutil
import subprocess

import pytest

from harness import BUILD, needs, needs_root
from optimised import LANGUAGES, compile_source
from screen import needs_tmux, terminal

pytestmark = [pytest.mark.unsanitized, needs_root, needs("unshare", "make")]


@pytest.fixture(scope="module")
def static():
    env = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    made = subprocess.run(["make", "-s", "-C", BUILD, "static"], env=env, capture_output=True,
                          text=True, check=False)
    if "cannot find -l" in made.stderr:
        pytest.skip("needs static libraries")
    assert made.returncode == 0 and "warning" not in made.stderr, made.stderr
    return BUILD / "proctop-static"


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


@needs("g++")
def test_it_unwinds_and_demangles(static, home):
    program = compile_source(home / "shares", *LANGUAGES["cxx"])
    stacks = subprocess.check_output([static, "-f", "folded", "--output", "-", "--", program, "30"],
                                     env={"HOME": home}, text=True)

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
