"""proctop -- COMMAND runs the command as if proctop were not there."""
import os
import pty
import resource
import select
import signal
import subprocess
import time

import pytest

from harness import needs, state_of, wait_for

pytestmark = pytest.mark.threaded


def watcher_of(process):
    (pid,) = subprocess.check_output(["pgrep", "-P", str(process.pid), "-x", "watcher"]).split()
    return int(pid)


@pytest.fixture
def wrap(proctop, spawn):
    """Starts a wrapped command whose first line is "ready PID"."""
    def start(*command, options=()):
        process = spawn(*proctop.command(*options, "--", *command), env=proctop.env,
                        stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                        text=True, cwd=proctop.home)
        process.command_pid = int(process.stdout.readline().split()[1])
        return process
    return start


def sleeper(then="exec sleep 60"):
    return "sh", "-c", f"echo ready $$; {then}"


@pytest.mark.smoke
def test_streams_and_status_are_the_commands(proctop):
    result = subprocess.run(proctop.command("--", "sh", "-c", 'cat; echo "$1" >&2; exit 7', "sh",
                                            "-n 1"),
                            input=b"\0\xff in", capture_output=True, env=proctop.env, check=False)

    assert (result.returncode, result.stdout) == (7, b"\0\xff in")
    assert result.stderr.startswith(b"-n 1\nproctop: sh exited with status 7 after ")


def test_death_by_a_signal_is_reported_as_a_shell_does(proctop):
    result = proctop.run("--", "sh", "-c", "kill -KILL $$")

    assert result.returncode == 137
    assert "was ended by signal 9" in result.stderr


@pytest.mark.parametrize("name, status, words", [
    ("no-such-program", 127, "command not found"), ("./missing", 127, "No such file"),
    ("./text", 126, "Permission denied"), ("/", 126, "cannot run /")])
def test_what_cannot_run_gives_one_line_and_a_shells_status(proctop, home, name, status, words):
    (home / "text").write_text("true\n")
    result = proctop.run("--", name)

    assert result.returncode == status
    assert words in result.stderr and result.stderr.count("\n") == 1


@pytest.mark.parametrize("options", [["--summary", "no/folder"], ["--output", "no/folder"],
                                     ["--colums", "pid"], ["-e", "no-such-event"], ["--root", "/"],
                                     ["--perf-data", "p"], ["--record", "no/folder"]])
def test_our_failure_is_125_and_comes_before_the_command(proctop, home, options):
    result = proctop.run(*options, "--", "touch", "ran")

    assert result.returncode == 125 and result.stderr.count("\n") == 1
    assert not (home / "ran").exists()


@pytest.mark.parametrize("arguments", [["--"], ["--summary", "file"], ["sleep", "1"]])
def test_a_call_that_lacks_its_command_is_wrong(proctop, arguments):
    result = proctop.run(*arguments)

    assert result.returncode == 2 and "--" in result.stderr


@pytest.mark.parametrize("option", ["--summary", "--output"])
@pytest.mark.parametrize("own, status", [(0, 125), (3, 3)])
def test_a_full_disk_does_not_stop_the_command(proctop, option, own, status):
    result = proctop.run(option, "/dev/full", "-d", "0.02", "--", "sh", "-c",
                         f"sleep 0.4; echo done; exit {own}")

    assert (result.returncode, result.stdout) == (status, "done\n")
    assert "No space left" in result.stderr


def unusual_start():
    resource.setrlimit(resource.RLIMIT_NOFILE, (200, 300))
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    for number in signal.SIGHUP, signal.SIGPIPE, signal.SIGCHLD:
        signal.signal(number, signal.SIG_IGN)
    os.dup2(2, 7)
    os.close(0)


@pytest.mark.parametrize("start", [None, unusual_start])
def test_it_sees_nothing_of_ours(proctop, home, start):
    def portrait(*prefix):
        def run(*command):
            return subprocess.run([*prefix, *command], env=proctop.env, cwd=home, check=True,
                                  capture_output=True, preexec_fn=start, close_fds=False).stdout
        return (run("grep", "-E", "^Sig(Blk|Ign)|Umask|Cpus_allowed:", "/proc/self/status"),
                run("ls", "/proc/self/fd"), run("cat", "/proc/self/limits"), run("env"))

    assert portrait(*proctop.command("--summary", "s", "--output", "t", "--")) == portrait()


def test_what_it_closes_is_closed(proctop, spawn):
    reader, writer = os.pipe()
    process = spawn(*proctop.command("--", "bash", "-c", f"exec >&- {writer}>&-; sleep 60"),
                    env=proctop.env, stdout=subprocess.PIPE, pass_fds=[writer])
    os.close(writer)

    for fd in reader, process.stdout.fileno():
        assert select.select([fd], [], [], 15)[0] and os.read(fd, 1) == b""
    assert process.poll() is None
    os.close(reader)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1])
