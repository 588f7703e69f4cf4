"""The programs of tests/tools/scene. Which one this is depends on the name of its copy."""

from __future__ import annotations

import argparse
import itertools
import math
import os
import time
import zlib

MIB = 1 << 20
BEAT_S = 0.1


def fork_workers(count: int, shared: bytes) -> None:
    """Each works a little on memory that it shares with its parent, and has some of its own."""
    for number in range(count):
        if os.fork() == 0:
            own = b"\1" * (8 + 3 * number) * MIB
            while True:
                zlib.crc32(memoryview(shared)[: len(own) // 8])
                time.sleep(BEAT_S)


def train(arguments: argparse.Namespace) -> None:
    """Reads its data from the page cache again and again, and syncs a checkpoint as it goes."""
    model = b"\1" * 640 * MIB
    fork_workers(arguments.workers, model)
    weights = b"\2" * 96 * MIB
    with open(arguments.data, "wb") as data:
        data.write(weights)
    with open(arguments.data, "rb", 0) as data, open("checkpoint.bin", "wb", 0) as checkpoint:
        for beat in itertools.count():
            for _ in range(round(5 + 3 * math.sin(beat / 50))):
                batch = data.read(MIB // 4)
                zlib.compress(batch * 4, 1)
                if not batch:
                    data.seek(0)
            checkpoint.seek(checkpoint.tell() % len(weights))
            checkpoint.write(memoryview(weights)[: MIB // (2 if beat % 200 < 80 else 8)])
            os.fdatasync(checkpoint.fileno())
            time.sleep(BEAT_S)


def ingest(arguments: argparse.Namespace) -> None:
    """Writes each short line by a system call of its own, which is a finding."""
    with open(arguments.log, "wb", 0) as log:
        while True:
            for number in range(2000):
                log.write(b"event %d\n" % number)
            time.sleep(BEAT_S)


def serve(arguments: argparse.Namespace) -> None:
    pages = b"\1" * 48 * MIB
    fork_workers(arguments.workers, pages)
    os.wait()


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--workers", type=int)
    parser.add_argument("--data")
    parser.add_argument("--log")
    {"train.py": train, "ingest.py": ingest, "serve.py": serve}[parser.prog](parser.parse_args())


if __name__ == "__main__":
    main()
