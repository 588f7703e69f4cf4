"""Names for programs that the tests build, strip, replace, delete and hide."""
import json
import os
import shutil
import subprocess

import pytest

from harness import NOBODY, needs, needs_root, wait_for
from perf_files import RATE, perf, read, record

pytestmark = [needs("perf", "gcc", "g++", "objcopy"), needs_root]

CLOCK = ["-e", "cpu-clock:u", *RATE]

SPIN = "for (volatile long i = 0; i < 100000; i++) {}"
# It runs for as many milliseconds of CPU time as its argument says.
MAIN = """
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
int main(int argc, char **argv) {
    %s;
    puts("ready");
    fflush(stdout);
    while (clock() < atol(argv[1]) * 1000) { %s; }
}
"""

# Generates a loop that counts down, and names it as a JIT compiler would.
JIT = r"""
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <stdio.h>
extern const char loop_start[], loop_end[];
#ifdef __aarch64__
__asm__("loop_start: subs x0, x0, 1; b.ne loop_start; ret; loop_end:");
#else
__asm__("loop_start: dec %rdi; jnz loop_start; ret; loop_end:");
#endif
static void (*generated)(long);
static void generate(void) {
    char path[64];
    char *code = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, loop_start, loop_end - loop_start);
    __builtin___clear_cache(code, code + 4096);
    generated = (void (*)(long))code;
    sprintf(path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    fprintf(map, "%lx 20 JS:*count down\n", (unsigned long)code);
    fclose(map);
}
"""


def run(home, *command):
    subprocess.run(list(map(str, command)), cwd=home, check=True)


def build(home, name, source, *options, compiler="gcc"):
    language = "c++" if compiler == "g++" else "c"
    subprocess.run([compiler, "-x", language, "-", "-x", "none", "-o", name, *options],
                   input=source, text=True, cwd=home, check=True)
    return home / name


def spinner(home, function="hot_spot", *options, name="program"):
    source = f"static void {function}(void) {{ {SPIN} }}" + MAIN % ("", f"{function}()")
    return build(home, name, source, *options)


def hottest(report):
    row = max(report["rows"], key=lambda row: row["self"])
    return row["binary"], row["function"]


def notes(report):
    return "\n".join(report.get("notes", []))


def recorded(proctop, program, options=()):
    return record(proctop, [*CLOCK, *options], program, 30)


def start(spawn, *command, **options):
    process = spawn(*command, 60000, stdout=subprocess.PIPE, text=True, **options)
    assert process.stdout.readline() == "ready\n"
    return process


def live(proctop, pid, **options):
    """On a busy machine the program may not get to run in so short a time."""
    def with_samples():
        report = proctop.report("--view", "profile", "-p", pid, delay=0.15, **options)
        return report["profile"] and report["profile"]["samples"] >= 10 and report
    return wait_for(with_samples, "samples")


@pytest.mark.parametrize("options", [["-pie", "-fPIE"], ["-no-pie"], ["-static"]], ids=str)
def test_every_kind_of_program_is_named(proctop, home, options):
    path = recorded(proctop, spinner(home, "hot_spot", *options))
    assert hottest(read(proctop, path)[0]) == ("program", "hot_spot")


def test_cpp_names_are_demangled(proctop, home):
    source = ("namespace grid { template <class T> struct Cell {"
              f"static void step(T) {{ {SPIN} }} }}; }}"
              + MAIN % ("", "grid::Cell<int>::step(1)"))
    path = recorded(proctop, build(home, "program", source, compiler="g++"))
    assert hottest(read(proctop, path)[0]) == ("program", "grid::Cell<int>::step(int)")


@pytest.mark.parametrize("options", [["-Wl,-z,lazy"], ["-fcf-protection", "-Wl,-z,ibtplt"]],
                         ids=["lazy", "branch-tracking"])
def test_stubs_are_named_for_their_targets(proctop, home, options):
    library = build(home, "libtiny.so", "void unused(void) {} void tiny(void) {}", "-shared", "-O2")
    calls = "for (int i = 0; i < 999999; i++) tiny()"
    source = "void tiny(void), unused(void);" + MAIN % ("unused()", calls)
    program = build(home, "program", source, "-O2", library, *options)
    names = {row["function"] for row in read(proctop, recorded(proctop, program))[0]["rows"]}
    assert {"tiny@plt", "tiny", "main"} <= names and "unused@plt" not in names


def strip(home, *options):
    run(home, "objcopy", "--only-keep-debug", "program", "program.debug")
    run(home, "objcopy", "--strip-all", *options, "program")


def test_without_symbols_it_is_binary_and_offset(proctop, home):
    program = spinner(home)
    listing = subprocess.check_output(["nm", "-S", program], text=True)
    (start_at, size), = [[int(word, 16) for word in line.split()[:2]]
                         for line in listing.splitlines() if line.endswith(" hot_spot")]
    strip(home)
    binary, function = hottest(read(proctop, recorded(proctop, program))[0])
    assert binary == "program" and function.startswith("program+0x")
    assert start_at <= int(function.split("+")[1], 16) < start_at + size


@pytest.mark.parametrize("options", [["-Wl,--build-id"], ["-Wl,--build-id=none"]],
                         ids=["build-id", "checksum"])
def test_debug_link_is_followed_to_the_right_build_only(proctop, home, options):
    program = spinner(home, "hot_spot", *options)
    strip(home, "--add-gnu-debuglink=program.debug")
    path = recorded(proctop, program)
    assert hottest(read(proctop, path)[0]) == ("program", "hot_spot")

    (home / ".debug").mkdir(exist_ok=True)
    (home / "program.debug").rename(home / ".debug/program.debug")
    assert hottest(read(proctop, path)[0]) == ("program", "hot_spot")

    spinner(home, "impostor", "-g", "-O1", *options, name=".debug/program.debug")
    report, _ = read(proctop, path)
    assert hottest(report)[1].startswith("program+0x") and "another build" in notes(report)


