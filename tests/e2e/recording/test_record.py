"""--record: what is written where, and what is refused. An independent reader does the checking."""
import os
import pty
import resource
import shlex
import subprocess
import time

import pytest

from fake_root import PAGE, assert_refused, root  # noqa: F401
from harness import BUILD, NOBODY, needs, needs_root, wait_for
from recording_reader import FULL, HEADER, Header, processes, read_frames, read_samples


def record(proctop, *arguments, count=1, **options):
    assert proctop.output("-n", count, "-d", "0.02", "--record", *arguments, **options) == ""


def start(spawn, proctop, path, *arguments):
    """A recorder that has written its first samples, and goes on."""
    recorder = spawn(*proctop.command("--record", path, "-d", "0.05", *arguments), env=proctop.env)
    wait_for(lambda: len(read_samples(path)) >= 2, "the first samples")
    return recorder


@pytest.mark.smoke
def test_another_reader_finds_the_raw_values(proctop, root, home):
    root.write("proc/sys/kernel/random/boot_id", "5eed\n")
    root.process(1, "init")
    root.process(70, "solver", command=["solver", "--grid", "grün"], uid=4321, nice=-5, utime=250,
                 rss_pages=1000, pss_kib=300, io=dict(rchar=1 << 40), cgroup="0::/lab\n")
    before_ns = time.time_ns()
    record(proctop, "r", "--root", root, count=2)

    first, _, last = read_samples(home / "r")
    (node,), task = last.tables["node"], processes(last)[70]
    assert (first.header.kind, last.header.since_full) == (FULL, last.offset)
    assert before_ns < first.header.wall < node["wall"] == last.header.wall < time.time_ns()
    assert (node["host"], node["boot_id"], node["mem_total"]) == ("n042", "5eed", 8 << 30)
    assert (node["pressure_io.status"], last.header.memory) == ("unsupported", 25)
    assert [cpu["idle"] for cpu in last.tables["cpus"]] == [1000, 1000]
    expected = dict(command="solver --grid grün", uid=4321, nice=-5, user_time=2500000000,
                    rss=1000 * PAGE, pss=300 << 10, read_total=1 << 40, cgroup="/lab")
    assert {name: task[name] for name in expected} == expected
    assert task["wchan.status"] == "unrecorded"


def test_a_recording_is_private_and_is_appended_to(proctop, root, home):
    root.process(1)
    record(proctop, "r", "--root", root)
    old = (home / "r").read_bytes()
    record(proctop, "r", "--root", root)
    assert (home / "r").read_bytes().startswith(old)
    assert (home / "r").stat().st_mode & 0o777 == 0o600
    runs = [frame.header.run for frame in read_samples(home / "r")]
    assert runs[0] == runs[1] != runs[2] == runs[3]


@pytest.mark.parametrize("kept", [0, 3, 30, 100, -1])
def test_a_torn_recording_is_appended_to_as_it_is(proctop, root, home, kept):
    root.process(1)
    record(proctop, "r", "--root", root)
    torn = (home / "r").read_bytes()[:kept]
    (home / "r").write_bytes(torn)
    record(proctop, "r", "--root", root)
    assert (home / "r").read_bytes().startswith(torn)
    assert sum(frame.offset >= len(torn) for frame in read_samples(home / "r")) == 2


def test_anything_else_is_refused_and_left_as_it_was(proctop, home):
    (home / "notes").write_text("hello\n")
    (home / "link").symlink_to("nowhere")
    os.mkfifo(home / "fifo")
    for name, cause in [("notes", "not a recording"), ("link", "symbolic link"),
                        ("fifo", "--record -"), ("no/such/r", "No such file"),
                        ("notes/", "Not a directory")]:
        assert_refused(proctop.run("--record", name, "-n1"), name, cause)
    assert (home / "notes").read_text() == "hello\n"
    assert sorted(os.listdir(home)) == ["fifo", "link", "notes"]


@needs_root
def test_root_does_not_record_into_a_file_that_a_user_has_laid_out(proctop, home):
    (home / "r").touch()
    os.chown(home / "r", NOBODY, NOBODY)
    assert_refused(proctop.run("--record", "r", "-n1"), "another user's")
    assert (home / "r").stat().st_size == 0


