"""The service under a real systemd: what it records, and what it loses without each capability."""
import base64
import os
from unittest import mock

import pytest

from guest import PROGRAMS, in_guest, play
from harness import BUILD, row_of

pytestmark = in_guest

LOST_WITHOUT = {
    "CAP_SYS_PTRACE": {"pss", "io", "wait", "port"},
    "CAP_DAC_READ_SEARCH": {"io", "wait", "port"},
    "CAP_NET_ADMIN": {"exit status"},
    "CAP_SYS_ADMIN": {"counter"},
}


@pytest.fixture(scope="module")
def scenes():
    unit = (BUILD / "systemd/proctop.service").read_text().splitlines(keepends=True)
    PROGRAMS.mkdir(parents=True, exist_ok=True)
    (PROGRAMS / "proctop.service").write_text("".join(
        f"ExecStart=/w/proctop {line.split(' ', 1)[1]}" if line.startswith("ExecStart=") else line
        for line in unit))
    with mock.patch.dict(os.environ, PMU_VM_SYSTEMD="1"):
        return play("service").text


def missing_from(service, scenes, proctop):
    """What the service's recording fails to tell of an ordinary user's processes."""
    pid, _, port = scenes["holder"].split()
    (proctop.home / service).write_bytes(base64.b64decode(scenes[service]))
    report = proctop.report("--replay", service, "--columns", "pid,pss,read,wait_kind,ports", count=9)
    row = row_of(report, int(pid))
    counted = proctop.run("--replay", service, "-p", pid, "-f", "csv", "--columns", "cycles").stdout
    ended = proctop.reports("--replay", service, "--view", "ended", count=9)
    facts = {
        "pss": row["pss"], "io": row["read"] == 0, "wait": row["wait_kind"] == "sleep",
        "port": row["ports"] == port, "counter": counted.endswith(",0,\n"),
        "exit status": any(one["exit_status"] == 7 for report in ended for one in report["rows"]),
    }
    return {name for name, holds in facts.items() if not holds}


def test_the_service_records_another_users_processes_and_stops_cleanly(scenes, proctop):
    assert missing_from("proctop", scenes, proctop) == {"wait", "counter"}  # neither is asked for
    assert missing_from("with-options", scenes, proctop) == set()
    assert scenes["failed"] == ""


def test_the_service_needs_each_of_its_capabilities(scenes, proctop):
    assert {name: missing_from(name, scenes, proctop)
            for name in scenes if name.startswith("CAP_")} == LOST_WITHOUT
