#include "interpreter.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "proctop/base/array.h"
#include "proctop/base/file.h"
#include "proctop/symbols/exports.h"

enum {
	YAMA_NOBODY = 3
};

/* Before 3.11 nothing holds the version, so the last two tell it: each came with one. */
enum symbol_id {
	RUNTIME,
	CODE_TYPE,
	VERSION_NUMBER,
	SINCE_3_10,
	SINCE_3_9,
	SYMBOL_COUNT,
};

static const char *const symbol_names[SYMBOL_COUNT] = { "_PyRuntime", "PyCode_Type", "Py_Version",
							"Py_NewRef", "PyFrame_GetBack" };

/* Each start is that of the file's first byte, or 0. */
struct python_files {
	bool has_sign; /* of Python, in the name of any */
	uint64_t program_start;
	uint64_t library_start;
	char program[PATH_MAX];
	char library[PATH_MAX];
};

struct process_path {
	char text[PATH_MAX + 64];
};

static struct process_path path_in(pid_t pid, const char *name)
{
	struct process_path path;

	string_printf(path.text, sizeof path.text, "%d/%s", pid, name);
	return path;
}

static void take_mapping(struct python_files *files, struct span line)
{
	struct span range = span_word(&line);
	uint64_t start;
	uint64_t file_offset;

	span_word(&line); /* the rights */

	const struct span offset = span_word(&line);
	span_word(&line); /* the device and the inode */
	span_word(&line);
	line = span_trim(line);

	const char *slash = memrchr(line.at, '/', line.length);
	if (!slash || !span_to_hex(offset, &file_offset) || file_offset ||
	    !span_to_hex(span_cut(&range, '-'), &start))
		return;

	struct span name = span_after(line, (size_t)(slash + 1 - line.at));
	files->has_sign |= memmem(name.at, name.length, "python", strlen("python")) != NULL;
	if (!files->program_start && span_is(line, files->program))
		files->program_start = start;
	/* libpython3.so only leads to the real one. */
	if (!files->library_start && span_strip_prefix(&name, "libpython") &&
	    !span_strip_prefix(&name, "3.so")) {
		files->library_start = start;
		span_copy(line, files->library, sizeof files->library);
	}
}

static int read_maps(int proc_fd, pid_t pid, struct python_files *files)
{
	struct line_reader reader;
	struct span line;

	if (readlinkat(proc_fd, path_in(pid, "exe").text, files->program,
		       sizeof files->program - 1) < 0)
		return -errno;

	int result = line_reader_open(&reader, proc_fd, path_in(pid, "maps").text);
	while (result >= 0 && (result = line_reader_next(&reader, &line)) > 0)
		take_mapping(files, line);
	line_reader_close(&reader);
	return result;
}

/* Fills in the addresses that are still 0. */
static int add_exports(int proc_fd, const char *path, uint64_t start, uint64_t *addresses)
{
	uint64_t offsets[SYMBOL_COUNT] = { 0 };
	const int result =
		start ? exports_find(proc_fd, path, symbol_names, offsets, SYMBOL_COUNT) : 0;

	for (size_t i = 0; i < SYMBOL_COUNT; i++)
		if (!addresses[i] && offsets[i])
			addresses[i] = start + offsets[i];
	return result;
}

/* A path in `maps` is the process's own in a container, and ours under chroot. */
static int add_library_exports(int proc_fd, pid_t pid, const struct python_files *files,
			       uint64_t *addresses)
{
	struct process_path path = path_in(pid, "root");
	const int result = add_exports(
		proc_fd, string_append(path.text, sizeof path.text, "%s", files->library),
		files->library_start, addresses);

	if (result != -ENOENT)
		return result;
	string_printf(path.text, sizeof path.text, "self/root%s", files->library);
	return add_exports(proc_fd, path.text, files->library_start, addresses);
}

/* The program goes first: one that is linked to the library can have copies of its variables. */
static int find_symbols(int proc_fd, pid_t pid, const struct python_files *files,
			uint64_t *addresses, struct error *error)
{
	const int of_program =
		add_exports(proc_fd, path_in(pid, "exe").text, files->program_start, addresses);
	const int of_library = add_library_exports(proc_fd, pid, files, addresses);
	const int result = of_library ? of_library : of_program;

	if (error_is_shortage(of_program) || error_is_shortage(of_library))
		return -ENOMEM;
	if (addresses[CODE_TYPE])
		return 0;
	if (result == -ENOSYS)
		error_set(error,
			  "no Python stacks without libelf: use a proctop that is built with it");
	else if (result == -ENOEXEC)
		error_set(error, "no stacks of a 32-bit Python: use a 64-bit one");
	else if (of_library == -ENOENT)
		error_set(error,
			  "no Python stacks, as libpython was replaced: start the program again");
	else if (result)
		error_set(error, "no Python stacks, as %s cannot be read: %s",
			  of_library ? "libpython" : "the program", error_name(result));
	return result ? -ENOTSUP : -ENOENT;
}

