"""--hosts through the real ssh, to an sshd for each node."""
import signal
import tempfile
from pathlib import Path

import pytest

from feed import Feed
from harness import Proctop, Spawner, needs, needs_root, wait_for
from nodes import Cluster, cause, hosts_listed, states
from screen import needs_tmux, show, terminal

pytestmark = [needs_root, needs("ssh", "ssh-keygen", "/usr/sbin/sshd", "unshare")]


@pytest.fixture(scope="module")
def cluster(programs):
    spawn = Spawner(programs)
    with tempfile.TemporaryDirectory(prefix="proctop-") as name:
        folder = Path(name)
        env = {**Proctop(programs, folder).env, "PATH": f"{programs}:/usr/bin:/bin"}
        made = Cluster(folder, spawn, env)
        try:
            (folder / "banner").write_text("Authorised users only.\n")
            made.add("n1")
            made.add("n2", f"Banner {folder}/banner", clock_s=86400)
            made.name("keyless", made.ports["n1"], "PubkeyAuthentication no")
            made.name("stranger", made.ports["n1"], "HostKeyAlias unknown")
            yield made
        finally:
            spawn.end_all()
            made.closed.close()


def test_one_table_holds_each_nodes_own_processes(proctop, cluster):
    report = proctop.report("--ssh", cluster.ssh, "--hosts", "n[1-2]", "-F", "worker-n",
                            "--columns", "host,pid,name,user,cpu,pss,command")

    assert states(report) == {"n1": "up", "n2": "up"}
    assert [(row["host"], row["name"], row["command"]) for row in report["rows"]] == [
        ("n1", "worker-n1", "./worker-n1 600"), ("n2", "worker-n2", "./worker-n2 600")]
    assert len({row["pid"] for row in report["rows"]}) == 1
    # PSS is read only on demand, and a rate needs the node's own clock: n2's is a day ahead.
    assert all(row["pss"] > 0 and row["cpu"] == 0 and row["user"] == "root" and "status" not in row
               for row in report["rows"])


def test_counters_are_opened_on_the_nodes(proctop, cluster):
    report = proctop.report("--ssh", cluster.ssh, "--hosts", "n1", "-F", "proctop-agent",
                            "-e", "context-switches")

    (agent,) = report["rows"]
    assert agent["context-switches"] > 0


def test_events_keep_their_names_and_modes_on_the_nodes(proctop, cluster):
    """Switches happen in kernel mode only, so a node that has lost the :u would count some."""
    report = proctop.report("--ssh", cluster.ssh, "--hosts", "n1", "-F", "proctop-agent", "-e",
                            "software/config=3,name=switches/,{cs}:u,{cs}")

    (agent,) = report["rows"]
    assert agent["switches"] > 0 and agent["cs_2"] > 0
    assert agent["cs"] is None and agent["status"]["cs"] == "unsupported"


def test_each_failure_of_ssh_has_its_cause(proctop, cluster):
    report = proctop.report("--ssh", cluster.ssh, "--hosts", "unused,keyless,stranger,n1")

    assert hosts_listed(report) == {"n1"}
    assert cause(report, "unused") == "ssh: Connection refused"
    assert "needs a key" in cause(report, "keyless")
    assert "check it with ssh stranger" in cause(report, "stranger")


def test_a_node_without_proctop_says_what_to_do(proctop, cluster):
    result = proctop.run("--ssh", cluster.ssh, "--hosts", "n1", "--remote-path", "no; touch it'")

    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr == ("proctop: n1: proctop was not found there: install it, "
                             "or give --remote-path\n")


def test_a_node_is_killed_and_comes_back(proctop, cluster, spawn):
    feed = Feed(proctop, spawn, "--ssh", cluster.ssh, "--hosts", "n1,n2", "-F", "worker-n",
                "--view", "memory", "--columns", "host,rss,cpu")
    assert "status" not in feed.until(lambda report: len(report["rows"]) == 2)["totals"][0]

    cluster.kill("n2")
    report = feed.until(lambda report: states(report)["n2"] == "down")
    assert hosts_listed(report) == {"n1"} and cause(report, "n2")
    assert report["totals"][0]["status"]["rss"] == "partial"

    cluster.boot("n2")
    report = feed.until(lambda report: [row["cpu"] for row in report["rows"]] == [0, 0])
    assert states(report) == {"n1": "up", "n2": "up"}


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_agents_end_with_the_viewer(proctop, cluster, spawn, ending):
    wait_for(lambda: not cluster.agents(), "earlier agents to end")
    feed = Feed(proctop, spawn, "--ssh", cluster.ssh, "--hosts", "n1,n2", "--rows", 1)
    feed.until(lambda report: set(states(report).values()) == {"up"})
    assert len(cluster.agents()) == 2

    feed.process.send_signal(ending)
    wait_for(lambda: not cluster.agents(), "the agents to end")


@needs_tmux
def test_ssh_never_writes_on_the_screen(show, cluster):
    # With these options first, ssh would ask for a password, and about the host key.
    screen = show("--ssh", f"{cluster.ssh} -o BatchMode=no", "--hosts", "keyless,stranger,n2",
                  "--view", "hosts", size=(160, 24))
    frame = screen.until(lambda frame: "3 nodes, 2 down  " in frame)

    assert "needs a key" in frame.line_with("!keyless")
    assert "password:" not in frame.line_with("'s pass") and "yes/no" not in frame
    assert "Authorised" not in frame
    assert screen.press("q").exit_status() == 0
    screen.assert_restored()
    assert screen.frame().text.split() == "the shell was here".split()
