"""TCP traffic and sockets of real processes, on loopback in a network namespace of the test's own."""
import ast
import csv
import ctypes
import fcntl
import os
import socket
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from fake_root import root  # noqa: F401
from harness import MIB, NOBODY, needs, needs_root, row_of, status_of
from nodes import stand_ins  # noqa: F401
from recording_reader import read_samples
from screen import needs_tmux, show, terminal  # noqa: F401
from watching import watch  # noqa: F401

pytestmark = needs_root

CLONE_NEWNET = 0x40000000
SIOCSIFFLAGS = 0x8914
# Runs each line of its input, and prints the value of `answer`.
TALKER = """
import os, sys
from socket import *

def listen(port, address="127.0.0.1"):
    return create_server((address, port), family=AF_INET6 if ":" in address else AF_INET)

def connect(port, address="127.0.0.1"):
    return create_connection((address, port))

def fill(sender):
    sender.setblocking(False)
    try:
        while True:
            sender.send(bytes(65536))
    except BlockingIOError:
        pass

def hand_over():
    'The child takes the further lines, and the parent sleeps.'
    if os.fork():
        os.wait()
    return os.getpid()

while line := sys.stdin.readline():
    answer = None
    exec(line)
    print(repr(answer), flush=True)
"""


class Talker:
    def __init__(self, process):
        self.process = process
        self.pid = process.pid

    def begin(self, line):
        print(line, file=self.process.stdin, flush=True)

    def end(self):
        return ast.literal_eval(self.process.stdout.readline())

    def do(self, line):
        self.begin(line)
        return self.end()


@pytest.fixture(autouse=True)
def own_network():
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/self/ns/net") as home:
        if libc.unshare(CLONE_NEWNET) != 0:
            pytest.skip("needs a network namespace")
        with socket.socket() as handle:
            fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", 1))
        yield
        assert libc.setns(home.fileno(), CLONE_NEWNET) == 0


