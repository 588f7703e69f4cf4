"""Follows the counters of a running proctop, and commands the `events` workload."""
import os
from pathlib import Path

from feed import Feed

PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


def tell(workload, command, number=0):
    workload.stdin.write(f"{command} {number}\n")
    assert workload.stdout.readline() in ("done\n", "ready\n")


def has_note(report, words):
    return any(words in note for note in report["notes"])


def open_counters(pid):
    def is_counter(link):
        try:
            return os.readlink(link) == "anon_inode:[perf_event]"
        except FileNotFoundError:
            return False

    return sum(map(is_counter, Path(f"/proc/{pid}/fd").iterdir()))


class Watch(Feed):
    """Counters are open by the time that this is made."""
    patience_s = 20

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.next()