static int explain_denial(int proc_fd, struct error *error)
{
	int64_t scope = 0;

	file_read_number(proc_fd, "sys/kernel/yama/ptrace_scope", &scope);
	if (scope)
		error_set(error, "Yama hides Python's stacks: %s",
			  scope < YAMA_NOBODY ? "run as root, or set kernel.yama.ptrace_scope=0"
					      : "boot with kernel.yama.ptrace_scope below 3");
	else
		error_set(error,
			  "Python's memory may not be read: run as root, with CAP_SYS_PTRACE");
	return -EACCES;
}

/* Of a process that hides its maps, only the name tells. */
static int explain_hidden_maps(int proc_fd, pid_t pid, struct error *error)
{
	char name[64];

	if (file_read_value(proc_fd, path_in(pid, "comm").text, name, sizeof name) >= 0 &&
	    strstr(name, "python"))
		error_set(error, "this Python is another user's, or not dumpable: run as root");
	return -EACCES;
}

int interpreter_open_memory(int proc_fd, pid_t pid, struct remote_memory *memory)
{
	char path[32];

	memory_forget(memory);
	return memory->fd = file_open(proc_fd, string_printf(path, sizeof path, "%d/mem", pid));
}

/* The type of a type is `type`, whose type is itself. */
bool interpreter_is_there(const struct cpython *interpreter, struct remote_memory *memory)
{
	const uint16_t at = interpreter->layout.at[OBJECT_TYPE];
	const uint64_t type = memory_word(memory, interpreter->code_type + at);

	return type && memory_word(memory, type + at) == type;
}

static int read_published(struct cpython *interpreter, struct remote_memory *memory,
			  struct error *error)
{
	char cookie[sizeof PUBLISHED_COOKIE] = "";
	uint64_t all = 0;

	memory_copy(memory, interpreter->runtime, cookie, strlen(PUBLISHED_COOKIE));
	for (size_t i = 0; i < PUBLISHED_MEMBER_COUNT; i++) {
		const uint64_t offset =
			memory_word(memory, interpreter->runtime + interpreter->layout.at[i]);

		interpreter->layout.at[i] = (uint16_t)offset;
		all |= offset;
	}
	if (memory->has_failed || strcmp(cookie, PUBLISHED_COOKIE) != 0)
		return -ENOENT;
	if (memory_word(memory, interpreter->runtime + PUBLISHED_FREE_THREADED))
		error_set(error, "no stacks of a free-threaded Python: use the build with the GIL");
	else if (all > UINT16_MAX)
		error_set(error, "this Python 3.%u has an unknown layout: use a final release",
			  interpreter->minor);
	else
		return 0;
	return -ENOTSUP;
}

int interpreter_learn_layout(struct cpython *interpreter, struct remote_memory *memory,
			     struct error *error)
{
	const unsigned minor = interpreter->minor;

	if (minor < PYTHON_OLDEST) {
		error_set(error, "no stacks of a Python before 3.9: use Python 3.9 to 3.14");
		return -ENOTSUP;
	}
	if (minor > PYTHON_NEWEST) {
		error_set(error,
			  "no stacks of Python 3.%u: use a later proctop, or Python 3.9 to 3.14",
			  minor);
		return -ENOTSUP;
	}
	interpreter->layout = python_layout_of(minor);

	const int result =
		minor >= PYTHON_FIRST_PUBLISHING ? read_published(interpreter, memory, error) : 0;
	/* A process that has only just started is not relocated yet. */
	return result == 0 && !interpreter_is_there(interpreter, memory) ? -ENOENT : result;
}

static unsigned minor_version(const uint64_t *addresses, struct remote_memory *memory)
{
	if (addresses[VERSION_NUMBER])
		return memory_word(memory, addresses[VERSION_NUMBER]) >> 16 & UINT8_MAX;
	return addresses[SINCE_3_10] ? 10 : addresses[SINCE_3_9] ? 9 : 0;
}

static int examine(int proc_fd, pid_t pid, struct cpython *found, struct error *error)
{
	struct python_files files = { 0 };
	uint64_t addresses[SYMBOL_COUNT] = { 0 };
	struct remote_memory memory;
	int result = read_maps(proc_fd, pid, &files);

	if (error_is_denial(result))
		return explain_hidden_maps(proc_fd, pid, error);
	if (result < 0 || !files.has_sign)
		return error_is_shortage(result) ? result : -ENOENT;
	if ((result = find_symbols(proc_fd, pid, &files, addresses, error)) < 0)
		return result;
	if ((result = interpreter_open_memory(proc_fd, pid, &memory)) < 0)
		return error_is_denial(result) ? explain_denial(proc_fd, error) : result;
	*found = (struct cpython){ minor_version(addresses, &memory), addresses[RUNTIME],
				   .code_type = addresses[CODE_TYPE] };
	result = memory.has_failed ? -ENOENT : interpreter_learn_layout(found, &memory, error);
	file_close(memory.fd);
	return result;
}

int interpreter_find(int proc_fd, pid_t pid, struct cpython *found, struct error *error)
{
	const int result = examine(proc_fd, pid, found, error);
	char first;

	/* The files of a process that ends meanwhile are missing or refused too. */
	if (!error->text[0] || readlinkat(proc_fd, path_in(pid, "exe").text, &first, 1) >= 0 ||
	    error_is_denial(-errno))
		return result;
	error->text[0] = '\0';
	return -ENOENT;
}
