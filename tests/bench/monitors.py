"""The monitors that are compared, and a meter with which several can run at once."""

from __future__ import annotations

import contextlib
import dataclasses
import threading
import time
from collections.abc import Iterator, Sequence

from measure import (
    FIRST_SCREEN_LIMIT_S,
    BenchError,
    Terminal,
    built,
    cpu_seconds,
    peak_rss_mib,
    require,
    terminal,
)

PEERS = ("top", "htop", "btop")
# proctop reads every process once in this time.
ROUND_S = 30
# Output after a silence this long is a new refresh.
SILENCE_S = 0.3
# Of a monitor that is never silent, any output counts after this long.
CHATTER_S = 3


def monitor_commands() -> dict[str, list[str]]:
    """Each with a refresh a second; terminal() sets that of btop."""
    require("top", "procps")
    require("htop", "htop")
    require("btop", "btop")
    return {
        "top": ["top", "-d", "1"],
        "htop": ["htop", "-d", "10"],
        "btop": ["btop"],
        "proctop": [built("proctop"), "-d", "1"],
    }


@dataclasses.dataclass(frozen=True)
class Cost:
    """What a monitor costs, with all its threads and descendants."""

    cpu_ms: float  # per second
    rss_mib: float  # at its peak
    tty_bytes: float  # per second, with no key pressed
    gap_ms: float  # the longest silence


@dataclasses.dataclass(frozen=True)
class Output:
    """The monitor's totals just before it wrote something."""

    time_s: float
    silence_s: float
    cpu_s: float
    written: int


class Meter:
    """Reads a monitor's terminal on a thread, and notes its CPU time at each output."""

    def __init__(self, screen: Terminal) -> None:
        self.screen = screen
        self.outputs: list[Output] = []
        self.failure: BenchError | None = None
        self.stopping = threading.Event()
        self.thread = threading.Thread(target=self.listen, daemon=True)
        self.thread.start()

    def listen(self) -> None:
        written, heard_s = 0, time.monotonic()
        try:
            while not self.stopping.is_set():
                if self.screen.has_output(0.1):
                    now_s, cpu_s = time.monotonic(), cpu_seconds(self.screen.pid)
                    self.outputs.append(Output(now_s, now_s - heard_s, cpu_s, written))
                    written, heard_s = written + len(self.screen.read()), now_s
        except BenchError as failure:
            self.failure = failure

    def stop(self) -> Terminal:
        """Leaves the terminal to the caller."""
        self.stopping.set()
        self.thread.join()
        return self.screen

    def wait(self, deadline_s: float) -> None:
        """One step of a wait for more output."""
        if self.failure or time.monotonic() > deadline_s:
            raise self.failure or BenchError(f"{self.screen.name} has stopped refreshing")
        time.sleep(0.05)

    def refresh_after(self, time_s: float) -> Output:
        while True:
            for output in self.outputs:
                if output.time_s >= time_s + (output.silence_s < SILENCE_S) * CHATTER_S:
                    return output
            self.wait(time_s + FIRST_SCREEN_LIMIT_S)

    def await_refreshes(self, count: int) -> None:
        """Counts at most one a second, so a monitor that falls behind gets the time that it needs."""
        deadline_s = time.monotonic() + FIRST_SCREEN_LIMIT_S + 5 * count
        while len({int(output.time_s) for output in self.outputs}) < count:
            self.wait(deadline_s)

    def rss_mib(self) -> float:
        if self.failure:
            raise self.failure
        return peak_rss_mib(self.screen.pid)

    def cost(self, start_s: float, seconds: float) -> Cost:
        """From one refresh to a later one: a fixed span would hold a chance number of them."""
        first = self.refresh_after(start_s)
        last = self.refresh_after(first.time_s + seconds - SILENCE_S)
        span_s = last.time_s - first.time_s
        gap_s = max(o.silence_s for o in self.outputs if first.time_s < o.time_s <= last.time_s)
        return Cost(
            cpu_ms=(last.cpu_s - first.cpu_s) * 1e3 / span_s,
            rss_mib=self.rss_mib(),
            tty_bytes=(last.written - first.written) / span_s,
            gap_ms=gap_s * 1e3,
        )


@contextlib.contextmanager
def metered(command: Sequence[str], sign: bytes = b"crowd") -> Iterator[Meter]:
    """Starts a monitor, and waits until `sign` is on its screen."""
    with terminal(command) as screen:
        screen.await_text(sign, FIRST_SCREEN_LIMIT_S)
        meter = Meter(screen)
        try:
            yield meter
        finally:
            meter.stop()
