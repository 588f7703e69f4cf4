"""The wall clock steps and the machine sleeps, as far as proctop can tell: rates stay true."""
import subprocess

import pytest

from harness import needs, row_of

# At every reading the wall clock jumps a day, back or forth, and the machine has slept an hour.
SHIM = """
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
int clock_gettime(clockid_t clock, struct timespec *time) {
    static _Atomic long steps, naps;
    const int result = syscall(SYS_clock_gettime, clock, time);
    if (clock == CLOCK_REALTIME) time->tv_sec += 86400 * (steps++ % 5);
    if (clock == CLOCK_BOOTTIME) time->tv_sec += 3600 * naps++;
    return result;
}
"""


@needs("cc")
@pytest.mark.unsanitized
def test_steps_and_suspends_change_no_pace_or_rate(proctop, spawn, home):
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-o", "shim.so", "-"], input=SHIM, text=True,
                   cwd=home, check=True)
    busy = spawn("sh", "-c", "while :; do :; done").pid
    reports = proctop.reports("-p", busy, "--columns=pid,cpu,cpu_time", count=7, delay=0.1,
                              env={"LD_PRELOAD": str(home / "shim.so")})
    times = [report["time"] for report in reports]
    assert times not in (sorted(times), sorted(times, reverse=True))

    assert all(0 < report["interval"] < 30 for report in reports)
    assert all(0 <= report["system"]["cpu"] <= 100 for report in reports)
    rows = [row_of(report, busy) for report in reports]
    used = sum(row["cpu"] / 100 * report["interval"] for row, report in zip(rows[1:], reports[1:]))
    assert used == pytest.approx(rows[-1]["cpu_time"] - rows[0]["cpu_time"], rel=0.3, abs=0.02)
