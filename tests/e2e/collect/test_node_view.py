"""The node's metrics: against sar, and in every format, on screen, in replay and across nodes."""
import csv
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from fake_root import PAGE, FakeRoot, keyed, root, rows_by
from harness import MIB, needs, needs_root, status_of
from nodes import stand_ins
from recording_reader import read_frames
from screen import needs_tmux, show, terminal

SOURCE = Path(__file__).resolve().parents[3]

# Runs in a new network namespace. Each count differs, so that no two keys can be mixed up.
TRAFFIC = """
import fcntl, socket, struct
from contextlib import suppress
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sh22x", b"lo", IFF_UP))
with socket.create_server(("127.0.0.1", 0)) as server:
    address = server.getsockname()
    for _ in range(3):
        with socket.create_connection(address) as client:
            accepted = server.accept()[0]
            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        accepted.close()
for _ in range(4):
    with suppress(ConnectionRefusedError):
        socket.create_connection(address)
for family, host in (socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1"):
    receiver, sender = (socket.socket(family, socket.SOCK_DGRAM) for _ in range(2))
    receiver.bind((host, 0))
    address = receiver.getsockname()
    for _ in range(5):
        sender.sendto(b"x", address)
        receiver.recv(1)
    receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
    for _ in range(20):
        sender.sendto(bytes(1000), address)
    receiver.close()
    sender.sendto(b"x", address)
"""
NETWORK_IN_SAR = dict(
    tcp_active_opens="active/s", tcp_passive_opens="passive/s", tcp_in="iseg/s", tcp_out="oseg/s",
    tcp_failed_opens="atmptf/s", tcp_resets="estres/s", tcp_retransmits="retrans/s",
    tcp_errors="isegerr/s", tcp_resets_sent="orsts/s", udp_in="idgm/s idgm6/s",
    udp_out="odgm/s odgm6/s", udp_no_port="noport/s noport6/s", udp_errors="idgmerr/s idgmer6/s")
COUNTERS_IN_SAR = dict(
    forks=("proc/s", 1), context_switches=("cswch/s", 1), paged_in=("pgpgin/s", 1024),
    paged_out=("pgpgout/s", 1024), page_faults=("fault/s", 1), major_faults=("majflt/s", 1),
    pages_freed=("pgfree/s", 1), pages_scanned_kswapd=("pgscank/s", 1),
    swapped_in=("pswpin/s", PAGE), swapped_out=("pswpout/s", PAGE))
LEVELS_IN_SAR = dict(
    mem_free=("kbmemfree", 1024), mem_available=("kbavail", 1024), mem_buffers=("kbbuffers", 1024),
    mem_committed=("kbcommit", 1024), mem_dirty=("kbdirty", 1024), mem_anon=("kbanonpg", 1024),
    mem_slab=("kbslab", 1024), mem_page_tables=("kbpgtbl", 1024), paged_in=("pgpgin/s", 1024),
    pages_scanned_kswapd=("pgscank/s", 1), major_faults=("majflt/s", 1))


def snmp(segments, datagrams=0):
    return (f"Tcp: MaxConn CurrEstab InSegs\nTcp: -1 3 {segments}\n"
            f"Udp: InDatagrams\nUdp: {datagrams}\n")


def furnish(node, dirty_mib=3):
    node.write("proc/meminfo", keyed(" kB", MemTotal=8 << 20, Dirty=dirty_mib << 10))
    node.write("proc/vmstat", "pgpgin 0\n")
    node.write("proc/net/snmp", snmp(0))
    return node


