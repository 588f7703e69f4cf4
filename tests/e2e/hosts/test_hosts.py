"""Many nodes, played by scripts: sums across them, the odd one out, and those that misbehave."""
import os
import signal

import pytest

from feed import Feed
from harness import GIB
from nodes import SIMULATED, cause, hosts_listed, simulated, stand_ins, states

REAL = 'exec sh -c "$2"'


def by_host(report):
    return {row["host"]: row for row in report["rows"]}


@pytest.mark.smoke
def test_a_job_is_totalled_across_nodes_whose_clocks_differ(proctop, stand_ins):
    nodes = stand_ins(a=simulated(busy=50), b=simulated(busy=100, skew_s=86400),
                      c=simulated(busy=25, skew_s=-5))
    report = proctop.report(*nodes, "-j", 4711, "--view", "jobs",
                            "--columns", "job,nodes,count,cpu,rss,cpu_alloc,mem_limit")

    assert report["rows"] == [{"job": "4711", "nodes": 3, "count": 48,
                               "cpu": pytest.approx(2800, abs=0.1), "rss": 48 * 100 << 20,
                               "cpu_alloc": 48, "mem_limit": 96 * GIB}]
    assert report["system"]["cpus"] == 48 and report["system"]["mem_total"] == 192 * GIB
    assert report["system"]["cpu"] == pytest.approx(175 / 3, abs=0.1)


def test_several_nodes_make_one_recording(proctop, stand_ins, home):
    nodes = stand_ins(a=simulated(busy=50), b=simulated(busy=100), c="exit 1")
    proctop.output(*nodes, "-j", 4711, "--record", "job.proctop", "-n", 4, "-d", 0.1)
    (report,) = proctop.reports("--replay", "job.proctop", "--every", "1h", "--view", "jobs",
                                "--group", "host", "--columns", "host,count,cpu")

    assert report["rows"] == [{"host": "b", "count": 16, "cpu": pytest.approx(1600, abs=0.1)},
                              {"host": "a", "count": 16, "cpu": pytest.approx(800, abs=0.1)}]


def test_the_odd_node_comes_first_and_says_why(proctop, stand_ins):
    nodes = stand_ins(a=simulated(busy=96), b=simulated(busy=92, skew_s=3600), c=simulated(busy=12),
                      d=simulated(busy=94), e="exit 1")
    report = proctop.report(*nodes, "--view", "hosts", "-j", 4711)
    rows = by_host(report)

    assert list(rows) == ["e", "c", "a", "b", "d"]
    assert rows["c"]["note"] == "tasks' CPU 192%, usual 1488%; CPU 12%, usual 93%"
    assert [rows[name]["note"] for name in "abd"] == ["", "", ""]
    assert rows["b"]["clock_offset"] == pytest.approx(3600, abs=5)
    assert rows["e"]["cpu"] is None and rows["e"]["state"] == "down"
    assert report["totals"][0]["count"] == 64
    assert report["totals"][0]["status"]["count"] == "partial"


def test_text_and_csv_name_the_node_of_each_row(proctop, stand_ins):
    nodes = [*stand_ins(a=simulated(), b=simulated(), c="echo gone >&2"), "-n1", "-d0.1",
             "-p", 1000, "-o", "host"]
    text = proctop.output(*nodes).splitlines()

    assert text[0].startswith("3 nodes, 1 down  ") and "Note: c is down: gone" in text
    assert [line.split()[:2] for line in text if line.endswith(("solver", "NAME"))] == [
        ["HOST", "PID"], ["a", "1000"], ["b", "1000"]]
    assert [line.split(",")[1] for line in proctop.output(*nodes, "-f", "csv").splitlines()] == [
        "host", "a", "b"]