@pytest.fixture
def talker(spawn):
    def start(line="pass", user=NOBODY, wrapper=()):
        started = Talker(spawn(*wrapper, sys.executable, "-IS", "-c", TALKER, user=user, text=True,
                               stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        started.do(line)
        return started

    return start


def connected(talker, port, user=NOBODY):
    """A server and its client, each with the socket `s`."""
    server = talker(f"l = listen({port})", user)
    client = talker(f"s = connect({port})", user)
    server.do("s = l.accept()[0]")
    return server, client


def send(sender, receiver, size):
    sender.begin(f"s.sendall(bytes({size}))")
    assert receiver.do(f"answer = len(s.recv({size}, MSG_WAITALL))") == size
    sender.end()


def total_of(report, name):
    (row,) = [row for row in report["totals"] if row["of"] == name]
    return row


def about(size):
    return pytest.approx(size, rel=0.03, abs=10)


class Recorded:
    """A run as an ordinary user, whose rates are added up over the times at which they were read."""

    def __init__(self, proctop, watch):
        self.proctop = proctop
        self.path = proctop.home / "net.proctop"
        self.feed = watch("--view", "network", "--record", self.path, delay=0.1, user=NOBODY)

    def end(self):
        self.feed.fresh()
        self.feed.fresh()
        self.feed.process.terminate()
        self.feed.process.communicate()
        times = [sample.tables["lists"][0]["traffic.read"] for sample in read_samples(self.path)]
        self.seconds = [(later - earlier) / 1e9 for earlier, later in zip(times, times[1:])]
        self.reports = self.replay()

    def replay(self, *options):
        return self.proctop.reports("--replay", self.path, "--view", "network", *options, count=9999)

    def bytes(self, column, reports=None, **key):
        """Of the row or the total that has this key."""
        return sum((row[column] or 0) * seconds
                   for report, seconds in zip(reports or self.reports, self.seconds)
                   for row in report["rows"] + report["totals"] if key.items() <= row.items())


def test_every_byte_is_with_its_process_or_in_the_remainder(proctop, watch, talker):
    server, client = connected(talker, 8888)
    of_root = connected(talker, 22, user=None)
    send(client, server, MIB)
    run = Recorded(proctop, watch)

    send(client, server, 5 * MIB)
    send(*of_root, 2 * MIB)
    run.feed.fresh()
    child = client.do("answer = hand_over()")
    run.feed.fresh()
    send(client, server, 3 * MIB)
    shared = run.feed.fresh()
    with run.feed.one_interval():
        send(server, client, MIB)
        server.do("s.close()")
        client.do("s = connect(8888)")
        server.do("s = l.accept()[0]")
        send(client, server, 4 * MIB)
        server.do("s.close()")
        client.do("s.close(); u = socket(AF_INET, SOCK_DGRAM); u.bind(('127.0.0.1', 5353))")
        client.do("for _ in range(200): u.sendto(bytes(32768), u.getsockname())")
    run.end()

    assert run.bytes("tcp_out", pid=client.pid) == about(5 * MIB)
    assert run.bytes("tcp_out", pid=child) == about(3 * MIB)
    assert run.bytes("tcp_in", pid=server.pid) == about(8 * MIB)
    assert run.bytes("tcp_out", pid=server.pid) == about(MIB)  # it closed before the next sample
    assert run.bytes("tcp_loopback", pid=server.pid) == about(9 * MIB)
    assert run.bytes("tcp_in", of="hidden") == run.bytes("tcp_loopback_in", of="hidden") == about(2 * MIB)
    assert run.bytes("tcp_out", of="closed") == about(4 * MIB)
    assert run.bytes("tcp_in", of="other") > 3 * MIB
    assert total_of(shared, "total")["connections"] == total_of(shared, "hidden")["connections"] == 2
    assert row_of(shared, server.pid)["ports"] == "8888"
    assert status_of(row_of(shared, of_root[0].pid), "tcp_in") == "denied"

    by_user = run.replay("--group", "user")
    assert run.bytes("tcp_in", by_user, user="root") == about(2 * MIB)
    assert run.bytes("tcp_in", by_user, of="hidden") == about(0)
    assert {row["user"]: row["ports"] for row in by_user[-1]["rows"]}["nobody"] == "8888,5353/udp"


def test_a_server_with_many_connections_has_its_new_ones_found(proctop, watch, talker):
    """It is not walked again for them. They take the number of a closed one, and a fresh one."""
    server = talker("import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (1500, 1500))")
    server.do("l = listen(8888); old = [(connect(8888), l.accept()[0]) for _ in range(520)]")
    client = talker("kept = []")
    run = Recorded(proctop, watch)
    for _ in range(3):
        run.feed.fresh()
    server.do("old.pop(7); new = []")
    for _ in range(3):
        client.do("s = connect(8888); kept.append(s)")
        server.do("s = l.accept()[0]; new.append(s)")
    for each in range(3):
        run.feed.until(lambda report: row_of(report, server.pid)["connections"] == 2 * 519 + 3)
        client.do(f"s = kept[{each}]")
        server.do(f"s = new[{each}]")
        send(client, server, MIB)
    run.end()

    assert run.bytes("tcp_in", pid=server.pid) == about(3 * MIB)


@needs("ip", "unshare")
def test_another_namespace_is_unsupported_and_its_traffic_is_no_loopback(proctop, watch, talker):
    far = talker(user=None, wrapper=["unshare", "--net"])
    subprocess.run(f"ip link add near type veth peer name far netns {far.pid} && "
                   "ip address add 10.9.0.1/24 dev near && ip link set near up", shell=True, check=True)
    assert far.do("answer = os.system('ip address add 10.9.0.2/32 dev lo && ip link set lo up && "
                  "ip link set far up && ip route add 10.9.0.0/24 dev far')") == 0
    far.do("l = listen(80, '10.9.0.2')")
    client = talker("s = connect(80, '10.9.0.2')")
    far.do("s = l.accept()[0]")
    run = Recorded(proctop, watch)
    send(client, far, 2 * MIB)
    run.end()
    report = proctop.report("--view", "network", "-p", far.pid, delay=0.05)

    assert run.bytes("tcp_out", pid=client.pid) == about(2 * MIB)
    assert run.bytes("tcp_loopback", pid=client.pid) == 0
    assert {status_of(report["rows"][0], name) for name in ("tcp_in", "connections")} == {"unsupported"}
    assert "another network namespace" in " ".join(report["notes"])


def test_sockets_name_their_processes_and_the_receiver_that_holds_a_sender_back(proctop, watch, talker):
    server = talker("l = listen(8888); m = listen(18888, '::1'); "
                    "p = socket(AF_UNIX); p.bind('\\0door'); p.listen()")
    client = talker("s = connect(8888); q = socket(AF_UNIX); q.connect('\\0door')")
    server.do("s = l.accept()[0]; q = p.accept()[0]")
    hidden = talker("u = socket(AF_INET, SOCK_DGRAM); u.bind(('127.0.0.1', 53))", user=None)
    client.do("fill(s); fill(q)")
    report = watch("--view", "sockets", delay=0.1, user=NOBODY).until(
        lambda report: sum(row["held_by"] == "receiver" for row in report["rows"]) == 2)
    by_peer = {row["peer"]: row for row in report["rows"]}
    by_local = {row["local"]: row for row in report["rows"] if not row["peer"]}
    sender, unix_sender = by_peer["127.0.0.1:8888"], by_peer["@door"]

    for row in sender, unix_sender:
        assert (row["pid"], row["peer_pid"], row["held_by"]) == (client.pid, server.pid, "receiver")
        assert row["state"] == "connected" and row["send_queue"] > 0
    assert sender["rtt"] > 0 and by_peer[sender["local"]]["receive_queue"] > 0
    assert os.readlink(f"/proc/{client.pid}/fd/{sender['fd']}") == f"socket:[{sender['inode']}]"
    assert by_local["[::1]:18888"]["state"] == "listen"
    assert (by_local["127.0.0.1:53"]["user"], status_of(by_local["127.0.0.1:53"], "pid")) == ("root", "denied")
    assert any(f" ({server.pid}), holds " in note for note in report["notes"])

    child = server.do("answer = hand_over()")
    found = proctop.report("--view", "sockets", "-F", 8888, delay=0.02)["rows"]
    assert [(row["state"], row["pid"]) for row in found][0] == ("listen", server.pid) and len(found) == 3
    inherited = proctop.report("--view", "sockets", "-p", child, "-F", "listen", delay=0.02)["rows"]
    assert [row["pid"] for row in inherited] == [child] * 3
    assert proctop.report("--view", "sockets", "-F", "udp", delay=0.02)["rows"][0]["pid"] == hidden.pid


def test_notes_tell_of_denied_processes_and_of_a_remainder_left_out(proctop, talker):
    of_root, _ = connected(talker, 22, user=None)
    report = proctop.report("--view", "network", "-p", of_root.pid, "--where", "pid>0", delay=0.02,
                            user=NOBODY)

    assert report["notes"] == ["Cannot read the TCP traffic of 1 process: that needs root",
                               "With a condition, traffic of no known process is not shown"]


def test_csv_prometheus_and_other_nodes_have_the_remainder(proctop, talker, stand_ins):
    server, _ = connected(talker, 8888)
    connected(talker, 22, user=None)
    options = ["--view", "network", "-n1", "-d", 0.02]
    rows = list(csv.DictReader(proctop.output(*options, "-f", "csv", user=NOBODY).splitlines()))
    metrics = proctop.output(*options, "-f", "prometheus", "--group", "name", user=NOBODY).splitlines()
    agent = f"exec {proctop.path} --agent"
    nodes = stand_ins(a=agent, b=agent)
    across = proctop.report(*nodes, "--view", "network", "--group", "user", delay=0.1, user=NOBODY)
    listeners = proctop.report(*nodes, "--view", "sockets", "-F", 8888, delay=0.1)["rows"][:2]

    assert [(row["status"].split(";")[0], row["connections"]) for row in rows[-3:]] == [
        ("remainder=hidden", "2"), ("remainder=closed", ""), ("remainder=other", "")]
    assert 'proctop_remainder_connections{remainder="hidden"} 2' in metrics
    assert {row["user"]: row["connections"] for row in across["rows"]} == {"root": 4, "nobody": 4}
    assert [(row["host"], row["pid"]) for row in listeners] == [("a", server.pid), ("b", server.pid)]


def test_what_was_not_recorded_or_is_of_another_machine_is_not_0(proctop, root):
    kept = Path(__file__).resolve().parents[2] / "data/version-1.proctop"
    old = proctop.report("--replay", kept, "--view", "network")
    foreign = proctop.report("--root", root.path, "--view", "network", delay=0.02)

    assert {status_of(row, "tcp_in") for row in old["rows"] + old["totals"]} == {"unrecorded"}
    assert status_of(total_of(foreign, "closed"), "tcp_in") == "unsupported"


def test_a_recording_of_one_process_has_no_sockets_of_others(proctop, talker):
    server, _ = connected(talker, 8888)
    proctop.output("--view", "sockets", "-p", server.pid, "--record", "r", "-n", 1, "-d", 0.02)
    recorded = read_samples(proctop.home / "r")[-1].tables["sockets"]

    assert {row["pid"] for row in recorded if row.get("pid")} == {server.pid}


@needs_tmux
def test_the_key_s_shows_the_traffic_and_enter_the_sockets(show, talker):
    server, _ = connected(talker, 8888)
    screen = show(on=[server], user=NOBODY).press("s")

    screen.until(lambda frame: frame.search(r"\b8888\b") and frame.search(r"^ *hidden .* 0 "))
    assert screen.press("Enter").until("127.0.0.1:8888").search(r"listen +127.0.0.1:8888")
