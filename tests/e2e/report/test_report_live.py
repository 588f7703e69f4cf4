"""--report of a command, of a job and of the node, on real processes."""
import json
import os
import shutil
import signal
import subprocess

from pytest import approx

from feed import Feed
from harness import MIB, NOBODY, needs, wait_for
from pages import Page

USER = NOBODY if os.geteuid() == 0 else None
BOTH = ["--report", "r.json", "--report", "r.html"]


def written(home):
    return json.loads((home / "r.json").read_text()), Page((home / "r.html").read_text())


def once_written(home, holds):
    """Whatever is read meanwhile is a whole report."""
    def probe():
        data = (home / "r.json").exists() and json.loads((home / "r.json").read_text())
        return data and holds(data) and (home / "r.html").exists() and data
    return wait_for(probe, "the report")


@needs("time")
def test_a_command_against_time_and_its_own_summary(proctop, programs, home):
    result = proctop.run(*BOTH, "--summary", "s.json", "--", "time", "-v", programs / "steps",
                         "hold", 64, "burn", 600, "copy", 32, "sleep", 300, user=USER)
    timed = dict(line.strip().rsplit(": ", 1) for line in result.stderr.splitlines() if line[0] == "\t")
    data, page = written(home)
    summary = json.loads((home / "s.json").read_text())

    assert (data["of"], data["ending"], data["exit_status"]) == ("command", "succeeded", 0)
    # time prints hundredths, rounded down.
    assert data["cpu_time"] == approx(float(timed["User time (seconds)"]) +
                                      float(timed["System time (seconds)"]) + 0.01, abs=0.02)
    assert data["rss_largest"] == approx(int(timed["Maximum resident set size (kbytes)"]) * 1024, rel=0.02)
    for name in ("elapsed", "cpu_time", "read_total", "write_total", "cpus_mean", "cpus_peak",
                 "pss_peak", "rss_peak", "fit_cpus", "fit_mem"):
        assert data[name] == summary[name], name
    for table in "users", "programs":
        assert sum(row["cpu_time"] for row in data[table]) == approx(data["cpu_time"], rel=0.02)
    assert data["programs"][0]["name"] == "steps" and data["users"][0]["uid"] == (USER or os.geteuid())
    assert data["sbatch"] == f"sbatch --cpus-per-task=1 --mem={data['fit_mem'] // MIB}M --time=00:06:00"
    assert data["sbatch"] in page.text and {"CPUs over time", "Memory over time"} <= set(page.charts)
    assert "running" in [row["state"] for row in data["time_shares"]]


def test_names_stay_text_and_a_crash_gets_no_advice(proctop, home):
    name, argument = "<i>&'\"x", "</td><script>alert(1)</script>\x1b[2J"
    shutil.copy("/bin/sh", home / name)
    result = proctop.run(*BOTH, "--report", "-", "--", home / name, "-c",
                         "ulimit -c 0; sleep 0.3; kill -SEGV $$", argument)
    data, page = written(home)

    assert (result.returncode, data["ending"], data["exit_signal"]) == (139, "crashed", 11)
    assert "Crashed: Segmentation fault" in page.text and "No advice: it did not finish" in page.text
    assert page.row(name) and "<script>alert(1)</script>\ufffd[2J" in page.text
    assert "sbatch" not in page.text + result.stdout and "\x1b" not in result.stdout


def test_a_command_too_short_for_a_sample(proctop, home):
    assert proctop.run(*BOTH, "--", "false").returncode == 1
    data, _ = written(home)

    assert (data["ending"], data["exit_status"]) == ("failed", 1)
    assert [row["uid"] for row in data["users"]] == [os.geteuid()]


def test_a_wrong_path_is_refused_before_the_command_runs(proctop, home):
    result = proctop.run("--report", "no/r.html", "--", "touch", "ran")

    assert result.returncode == 125 and not (home / "ran").exists()


def test_sigkill_to_all_leaves_a_current_report(proctop, programs, spawn, home):
    run = spawn(*proctop.command(*BOTH, "--", programs / "steps", "hold", 48, "sleep", 60000),
                env=proctop.env, cwd=home)
    once_written(home, lambda data: (data["rss_peak"] or 0) >= 48 * MIB)
    os.killpg(run.pid, signal.SIGKILL)
    run.wait()
    data, page = written(home)

    assert data["ending"] == "running" and data["fit_mem"] is None
    assert "proctop was killed with it" in page.text


def test_a_job_whose_last_sample_has_only_its_remains_was_still_killed_for_memory(proctop, programs, spawn, home):
    """Its four workers are above the limit only together."""
    script = f"{programs}/steps fork 3 hold 30 sleep 60000 & read line; pkill -P $!; kill $!; read line; kill -KILL $$"
    job = spawn("sh", "-c", script, stdin=subprocess.PIPE, text=True,
                env={**proctop.env, "SLURM_JOB_ID": "880018", "SLURM_MEM_PER_NODE": "60"})
    feed = Feed(proctop, spawn, "--record", "r", "-b", "-j", 880018, "--columns", "pss", cwd=home)
    for is_reached in (lambda pss: pss > 100 * MIB), (lambda pss: pss < 30 * MIB):
        feed.until(lambda report: is_reached(sum(row["pss"] or 0 for row in report["rows"])))
        print(file=job.stdin, flush=True)
    job.wait()
    feed.fresh()
    feed.process.terminate()
    feed.process.communicate(timeout=30)
    proctop.output("--replay", "r", "-j", 880018, *BOTH)

    assert written(home)[0]["ending"] == "out_of_memory"


def test_a_job_is_followed_from_its_start_to_its_end(proctop, programs, spawn, home):
    """It has done all its work before the first sample."""
    job = spawn("sh", "-c", f"{programs}/steps burn 300 copy 64; echo; read line; exit 3",
                env={**proctop.env, "SLURM_JOB_ID": "880017"}, user=USER, stdin=subprocess.PIPE,
                stdout=subprocess.PIPE)
    job.stdout.readline()
    run = spawn(*proctop.command(*BOTH, "-j", 880017, "-d", 0.1), env=proctop.env, cwd=home, user=USER)
    once_written(home, lambda data: data["ending"] == "running")
    job.stdin.close()
    _, _, usage = os.wait4(job.pid, 0)
    job.returncode = 3

    assert run.wait(timeout=30) == 0
    data, _ = written(home)
    assert data["cpu_time"] == approx(usage.ru_utime + usage.ru_stime, abs=0.025)
    assert data["read_total"] == approx(64 * MIB, rel=0.02)
    assert data["ending"] in ("failed", "unknown") and "sbatch" not in data
    assert [row["pid"] for row in data["ended"]] == [job.pid]


def test_an_absent_job_is_refused_or_has_its_report_named(proctop, home):
    result = proctop.run(*BOTH, "-j", 880018, "-d", 0.05)
    assert result.returncode == 1 and "has no process" in result.stderr and not list(home.iterdir())

    (home / "880018.html").touch()
    result = proctop.run("-j", 880018, "-d", 0.05, "--job-reports", home)
    assert result.stderr == f"proctop: job 880018 has ended; its report is {home}/880018.html\n"


def test_a_signal_ends_the_report_of_a_node(proctop, spawn, home):
    run = spawn(*proctop.command(*BOTH, "--report", "-", "-d", 0.1), env=proctop.env, cwd=home,
                stdout=subprocess.PIPE, text=True)
    once_written(home, lambda data: data["users"])
    run.send_signal(signal.SIGINT)

    assert "By user" in run.stdout.read() and run.wait() == -signal.SIGINT
    assert written(home)[0]["of"] == "node"