@needs_root
@needs("sar", "sadf", "unshare")
def test_counters_are_those_of_sar(proctop, home):
    """The namespace's counters stand still; sar's reading of the others lies between two of ours."""
    def record(name):
        return shlex.join(proctop.command("--record", name, "-n1", "-d", "0.01"))

    script = f'"$0" -c "$1" && {record("before")} && sar -o sa 1 1 && {record("after")}'
    subprocess.run(["unshare", "--net", "sh", "-c", script, sys.executable, TRAFFIC], cwd=home,
                   env=proctop.env, capture_output=True, check=True)  # sadc outlives sar: await its stderr
    raw = subprocess.check_output("sadf -r sa -- -B -W -w -n TCP,ETCP,UDP,UDP6".split(), cwd=home,
                                  text=True)
    sar = {name: int(count) for name, count in re.findall(r"(\w+/s); \d+; (\d+)", raw)}
    before, after = (read_frames((home / name).read_bytes())[0].tables["node"][0]
                     for name in ("before", "after"))

    assert (after["tcp_active_opens"], after["udp_in"], after["udp_no_port"]) == (7, 10, 2)
    assert after["udp_buffer_errors"] == after["udp_errors"] > 0
    for name, theirs in NETWORK_IN_SAR.items():
        assert after[f"{name}.status"] == "ok"
        assert after.get(name, 0) == sum(sar[word] for word in theirs.split()), name
    for name, (theirs, scale) in COUNTERS_IN_SAR.items():
        assert before.get(name, 0) <= sar[theirs] * scale <= after.get(name, 0), name


@needs_root
@needs("sar", "sadf", "unshare", "mount")
def test_memory_and_reclaim_are_those_of_sar(proctop, home):
    """Both read copies of this kernel's files, in which each key has a number of its own."""
    for name in "meminfo", "vmstat":
        lines = Path("/proc", name).read_text().splitlines(keepends=True)
        (home / name).write_text("".join(
            re.sub(r"(?<= )\d+", str(1 << 30 if line.startswith("MemTotal") else 1000 + 7 * i), line)
            for i, line in enumerate(lines)))
    record = shlex.join(proctop.command("--record", "r", "-n1", "-d", "0.01"))
    script = f"mount -B meminfo /proc/meminfo && mount -B vmstat /proc/vmstat && {record} && sar -o sa 1 1"
    subprocess.run(["unshare", "--mount", "sh", "-c", script], cwd=home, env=proctop.env,
                   capture_output=True, check=True)
    raw = subprocess.check_output("sadf -r sa -- -B -r ALL".split(), cwd=home, text=True)
    sar = {name: int(count) for name, count in re.findall(r"([a-z][\w/]+);(?: \d+;)? (\d+)", raw)}
    ours = read_frames((home / "r").read_bytes())[0].tables["node"][0]

    for name, (theirs, scale) in LEVELS_IN_SAR.items():
        assert ours[name] == sar[theirs] * scale, name


def test_reclaim_efficiency_counts_each_page_once(proctop, root):
    def count(scanned, reclaimed):
        root.write("proc/vmstat", f"pgsteal_kswapd {reclaimed}\npgsteal_file {reclaimed}\n"
                                  f"pgscan_kswapd {scanned}\npgscan_file {scanned}\n")

    for view, key, name in ("node", "name", "value"), ("hosts", "host", "reclaim_efficiency"):
        count(0, 0)
        idle, busy = (rows_by(key, report["rows"])["n042" if view == "hosts" else "reclaim_efficiency"]
                      for report in root.play(proctop, ["--view", view, f"--columns={key},{name}"],
                                              lambda: None, lambda: count(400, 100)))
        assert idle[name] is None and busy[name] == pytest.approx(25)


def test_counters_become_rates_except_where_they_wrap(proctop, root):
    def count(segments):
        root.write("proc/vmstat", "pgpgin 4000\n")
        root.write("proc/net/snmp", snmp(segments, 1000))

    def count_again():
        count(5)
        root.write("proc/net/snmp6", "Udp6InDatagrams \t7000\n")
        root.write("proc/vmstat", "pgpgin 9000\n")

    first, last = furnish(root).play(proctop, ["--view", "node"], lambda: count(2**32 - 1),
                                     count_again)
    rows = rows_by("name", last["rows"])

    assert first["system"]["tcp_in"] > 0
    assert (rows["tcp_in"]["value"], status_of(rows["tcp_in"], "value")) == (None, "pending")
    assert (rows["udp_in"]["value"], rows["udp_in"]["unit"]) == (root.rate(7000), "1/s")
    assert (rows["paged_in"]["value"], rows["paged_in"]["unit"]) == (root.rate(5000 << 10), "bytes/s")
    assert status_of(rows["numa_misses"], "value") == "unsupported"
    assert {name: row["value"] for name, row in rows.items()} == {
        name: value for name, value in last["system"].items() if name != "status"}


