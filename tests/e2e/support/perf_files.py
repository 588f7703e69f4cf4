"""Records with the real perf, and asks both it and proctop what the file holds."""
import collections
import json
import os
import re
import struct
import subprocess

RATE = ["-F", "8000"]
COMPRESSED, COMPRESSED2 = 81, 83


def perf(proctop, *arguments, **options):
    """In the test's home, where perf keeps its copies of binaries."""
    options.setdefault("stdout", subprocess.PIPE)
    result = subprocess.run(["perf", *map(str, arguments)], env=proctop.env, cwd=proctop.home,
                            stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, timeout=90,
                            check=False, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def record(proctop, options, *command, is_pipe=False):
    path = proctop.home / "perf.data"
    # BPF events would make each run wait a second at its end.
    common = ["record", "--no-bpf-event", "--no-buildid-cache", *options]
    if is_pipe:
        with path.open("wb") as output:
            perf(proctop, *common, "-o", "-", "--", *command, stdout=output)
    else:
        perf(proctop, *common, "-o", path, "--", *command)
    return path


def key_of(binary, function):
    """The two spell the kernel and nameless places differently, and perf misplaces some stubs."""
    binary = "[kernel]" if binary == "[kernel.kallsyms]" else binary
    if re.search(r"(^|\+)0x[0-9a-f]+$|^0+$|^\[unknown]$|@plt$|^_init$", function):
        return "[unknown]" if binary == "[kernel]" else binary, None
    return binary, function


def perf_report(proctop, path):
    """For each event that has samples: their number, and each function's share."""
    text = perf(proctop, "report", "-i", path, "--stdio", "--no-children", "--no-group",
                "-g", "none", "-F", "sample,period,dso,sym", "-t", "|", text=True)
    events = {}
    for event, table in re.findall(r"of events? '(.*)'\n((?:.*\n)*?)(?=# Samples:|\Z)", text):
        rows = [line.split("|") for line in table.splitlines() if line and line[0] != "#"]
        whole = sum(int(row[1]) for row in rows)
        shares = collections.Counter()
        for _, period, binary, function in rows:
            shares[key_of(binary.strip(), function.strip()[4:])] += 100 * int(period) / whole
        if rows:
            events[event] = sum(int(row[0]) for row in rows), shares
    return events


def read(proctop, path, *options):
    """The report, and what went to standard error."""
    result = proctop.run("--perf-data", path, "-f", "json", *options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout), result.stderr


def shares_of(report, column="self"):
    shares = collections.Counter()
    for row in report["rows"]:
        shares[key_of(row["binary"], row["function"])] += row[column]
    return shares


def assert_agrees(report, samples, shares):
    ours = shares_of(report)
    # Where it has recorded the vDSO's build id, perf takes names only from its own copy of it.
    if not any(binary == "[vdso]" and function for binary, function in shares):
        ours["[vdso]", None] = sum(ours.pop(key) for key in list(ours) if key[0] == "[vdso]")
    assert report["profile"]["samples"] == samples, (report["profile"], samples)
    assert sum(row["samples"] for row in report["rows"]) == samples
    apart = {key: (ours[key], shares[key]) for key in {*ours, *shares}
             if abs(ours[key] - shares[key]) > 0.1}
    assert not apart, f"ours and perf's: {apart}"


def data_section(content):
    return struct.unpack_from("QQ", content, 40)


def records_in(content):
    """Of a file that is no pipe, or a directory's data.N: (offset, type, size) for each."""
    offset, size = data_section(content) if content.startswith(b"PERFILE2") else (0, 0)
    end = offset + size if size else len(content)
    while offset + 8 <= end:
        kind, _, length = struct.unpack_from("IHH", content, offset)
        if offset + length > end:
            return
        yield offset, kind, length
        offset += length


def end_of_records(content):
    return max((offset + size for offset, _, size in records_in(content)), default=0)


def mend(path, feature, body):
    """Gives a killed recording what perf needs to read it: its size, and that one feature."""
    for part in path.glob("data.*") if path.is_dir() else []:
        os.truncate(part, end_of_records(part.read_bytes()))
    head = path / "data" if path.is_dir() else path
    content = head.read_bytes()
    start, size = data_section(content)
    assert size == 0
    end = end_of_records(content)
    mended = bytearray(content[:end] + struct.pack("QQ", end + 16, len(body)) + body)
    struct.pack_into("Q", mended, 48, end - start)
    struct.pack_into("4Q", mended, 72, 1 << feature, 0, 0, 0)
    head.write_bytes(mended)


def with_records(content, records):
    """The file with other records, and its features moved to suit."""
    start, size = data_section(content)
    head, tail = bytearray(content[:start]), bytearray(content[start + size:])
    struct.pack_into("Q", head, 48, len(records))
    for entry in range(bin(int.from_bytes(content[72:104], "little")).count("1")):
        (offset,) = struct.unpack_from("Q", tail, 16 * entry)
        struct.pack_into("Q", tail, 16 * entry, offset + len(records) - size)
    return bytes(head + records + tail)


def with_second_compressed_type(content):
    """As perf 6.16 and later write it."""
    records = bytearray()
    for offset, kind, size in records_in(content):
        if kind == COMPRESSED:
            chunk = content[offset + 8:offset + size]
            padded = chunk + bytes(-len(chunk) % 8)
            records += struct.pack("IHHQ", COMPRESSED2, 0, 16 + len(padded), len(chunk)) + padded
        else:
            records += content[offset:offset + size]
    return with_records(content, records)
