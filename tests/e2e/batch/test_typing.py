"""What people type, where it depends on the locale, the zone or the screen."""
import os
import subprocess

import pytest

from fake_root import assert_refused, column, root
from harness import needs
from screen import needs_tmux, show, terminal


def refused_begin(proctop, root, text, env):
    """The message that names the moment, which is after the recording."""
    root.output(proctop, "--record", "r", "-b")
    return proctop.run("--replay", "r", "--begin", text, env={"TZ": "UTC", **env})


@needs("localedef")
@pytest.mark.skipif(not os.path.exists("/usr/share/i18n/locales/tr_TR"), reason="needs locale sources")
def test_a_turkish_locale_adds_its_names_and_takes_none_away(proctop, root, home):
    subprocess.run(["localedef", "-f", "ISO-8859-9", "-i", "tr_TR", "./tr"], cwd=home, check=True)
    turkish = {"LOCPATH": str(home), "LC_ALL": "tr"}
    root.process(1, "INIT-Задача")
    root.process(2, "other")
    assert column(root.report(proctop, "-F", "init-задача", env=turkish), "pid") == [1]
    for text in "Cum 03 Nis 2099 15:00:05", "FRIDAY APRIL 3 2099 3:00:05 PM":
        assert_refused(refused_begin(proctop, root, text, turkish), "from 2099-04-03 15:00:05")


@pytest.mark.skipif(not os.path.exists("/usr/share/zoneinfo/Asia/Tokyo"), reason="needs tzdata")
def test_begin_takes_a_zone_by_name(proctop, root):
    root.process(1)
    assert_refused(refused_begin(proctop, root, "2099-04-03 15:00 Asia/Tokyo", {}),
                   "from 2099-04-03 06:00:00")


@pytest.mark.parametrize("path", ["0::/a/b", "4:cpu,cpuacct:/a/b", "/a//b/.", " /a/b\n"])
def test_a_cgroup_as_it_is_pasted(proctop, root, path):
    root.process(1, cgroup="0::/a/b\n")
    root.process(2, cgroup="0::/a\n")
    assert column(root.report(proctop, "-G", path), "pid") == [1]


@needs_tmux
def test_the_screen_filters_in_any_case_and_leaves_a_read_only_config(show, root, home):
    root.process(1, "Übung")
    root.process(2, "other")
    (home / "config").write_text("no-counters\n")
    (home / "config").chmod(0o444)
    screen = show("--root", root, "--config", home / "config", ready="other")

    screen.press("o", "üB", "Enter").until_ids(1)
    screen.press("W").until("read-only")
    assert (home / "config").read_text() == "no-counters\n"


@needs_tmux
def test_a_filter_too_long_for_the_prompt_is_saved_as_whole_characters(proctop, show, root, home):
    root.process(1, "init", command=["é" * 127])
    screen = show("--root", root, "--config", home / "config", ready="éé")

    screen.press("o", "é" * 130, "Enter", "W").until("Saved the settings")
    assert column(root.report(proctop, "--config", home / "config"), "pid") == [1]