def test_text_csv_and_every_views_json(proctop, root):
    text = furnish(root).output(proctop, "--view", "node")
    rows = rows_by("name", list(csv.DictReader(root.output(proctop, "--view=node", "-fcsv").splitlines())))

    assert re.search(r"^mem_dirty +3\.0+M bytes +Cache that waits", text, re.M)
    assert (rows["mem_dirty"]["value"], rows["tcp_established"]["value"]) == (str(3 * MIB), "3")
    for view in "processes", "cpus", "hosts":
        assert root.report(proctop, "--view", view)["system"]["tcp_in"] == 0


def test_other_views_do_not_read_the_network_counters(proctop, root):
    root.block("proc/net/snmp")
    root.block("proc/net/snmp6")
    assert "does not answer" not in root.output(proctop)


@needs("promtool")
def test_prometheus(proctop, root):
    made_up = furnish(root).output(proctop, "--view=node", "-fprometheus")
    real = proctop.output("--view=node", "-fprometheus", "-n1", "-d0.05")

    assert f'proctop_node_mem_dirty_bytes{{host="n042"}} {3 * MIB}\n' in made_up
    assert "numa_misses" not in made_up and "proctop_node_context_switches_per_second{" in real
    result = subprocess.run(["promtool", "check", "metrics"], input=real, capture_output=True,
                            text=True, check=False)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


def test_any_recording_has_them_but_an_old_one(proctop, root):
    def replayed(path):
        lines = proctop.run("--replay", path, "--view=node", "-fjson").stdout.splitlines()
        return rows_by("name", json.loads(lines[-1])["rows"])

    furnish(root).output(proctop, "--record", "r")
    fresh, old = replayed("r"), replayed(SOURCE / "tests/data/version-1.proctop")

    assert (fresh["mem_dirty"]["value"], fresh["tcp_in"]["value"]) == (3 * MIB, 0)
    assert {status_of(old[name], "value") for name in ("mem_dirty", "tcp_in")} == {"unrecorded"}
    assert old["mem_total"]["value"] > 0


def test_across_nodes(proctop, root, stand_ins):
    nodes = stand_ins(**{name: f"exec {proctop.path} --agent --root {furnish(FakeRoot(root.path / name), mib)}"
                         for name, mib in dict(a=3, b=5).items()})
    report = proctop.report("--view=node", *nodes, delay=0.1)
    hosts = proctop.output("--view=hosts", "--columns=host,mem_dirty", "-fcsv", "-n1", "-d0.1", *nodes)

    assert [(row["host"], row["value"]) for row in report["rows"] if row["name"] == "mem_dirty"] == [
        ("a", 3 * MIB), ("b", 5 * MIB)]
    assert report["system"]["mem_dirty"] == 8 * MIB
    assert f",b,{5 * MIB}," in hosts


@needs_tmux
def test_on_screen(show):
    screen = show("--view", "node", size=(100, 40))
    screen.until(lambda frame: frame.search(r"context_switches +\d.* 1/s +Context switches"))
    screen.press("End").until("udp_buffer_errors")


def test_the_page_names_every_metric(proctop, root):
    pages = (SOURCE / "doc/node.md").read_text() + (SOURCE / "doc/batch.md").read_text()
    names = {row["name"] for row in root.report(proctop, "--view=node")["rows"]}

    assert names and not names - set(re.findall(r"`(\w+)`", pages))