def test_options_that_would_spoil_a_recording_are_refused(proctop, root, home):
    root.process(1)
    record(proctop, "r", "--root", root)
    old = (home / "r").read_bytes()
    for arguments, cause in [("--record r --output ./r", "overwrite"),
                             ("--record - -f json", "--output"),
                             ("--record r -p 0 --view profile", "--perf-data"),
                             ("--record r -p 0 -f folded", "--perf-data"),
                             ("--record r --record-size 1G", "DIR/"),
                             ("--record d/ --record-size 5", "16K or more"),
                             ("--record d/ --record-age 7", "1h or more")]:
        assert_refused(proctop.run("-n1", *arguments.split()), cause)
    assert (home / "r").read_bytes() == old

    near, far = pty.openpty()
    result = subprocess.run(proctop.command("--record", "-", "-n1"), stdout=far, text=True,
                            stderr=subprocess.PIPE, env=proctop.env, check=False, timeout=30)
    os.close(near)
    os.close(far)
    assert result.returncode == 2 and "terminal" in result.stderr


def test_it_is_read_as_it_grows_has_one_writer_and_outlives_a_kill(proctop, root, home, spawn):
    root.process(1)
    recorder = start(spawn, proctop, home / "r", "--root", root)
    assert_refused(proctop.run("--record", "r", "-n1"), "another proctop", status=1)
    root.process(2, "newcomer")
    wait_for(lambda: 2 in processes(read_samples(home / "r")[-1]), "the newcomer")
    recorder.kill()
    recorder.wait()
    numbers = [frame.tables["node"][0]["sample"] for frame in read_samples(home / "r")]
    assert numbers == list(range(1, len(numbers) + 1))
    record(proctop, "r", "--root", root)


def test_a_sample_is_in_the_file_before_the_next_is_due(proctop, root, home, spawn):
    root.process(1)
    spawn(*proctop.command("--record", home / "r", "--root", root, "-d", "1h"), env=proctop.env)
    wait_for(lambda: read_samples(home / "r"), "the first sample")


def test_a_read_that_hangs_holds_nothing_up_and_is_added_later(proctop, root, home, spawn):
    root.process(1, "stuck")
    root.block("proc/1/cmdline")
    start(spawn, proctop, home / "r", "--root", root)
    assert "command" not in processes(read_samples(home / "r")[-1])[1]
    root.release("proc/1/cmdline", b"at\0last\0")
    wait_for(lambda: processes(read_samples(home / "r")[-1])[1].get("command") == "at last",
             "the command line")


def test_a_full_disk_ends_it_with_one_line_and_loses_one_sample(proctop, root, home):
    root.process(1)
    result = subprocess.run(proctop.command("--record", home / "r", "--root", root, "-d", "0.01"),
                            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)),
                            env=proctop.env, capture_output=True, text=True, check=False, timeout=30)
    assert_refused(result, "cannot record to", home / "r", status=1)
    last = read_samples(home / "r")[-1]
    content = (home / "r").read_bytes()
    torn = content[last.offset + HEADER.size + last.header.body_size:]
    assert len(content) == 5000
    assert len(torn) < HEADER.size or len(torn) < HEADER.size + Header(*HEADER.unpack_from(torn)).body_size


