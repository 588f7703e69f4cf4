"""Files of `perf record -a`, against perf report.

They were recorded by Debian's perf 6.1 in the guest of tests/rigs/pmu-vm, with -g and with
--call-graph dwarf,1024, so that no test samples the machine that it runs on. They have idle CPUs,
kernel threads, a process that ran before, and threads, forks and execs.
"""
import collections
import gzip

import pytest

from harness import RIGS, needs
from perf_files import perf, read

pytestmark = needs("perf")

DATA = RIGS.parent / "data"


def of_perf(proctop, path, key):
    text = perf(proctop, "report", "-i", path, "--stdio", "--no-children", "-g", "none",
                "-F", f"sample,{key}", "-t", "|", text=True)
    samples = collections.Counter()
    for count, name in (line.split("|") for line in text.splitlines() if line and line[0] != "#"):
        samples[name.strip().replace("kernel.kallsyms", "kernel")] += int(count)
    return samples


def of_proctop(proctop, path, group, name_of):
    rows = read(proctop, path, "--group", group)[0]["rows"]
    return {name_of(row): row["samples"] for row in rows if row["samples"]}


@pytest.mark.parametrize("stacks", ["frame-pointers", "dwarf"])
def test_threads_and_binaries_have_perf_s_samples(proctop, home, stacks):
    path = home / "perf.data"
    path.write_bytes(gzip.decompress((DATA / f"system-wide-{stacks}.data.gz").read_bytes()))
    threads = of_proctop(proctop, path, "thread", lambda row: f"{row['tid']}:{row['name']}")

    assert threads == of_perf(proctop, path, "pid") and threads["0:swapper"] > 100
    assert of_proctop(proctop, path, "binary", lambda row: row["binary"]) == of_perf(proctop, path, "dso")
