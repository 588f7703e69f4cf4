"""Programs as clusters build them. Each takes a number of milliseconds of CPU time.

Those of LANGUAGES take it four times: three quarters under heavy() and one under light(), all in
burn(). So only a whole stack tells the two apart.
"""
import subprocess

BURN = """
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#define APART __attribute__((noipa)) static
static volatile unsigned long state;
APART void burn(long ms) {
    for (clock_t end = clock() + ms * 1000; clock() < end;)
        for (int i = 0; i < 100000; i++) state = state * state * state + 1;
}
"""
BURN_LINE = 9

C = BURN + """
APART void heavy(long ms) { burn(3 * ms); state++; }
APART void light(long ms) { burn(ms); state++; }
int main(int argc, char **argv) {
    for (int i = 0; i < 2; i++) { heavy(atol(argv[1]) / 2); light(atol(argv[1]) / 2); }
}
"""

CXX = BURN + """
namespace model {
struct Guard { ~Guard() { state++; } };
template <int parts> struct Step {
    APART void heavy(long ms) { Guard guard; burn(parts * ms); if (!ms) throw parts; }
    APART void light(long ms) { Guard guard; burn(parts * ms); if (!ms) throw parts; }
};
}
int main(int argc, char **argv) {
    for (int i = 0; i < 2; i++) {
        model::Step<3>::heavy(atol(argv[1]) / 2);
        model::Step<1>::light(atol(argv[1]) / 2);
    }
}
"""

FORTRAN = """
subroutine burn(ms)
  real, volatile :: state
  call cpu_time(start)
  state = 0.5
  do
    do i = 1, 100000
      state = 3.7 * state * (1 - state)
    end do
    call cpu_time(time)
    if (time - start >= ms / 1000.0) exit
  end do
end subroutine
subroutine heavy(ms)
  call burn(3 * ms)
end subroutine
subroutine light(ms)
  call burn(ms + 0)
end subroutine
program shares
  character(16) :: word
  call get_command_argument(1, word)
  read (word, *) ms
  do i = 1, 2
    call heavy(ms / 2)
    call light(ms / 2)
  end do
end program
"""

LANGUAGES = {"c": ("gcc", "c", C), "cxx": ("g++", "c++", CXX), "fortran": ("gfortran", "f95", FORTRAN)}

CALLBACK = BURN + """
static long ms;
APART int compare(const void *a, const void *b) {
    _Alignas(256) volatile char aligned[8];
    volatile char sized[ms];
    burn(ms);
    return aligned[0] + sized[0];
}
APART void handler(int number) { int two[2] = { 0 }; qsort(two, 2, sizeof *two, compare); }
APART void interrupted(void) { raise(SIGUSR1); state++; }
int main(int argc, char **argv) { ms = atol(argv[1]); signal(SIGUSR1, handler); interrupted(); }
"""

LARGE_FRAME = BURN + """
APART void large(long ms) {
    volatile char room[100000];
    for (size_t i = 0; i < sizeof room; i += 1000) room[i] = 0;
    burn(ms);
    state++;
}
int main(int argc, char **argv) { large(atol(argv[1])); }
"""


def compile_source(path, compiler, language, source, *options):
    if language == "f95":
        options = ("-ffree-form", "-fno-inline", *options)
    text = path.with_suffix(f".{language}")
    text.write_text(source)
    subprocess.run([compiler, "-O2", "-fomit-frame-pointer", *options, "-x", language, text, "-o", path],
                   check=True)
    return path
