"""Recordings of made-up nodes at made-up times; see tests/rigs/made_recording.c."""
import json
import struct
import subprocess
from datetime import datetime

from harness import BUILD

RANK = 1000  # the PID of a process that is as busy as its node
UPTIME = 1000  # at a run's first sample
HEADER_SIZE = 56


def epoch(text):
    """Of a time in UTC, which is the zone of the tests unless they name another."""
    return datetime.fromisoformat(text.replace("Z", "") + "+00:00").timestamp()


def run_of(start, samples, host="n1", boot="a", interval=1, busy=50, processes=20, stuck=(0, 0),
           job=4711):
    """The bytes that one run of a recorder writes."""
    arguments = [host, boot, round(epoch(start) * 1000), samples, round(interval * 1000), busy,
                 processes, processes // 20, *stuck, job]
    return subprocess.check_output([BUILD / "tests/rigs/made_recording", *map(str, arguments)])


def frames_of(recording):
    frames, offset = [], 0
    while offset < len(recording):
        size = HEADER_SIZE + struct.unpack_from("<I", recording, offset + 8)[0]
        frames.append(recording[offset:offset + size])
        offset += size
    return frames


def damaged(recording, frame, byte=HEADER_SIZE + 5):
    """With one byte of that frame flipped."""
    changed = bytearray(recording)
    changed[sum(map(len, frames_of(recording)[:frame])) + byte] ^= 0x55
    return bytes(changed)


def reports_in(text):
    return [json.loads(line) for line in text.splitlines()]


def times_of(reports):
    return [report["time"][11:19] for report in reports]