@needs_root
def test_root_takes_a_debug_file_only_from_the_owner_of_the_binary(proctop, home):
    program = spinner(home, "hot_spot")
    strip(home, "--add-gnu-debuglink=program.debug")
    path = recorded(proctop, program)
    os.chown(home / "program.debug", NOBODY, NOBODY)
    report, _ = read(proctop, path)
    assert hottest(report)[1].startswith("program+0x")
    assert "program.debug is not used: it belongs to another user" in notes(report)

    os.chown(program, NOBODY, NOBODY)
    assert hottest(read(proctop, path)[0]) == ("program", "hot_spot")


def test_replaced_binary_is_reported_and_not_used(proctop, home):
    path = recorded(proctop, spinner(home, "hot_spot", "-Wl,--build-id=0xaaaa1111"))
    shutil.copy(home / "program", home / "original")
    spinner(home, "impostor", "-Wl,--build-id=0xbbbb2222")
    report, _ = read(proctop, path)
    assert hottest(report)[1].startswith("program+0x")
    assert f"{home}/program has build id bbbb2222, not the recorded aaaa1111" in notes(report)

    perf(proctop, "buildid-cache", "--add", home / "original")
    report, _ = read(proctop, path)
    assert hottest(report) == ("program", "hot_spot") and "bbbb2222" in notes(report)

    os.chown(home / ".debug/.build-id/aa/aa1111/elf", NOBODY, NOBODY)
    report, _ = read(proctop, path)
    assert hottest(report)[1].startswith("program+0x")
    assert "in ~/.debug is not used: it belongs to another user" in notes(report)


def test_replaced_binary_is_noticed_without_build_ids(proctop, home):
    path = recorded(proctop, spinner(home), ["--no-buildid"])
    assert hottest(read(proctop, path)[0]) == ("program", "hot_spot")
    spinner(home, "impostor")
    report, _ = read(proctop, path)
    assert hottest(report)[1].startswith("program+0x") and "not the file that ran" in notes(report)


def test_deleted_program_is_named_for_its_own_user(proctop, home, spawn):
    process = start(spawn, spinner(home), user=NOBODY)
    (home / "program").unlink()
    spinner(home, "impostor")
    assert hottest(live(proctop, process.pid, user=NOBODY)) == ("program", "hot_spot")


def test_deleted_library_is_named_for_root(proctop, home, spawn):
    library = build(home, "libhot.so", f"void hot_spot(void) {{ {SPIN} }}", "-shared")
    program = build(home, "program", "void hot_spot(void);" + MAIN % ("", "hot_spot()"), library)
    process = start(spawn, program, user=NOBODY)
    library.unlink()
    assert hottest(live(proctop, process.pid)) == ("libhot.so", "hot_spot")
    report = live(proctop, process.pid, user=NOBODY)
    assert hottest(report)[1].startswith("libhot.so+0x") and "No names for" in notes(report)


def start_container(spawn, root):
    """Its program is PID 1 inside; returns the pid outside."""
    (root / "tmp").mkdir()
    (root / "tmp").chmod(0o1777)
    keeper = start(spawn, "unshare", "--mount", "--pid", "--kill-child", "--root", root,
                   "--setuid", NOBODY, "--setgid", NOBODY, "/program")
    with open(f"/proc/{keeper.pid}/task/{keeper.pid}/children", encoding="ascii") as children:
        return int(children.read())


def test_container_has_its_own_binary_and_debug_files(proctop, home, spawn):
    spinner(home, "hot_spot", "-static", "-Wl,--build-id=0xcccc3333")
    strip(home)
    (home / "usr/lib/debug/.build-id/cc").mkdir(parents=True)
    (home / "program.debug").rename(home / "usr/lib/debug/.build-id/cc/cc3333.debug")
    assert hottest(live(proctop, start_container(spawn, home))) == ("program", "hot_spot")


def test_jit_map_must_belong_to_its_process_and_be_small(proctop, home, spawn):
    build(home, "program", JIT + MAIN % ("generate()", "generated(1000000)"), "-static")
    pid = start_container(spawn, home)
    assert hottest(live(proctop, pid)) == ("[jit]", "JS:*count down")

    os.chown(home / "tmp/perf-1.map", NOBODY - 1, 0)
    report = live(proctop, pid)
    assert hottest(report)[1].startswith("[jit]+0x") and "another user" in notes(report)

    os.chown(home / "tmp/perf-1.map", NOBODY, 0)
    os.truncate(home / "tmp/perf-1.map", (256 << 20) + 1)
    report = live(proctop, pid)
    assert hottest(report)[1].startswith("[jit]+0x") and "too large" in notes(report)


def test_jit_map_names_a_recording(proctop, home):
    program = build(home, "program", JIT + MAIN % ("generate()", "generated(1000000)"), "-static")
    # A /tmp of its own, which hides `home` but for the working directory.
    script = f"""mount -t tmpfs none /tmp
        perf record --no-bpf-event -N {" ".join(CLOCK)} ./{program.name} 30 >/dev/null
        ./proctop --perf-data perf.data -f json"""
    shutil.copy(proctop.path, home)
    output = subprocess.check_output(["unshare", "--mount", "sh", "-ec", script], cwd=home,
                                     env=proctop.env)
    assert hottest(json.loads(output)) == ("[jit]", "JS:*count down")