def test_bad_nodes_are_marked_and_block_no_other(proctop, stand_ins, spawn):
    nodes = stand_ins(
        good=simulated(), banner=f"printf 'Welcome\\n\\033[2JMind the quota\\n'; {simulated()}",
        flood="exec yes nonsense", noise="exec cat /dev/urandom", mute="exec sleep 600",
        expired="echo Your password has expired.; exec sleep 600", shouts="yes no 3>&1 >&2",
        silent="exit 0", old="echo \"proctop: unknown option '--agent'\" >&2; exit 2",
        spoilt=f"{SIMULATED} $1 20 90 0 <&0 | {{ head -c 60; exec yes; }}")
    feed = Feed(proctop, spawn, *nodes, "--timeout", "0.5", "-p", 1000, "--columns", "host")
    report = feed.until(lambda report: "connecting" not in states(report).values()
                        and hosts_listed(report) == {"good", "banner"})

    assert cause(report, "banner") == "its login prints: \ufffd[2JMind the quota"
    assert cause(report, "flood").startswith("sends garbage")
    assert cause(report, "noise").startswith("sends garbage")
    assert cause(report, "spoilt").startswith("sends garbage")
    assert cause(report, "mute").startswith("no connection in 3")
    assert cause(report, "expired").endswith("it said: Your password has expired.")
    assert cause(report, "shouts").startswith("sends garbage")
    assert "with no sample" in cause(report, "silent")
    assert "unknown option" in cause(report, "old")


def test_nodes_that_send_sound_frames_and_no_answer_hold_up_no_report(proctop, stand_ins, spawn):
    faults = {"deaf": "no answer to a request in 2", "stuck": "no answer in 2"}
    nodes = stand_ins(good=simulated(), **{name: simulated(fault=name) for name in faults})
    feed = Feed(proctop, spawn, *nodes, "--timeout", "0.5", "-p", 1000, "--columns", "host,pss")

    def was_given_up(name):
        return any(states(report)[name] == "down" and cause(report, name).startswith(faults[name])
                   for report in feed.seen)

    feed.until(lambda _: all(map(was_given_up, faults)))
    assert sum(states(report)["deaf"] == "up" for report in feed.seen) >= 2
    assert "good" in hosts_listed(feed.seen[-1])


def test_a_node_that_floods_is_given_up(proctop, stand_ins, spawn):
    """Frames are counted from one request to the next, so the requests are rare."""
    nodes = stand_ins(good=simulated(), chatty=simulated(fault="chatty"))
    feed = Feed(proctop, spawn, *nodes, "-p", 1000, "--columns", "host,pss", delay=1)
    report = feed.until(lambda report: states(report)["chatty"] == "down")

    assert cause(report, "chatty").startswith("sends far more data") and "good" in hosts_listed(report)


def test_a_node_that_answers_without_reading_is_given_up(proctop, stand_ins, spawn):
    """Its orders come from a loop, and ours are more than a pipe holds."""
    orders = "while printf 'sample\\nend 999999\\n'; do sleep 0.05; done"
    nodes = stand_ins(good=simulated(), full=f"{orders} | {simulated(processes=5000)}")
    feed = Feed(proctop, spawn, *nodes, "--timeout", "0.5", "--group", "host", "--columns", "pss")
    report = feed.until(lambda report: states(report)["full"] == "down")

    assert cause(report, "full").startswith("has not read our request")


def test_a_slow_node_is_waited_for_once_and_recovers(proctop, stand_ins, spawn, home):
    nodes = stand_ins(quick=simulated(), slow=f"echo $$ >pid; {simulated()}")
    feed = Feed(proctop, spawn, *nodes, "--timeout", 1, "-p", 1000, "--columns", "host,cpu")
    feed.until(lambda report: [row["cpu"] is None for row in report["rows"]] == [False, False])
    agent = int((home / "pid").read_text())

    os.kill(agent, signal.SIGSTOP)
    try:
        rows = by_host(feed.until(lambda report: states(report)["slow"] == "slow"))
        assert rows["slow"]["status"] == {"cpu": "stale"} and "status" not in rows["quick"]
        assert min(feed.next()["interval"] for _ in range(4)) < 0.5
    finally:
        os.kill(agent, signal.SIGCONT)
    feed.until(lambda report: {"host": "slow", "cpu": pytest.approx(90, abs=0.1)} in report["rows"])