def test_standard_output_takes_the_same_stream_until_nobody_reads(proctop, root, spawn):
    root.process(1)
    data = proctop.run("--record", "-", "--root", root, "-n2", "-d", "0.02", text=False).stdout
    assert {frame.tables["node"][0]["sample"] for frame in read_frames(data)} == {1, 2, 3}

    recorder = spawn(*proctop.command("--record", "-", "--root", root, "-d", "1h"), env=proctop.env,
                     stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert recorder.stdout.read(6) == data[:6]
    recorder.stdout.close()
    assert (recorder.wait(30), recorder.stderr.read()) == (0, b"")


def test_a_folder_gets_a_private_file_for_the_host_and_day(proctop, root, home):
    root.process(1)
    root.write("proc/sys/kernel/hostname", "../n 42\n")
    record(proctop, "log/", "--root", root, env={"TZ": "UTC"})
    (path,) = sorted((home / "log").iterdir())[:1]
    day = time.strftime("%F", time.gmtime(read_samples(path)[0].header.wall // 10**9))
    assert path.name == f"_._n_42-{day}.proctop"
    assert [entry.stat().st_mode & 0o777 for entry in (home / "log", path)] == [0o700, 0o600]

    old = path.rename(path.with_name("_._n_42-2020-01-01.proctop"))
    os.utime(old, (time.time() - 3 * 86400,) * 2)
    record(proctop, "log", "--root", root, "--record-age", "4d", "--record-size", "1.5M")
    assert old.exists()
    record(proctop, "log", "--root", root, "--record-age", "2d")
    assert not old.exists()


@pytest.mark.parametrize("selection", ["-p 20", "-u 1002", "-F secret", "-G /two", "-j 42"])
def test_only_the_selected_tasks_are_recorded(proctop, root, home, selection):
    root.process(10, "other", uid=1001, cgroup="0::/one\n")
    root.process(20, "mine", command=["mine", "secret"], uid=1002,
                 cgroup="0::/two/slurmstepd.scope/job_42/step_0/user/task_0\n")
    record(proctop, "r", "--root", root, *selection.split())
    for frame in read_frames((home / "r").read_bytes()):
        assert list(processes(frame)) == [20] and frame.tables["node"][0]["limits.excerpt"]
    assert {"pss", "read_total", "swap", "command"} <= set(processes(frame)[20])


def test_a_job_that_is_not_here_is_not_recorded_in_silence(proctop, root):
    root.process(1)
    assert_refused(proctop.run("--record", "r", "--root", root, "-j", "9", "-d", "0.01"), "job 9", status=1)


def test_a_command_is_recorded_with_its_descendants_alone(proctop, home):
    result = proctop.run("--record", "r", "-d", "0.05", "--", "sh", "-c", "sleep 0.5; echo done")
    assert (result.returncode, result.stdout) == (0, "done\n")
    names = {task["name"] for frame in read_samples(home / "r") for task in frame.tables["tasks"]}
    assert {"sh", "sleep"} <= names <= {"sh", "sleep", "proctop"}

    (home / "notes").write_text("hello\n")
    assert_refused(proctop.run("--record", "notes", "--", "touch", "ran"), "not a recording", status=125)
    assert not (home / "ran").exists()


def test_counters_and_threads_are_recorded_where_asked_for(proctop, home, spawn):
    pid = spawn("sleep", "60").pid
    record(proctop, "plain", "-p", pid)
    record(proctop, "more", "-p", pid, "-H", "-e", "page-faults", count=3)
    plain, more = (read_samples(home / name)[-1].tables for name in ("plain", "more"))
    assert (len(plain["tasks"]), plain["readings"]) == (1, [])
    assert [task.get("tid") for task in more["tasks"]] == [None, pid]
    assert [event["name"] for event in more["events"]] == ["page-faults"]
    assert [reading["pid"] for reading in more["readings"]] == [pid]
    assert len(more["counts"]) == 1


def service_settings():
    lines = (BUILD / "systemd/proctop.service").read_text().splitlines()
    return dict(line.split("=", 1) for line in lines if "=" in line and not line.startswith("#"))


@needs("systemd-analyze")
def test_systemd_accepts_the_service(proctop, home):
    installed = service_settings()["ExecStart"].split()[0]
    unit = (BUILD / "systemd/proctop.service").read_text().replace(installed, proctop.path)
    (home / "proctop.service").write_text(unit)
    result = subprocess.run(["systemd-analyze", "verify", "--man=no", home / "proctop.service"],
                            capture_output=True, text=True, check=False)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


@needs_root
@needs("setpriv")
def test_the_services_command_and_capabilities_see_other_users(proctop, home, spawn):
    settings = service_settings()
    options = shlex.split(settings["Environment"])[0].split("=")[1]
    words = settings["ExecStart"].replace("$PROCTOP_OPTIONS", options).split()[1:]
    words[words.index(f"/var/log/{settings['LogsDirectory']}/")] = f"{home}/log/"
    kept = "".join(f",+{name[4:].lower()}" for name in settings["CapabilityBoundingSet"].split())
    pid = spawn("sleep", "60", user=NOBODY).pid
    subprocess.run(["setpriv", f"--bounding-set=-all{kept}", "--no-new-privs",
                    *proctop.command(*words, "-d", "0.05", "-n2", "-p", pid)], env=proctop.env, check=True)
    task = processes(read_samples(max((home / "log").iterdir()))[-1])[pid]
    assert (task["smaps.status"], task["io.status"]) == ("ok", "ok") and task["pss"] > 0