@pytest.mark.parametrize("send", [
    lambda process, number: os.kill(process.pid, number),
    lambda process, number: os.killpg(process.pid, number),
    lambda process, number: subprocess.run(
        ["pkill", f"-{number:d}", "-s", str(process.pid), "-f", "proctop --"], check=True),
], ids=["alone", "group", "by name"])
def test_a_signal_arrives_once(wrap, programs, send, number):
    process = wrap(programs / "steps", "listen", 200)
    send(process, number)

    assert process.stdout.read() == f"{number:d}\n"
    assert process.wait() == 0


def test_a_signal_to_each_process_of_the_job_arrives_once(wrap, programs):
    process = wrap(programs / "steps", "listen", 200)
    for pid in watcher_of(process), process.pid, process.command_pid:
        os.kill(pid, signal.SIGTERM)

    assert process.stdout.read() == f"{signal.SIGTERM:d}\n"
    assert "exited with status 0" in process.stderr.read()


def test_a_signal_to_the_job_does_not_hide_the_next(wrap, programs):
    process = wrap(programs / "steps", "listen", 1000)
    os.killpg(process.pid, signal.SIGUSR1)
    assert process.stdout.readline() == f"{signal.SIGUSR1:d}\n"
    time.sleep(0.1)  # or the kernel may merge the two
    os.kill(process.pid, signal.SIGUSR1)

    assert process.stdout.read() == f"{signal.SIGUSR1:d}\n"


def test_a_command_that_makes_its_own_group_still_gets_the_jobs_signals(wrap):
    process = wrap("timeout", 60, *sleeper())
    os.killpg(process.pid, signal.SIGTERM)

    assert process.wait(15) == 143


def test_timeout_ends_it_and_the_summary_comes(proctop):
    result = subprocess.run(["timeout", "1", *proctop.command("--", "sleep", 60)], text=True,
                            env=proctop.env, capture_output=True, timeout=30, check=False)

    assert result.returncode == 124 and "was ended by signal 15" in result.stderr


def test_killing_us_kills_it(wrap):
    process = wrap(*sleeper())
    watcher = watcher_of(process)
    process.kill()

    wait_for(lambda: {state_of(process.command_pid), state_of(watcher)} <= {"Z", "gone"},
             "both to end")


def test_it_outlives_the_watcher(wrap):
    process = wrap(*sleeper("read line; exit $line"))
    os.kill(watcher_of(process), signal.SIGKILL)
    _, errors = process.communicate("4\n", timeout=15)

    assert process.returncode == 4 and "no summary" in errors


def test_stopping_it_alone_does_not_leave_us_stopped(wrap):
    process = wrap(*sleeper("read line"))
    os.kill(process.command_pid, signal.SIGSTOP)
    wait_for(lambda: state_of(process.command_pid) == "T", "the stop")
    time.sleep(0.1)
    os.kill(process.command_pid, signal.SIGCONT)
    process.communicate("\n", timeout=15)

    assert process.returncode == 0


class Shell:
    """An interactive bash on a terminal."""

    def __init__(self, proctop):
        self.pid, self.fd = pty.fork()
        if not self.pid:
            os.execvpe("bash", ["bash", "--norc", "--noediting", "-i"],
                       {**proctop.env, "PS1": "prompt> ", "P": proctop.path})
        self.seen = ""
        self.expect("prompt> ")

    def expect(self, text):
        while text not in self.seen:
            assert select.select([self.fd], [], [], 15)[0], f"no {text!r} in {self.seen!r}"
            self.seen += os.read(self.fd, 4096).decode()
        before, _, self.seen = self.seen.partition(text)
        return before

    def type(self, keys, until):
        os.write(self.fd, keys.encode())
        return self.expect(until)


@pytest.fixture
def shell(proctop):
    started = Shell(proctop)
    yield started
    os.close(started.fd)
    os.waitpid(started.pid, 0)


@needs("bash")
def test_ctrl_z_and_fg(shell):
    shell.type("$P -- sh -c 'echo $((6 * 7)); read x; echo got$x; exit 5'\n", "42")
    assert "Stopped" in shell.type("\x1a", "prompt> ")
    shell.type("bg; wait; jobs -l\n", "tty input")
    shell.type("fg\n99\n", "got99")
    shell.expect("exited with status 5")
    shell.type("echo =$?\n", "=5")


@needs("bash")
def test_ctrl_c_leaves_a_scripts_loop(shell):
    shell.type("""bash -c 'for i in 1 2; do $P -- sh -c "echo $((6 * 7)); exec sleep 60"; done'\n""",
               "42")
    assert "was ended by signal 2" in shell.type("\x03", "prompt> ")
    shell.type("echo =$?\n", "=130")


@needs("bash")
def test_ctrl_c_and_ctrl_z_are_the_commands_to_handle(shell, programs):
    for key, number in ("\x03", signal.SIGINT), ("\x1a", signal.SIGTSTP):
        shell.type(f"$P -- {programs}/steps listen 200\n", "ready")
        shell.expect("\n")
        heard = shell.type(key, "proctop: steps exited with status 0")
        assert heard[2:].split() == [f"{number:d}"]
        assert "Stopped" not in shell.expect("prompt> ")