def test_a_hung_node_is_given_up_and_retries_back_off(proctop, stand_ins, spawn, home):
    nodes = stand_ins(good=simulated(), dead="date +%s.%N >>tries; exit 1",
                      hung=f"echo $$ >>pids; {simulated()}")
    feed = Feed(proctop, spawn, *nodes, "--timeout", "0.5", "--rows", 1)
    feed.until(lambda report: states(report)["hung"] == "up")
    os.kill(int((home / "pids").read_text().split()[-1]), signal.SIGSTOP)

    assert cause(feed.until(lambda report: states(report)["hung"] == "down"), "hung").startswith(
        "no answer in 2")
    feed.until(lambda report: states(report)["hung"] == "up"
               and len((home / "tries").read_text().split()) >= 3)
    first, second, third, *_ = map(float, (home / "tries").read_text().split())
    assert second - first >= 1 and third - second >= 2


def test_nothing_but_the_name_and_a_fixed_command_reaches_ssh(proctop, stand_ins, home):
    nodes = stand_ins(a=f"printf '%s\\n' \"$@\" >words; {REAL}")
    text = "'; touch hit; $(touch hit) `touch hit` -oProxyCommand=touch\\ hit"
    report = proctop.report(*nodes, "-F", text, "--no-counters", "--columns", "name")
    name, command = (home / "words").read_text().splitlines()

    assert states(report) == {"a": "up"} and not (home / "hit").exists()
    assert name == "a" and "touch" not in command and "--no-counters" in command


def test_proctop_is_found_at_a_path_of_any_characters(proctop, stand_ins, home):
    (home / "it's $here! \\ now").symlink_to(proctop.path)
    report = proctop.report(*stand_ins(a=REAL), "--remote-path", "~/it's $here! \\ now",
                            "--no-counters", "--rows", 1)

    assert hosts_listed(report) == {"a"}


def test_a_file_of_hosts_may_be_a_pipe(proctop, stand_ins, spawn, home):
    nodes = stand_ins(n1=simulated(), n2=simulated(), gpu=simulated())[:2]
    os.mkfifo(home / "list")
    spawn("sh", "-c", "printf '\\357\\273\\277# ours\\r\\nn[1-2]\\r\\n\\r\\n' >list", cwd=home)

    assert list(states(proctop.report(*nodes, "--hosts", "@list", "--hosts", "gpu,n1"))) == [
        "n1", "n2", "gpu"]


def test_a_file_of_hosts_may_be_named_with_a_tilde(proctop, stand_ins, home):
    nodes = stand_ins(n1=simulated(), n2=simulated())[:2]
    (home / "machines").write_text("n1:4\nn2:4\n")

    assert list(states(proctop.report(*nodes, "--hosts", "@~/machines"))) == ["n1", "n2"]


@pytest.mark.parametrize("arguments, words", [
    (["--hosts=-oProxyCommand"], "taken for an option"),
    (["--hosts", "a;touch"], "use letters, digits"),
    (["--hosts", "n[4-1]"], "n[01-16,20]"),
    (["--hosts", ""], "no host is named"),
    (["--hosts", "@"], "no file is named"),
    (["--hosts", "@absent"], "cannot read 'absent'"),
    (["--hosts", "a", "--record", "/dev/null"], "several nodes is a folder"),
    (["--hosts", "a", "--root", "/"], "leave one out"),
    (["--hosts", "a", "-A", "-j", "1"], "leave one out"),
    (["-A"], "name it with -j"),
    (["--hosts", "a", "--perf-data", "perf.data"], "another source"),
])
def test_wrong_calls_start_nothing(proctop, home, arguments, words):
    result = proctop.run("--ssh", "touch started", *arguments)

    assert result.returncode == 2 and words in result.stderr and result.stderr.count("\n") == 1
    assert not list(home.iterdir())


def test_an_ssh_that_is_missing_here_is_not_blamed_on_the_node(proctop):
    result = proctop.run("--ssh", "no-such-ssh", "--hosts", "a,b")

    assert result.returncode == 1 and "no node can be reached" in result.stderr
    assert "no-such-ssh" in result.stderr
