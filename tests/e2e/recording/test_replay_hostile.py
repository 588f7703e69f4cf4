"""No file or stream makes a replay hang, spin or grow without bound."""
import struct
import subprocess
import sys
import zlib

import pytest

from made_recording import HEADER_SIZE, frames_of, reports_in, run_of, times_of

THREE = "2026-12-24 03:00:00"
AT_KIND, AT_BODY_SIZE, AT_SEQUENCE = 7, 8, 32
ENDLESS = """import sys
first, again = (open(name, "rb").read() for name in sys.argv[1:])
sys.stdout.buffer.write(first)
while True:
    sys.stdout.buffer.write(again * (65536 // len(again) + 1))
"""


def with_field(frame, offset, form, value):
    header = bytearray(frame[:HEADER_SIZE - 4])
    struct.pack_into(form, header, offset, value)
    return bytes(header) + struct.pack("<I", zlib.crc32(header)) + frame[HEADER_SIZE:]


def replay(proctop, path, **options):
    return subprocess.run(proctop.command("-f", "json", "--rows", 1, "--replay", path), text=True,
                          env={**proctop.env, "TZ": "UTC"}, capture_output=True, timeout=30,
                          check=False, **options)


def replay_endless(proctop, spawn, first, again):
    (proctop.home / "first").write_bytes(first)
    (proctop.home / "again").write_bytes(again)
    feeder = spawn(sys.executable, "-c", ENDLESS, proctop.home / "first", proctop.home / "again",
                   stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    return replay(proctop, "-", stdin=feeder.stdout)


def test_a_frame_that_repeats_its_sample_number_is_damage(proctop, home):
    frames = frames_of(run_of(THREE, 63, processes=1))
    again = frames[60:61] + frames[60:]
    (home / "f").write_bytes(b"".join(frames[:60] + [with_field(frame, AT_SEQUENCE, "<I", 60 + i)
                                                     for i, frame in enumerate(again)]))
    result = replay(proctop, home / "f")
    assert times_of(reports_in(result.stdout))[-4:] == ["03:00:59", "03:01:00", "03:01:01", "03:01:02"]
    assert result.returncode == 0 and "repeats the number" in result.stderr


def test_endless_junk_is_no_recording(proctop):
    result = replay(proctop, "/dev/zero")
    assert result.returncode == 1 and "not a recording" in result.stderr


@pytest.mark.parametrize("kind", ["text", "lone samples", "unknown frames"])
def test_a_stream_that_goes_on_without_samples_is_given_up(proctop, spawn, kind):
    recording = run_of(THREE, 3, processes=1)
    full = frames_of(recording)[0]
    again = {"text": b"y\n", "lone samples": full,
             "unknown frames": with_field(full, AT_KIND, "B", 9)}[kind]
    result = replay_endless(proctop, spawn, recording, again)
    assert times_of(reports_in(result.stdout)) == ["03:00:01", "03:00:02"]
    assert "and is not read" in result.stderr.splitlines()[-1]


def test_headers_that_claim_huge_bodies_cost_only_their_own_size(proctop, home):
    recording = run_of(THREE, 3, processes=1)
    header = with_field(recording[:HEADER_SIZE], AT_BODY_SIZE, "<I", 1 << 27)
    with open(home / "f", "wb") as file:
        file.write(header * 2000 + recording + header * 2000 + run_of("2026-12-24 04:00:00", 2))
        file.truncate(1 << 40)
    assert times_of(reports_in(replay(proctop, home / "f").stdout)) == ["03:00:01", "03:00:02", "04:00:01"]
