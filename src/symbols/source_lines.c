/*
 * Source lines, from DWARF. Debug information can be huge or made to do harm, so libdw reads it in
 * a child process that has limited memory and time, and can open no file that it names.
 */
#include <errno.h>

#include "binary.h"
#include "proctop/base/clock.h"
#include "proctop/base/detached_call.h"
#include "proctop/base/error.h"

enum {
	PATIENCE_S = 20
};

struct line_request {
	struct symbols *symbols;
	struct binary *binary;
	const uint64_t *file_offsets;
	size_t count;
};

#ifdef HAVE_LIBDW

#include <elfutils/libdw.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "proctop/base/file.h"

#define MOST_ALLOCATED (UINT64_C(1) << 30)

/* The program's handlers would restore the terminal, and the thread that forked blocks signals. */
static void end_on_any_signal(void)
{
	sigset_t none;

	for (int number = 1; number < SIGRTMIN; number++)
		(void)signal(number, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	prctl(PR_SET_DUMPABLE, 0);
	alarm(PATIENCE_S);
}

/* The limit on memory is on top of what is mapped already, and of the file. */
static int confine(int fd)
{
	struct stat status;
	char statm[128];
	uint64_t pages = 0;
	const int result = file_read_value(AT_FDCWD, "/proc/self/statm", statm, sizeof statm);

	if (result < 0 || fstat(fd, &status))
		return result < 0 ? result : -errno;

	struct span fields = span_of(statm);
	struct rlimit memory;
	(void)span_to_u64(span_word(&fields), &pages);
	getrlimit(RLIMIT_AS, &memory);
	memory.rlim_cur =
		(rlim_t)MIN(memory.rlim_cur, pages * (uint64_t)getpagesize() +
						     (uint64_t)status.st_size + MOST_ALLOCATED);
	return setrlimit(RLIMIT_AS, &memory) || setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0 })
		       ? -errno
		       : 0;
}

/* Not by .debug_aranges, which clang leaves out. The last address's unit is tried first. */
static bool find_unit(Dwarf *dwarf, uint64_t address, Dwarf_Die *unit)
{
	Dwarf_Off next;
	size_t head;

	if (unit->addr && dwarf_haspc(unit, address) > 0)
		return true;
	for (Dwarf_Off at = 0; !dwarf_nextcu(dwarf, at, &next, &head, NULL, NULL, NULL); at = next)
		if (dwarf_offdie(dwarf, at + head, unit) && dwarf_haspc(unit, address) > 0)
			return true;
	unit->addr = NULL;
	return false;
}

static void write_line(Dwarf_Line *line, struct buffer *out)
{
	const char *path = dwarf_linesrc(line, NULL, NULL);
	int number;

	if (path && !dwarf_lineno(line, &number) && number > 0)
		buffer_printf(out, "%.200s:%d", basename(path), number);
}

static int read_lines(const void *argument, struct buffer *out)
{
	const struct line_request *request = argument;
	Dwarf_Die unit = { 0 };

	end_on_any_signal();

	const int fd = file_open_lines(request->symbols, request->binary);
	const int result = fd < 0 ? fd : confine(fd);
	Dwarf *dwarf = result < 0 ? NULL : dwarf_begin(fd, DWARF_C_READ);
	if (!dwarf)
		return result < 0 ? result : -ECANCELED;
	for (size_t i = 0; i < request->count; i++) {
		uint64_t address;

		if (binary_address(request->binary, request->file_offsets[i], &address) &&
		    find_unit(dwarf, address, &unit))
			write_line(dwarf_getsrc_die(&unit, address), out);
		buffer_repeat(out, '\0', 1);
	}
	return 0;
}

#else

static int read_lines(const void *argument, struct buffer *out)
{
	(void)argument, (void)out;
	return -ENOSYS;
}

#endif

static const char *reason_for(int failure)
{
	switch (failure) {
	case -ENOSYS:
		return "this proctop was built without libdw";
	case -ENODATA:
		return "it has no debug information; build it with -g, or install its debug "
		       "package";
	case -EPERM: /* libdw's exit status when memory runs out */
	case -ETIME:
	case -ECANCELED:
		return "its debug information is damaged, too large or too slow to read";
	default:
		return error_name(failure);
	}
}

const char *symbols_lines(struct symbols *symbols, struct binary *binary,
			  const uint64_t *file_offsets, size_t count, struct buffer *places)
{
	const struct line_request request = { symbols, binary, file_offsets, count };

	if (binary->kind != BINARY_FILE)
		return "it is not a program or a library";
	if (!binary->lines_failure)
		binary->lines_failure =
			detached_call(read_lines, &request, (PATIENCE_S + 1) * NS_PER_S, places);
	return binary->lines_failure ? reason_for(binary->lines_failure) : NULL;
}
