#include "proctop/profile/python.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "proctop/base/dir.h"
#include "proctop/base/file.h"
#include "stack.h"

enum {
	LIST_TRIES = 3,
	STATUS_LIMIT = 1 << 16,
};

struct known_thread {
	pid_t inner_id; /* in the process's own PID namespace */
	pid_t tid;
	uint64_t visited_in; /* the walk */
};

struct python_process {
	int proc_fd;
	pid_t pid;
	struct cpython interpreter;
	bool is_nested; /* in another PID namespace */
	uint64_t walks;
	uint64_t listed_in;		       /* the walk */
	ARRAY_OF(struct known_thread) threads; /* in rising order of inner id */
	thread_state_array states;
	struct python_stack stack;
};

/* It is the last of NSpid, which kernels before 4.1 lack. */
static pid_t inner_id_of(const struct python_process *process, pid_t tid)
{
	struct buffer status = { 0 };
	uint64_t id = (uint64_t)tid;
	char path[64];

	string_printf(path, sizeof path, "%d/task/%d/status", process->pid, tid);
	file_read(process->proc_fd, path, STATUS_LIMIT, &status);
	for (struct span rest = buffer_span(&status); rest.length;) {
		struct span line = span_cut(&rest, '\n');

		if (span_strip_prefix(&line, "NSpid:"))
			while (span_numbers(&line, &id, 1))
				;
	}
	buffer_free(&status);
	return (pid_t)id;
}

int python_process_find(int proc_fd, pid_t pid, struct python_process **found, struct error *error)
{
	struct python_process process = { .proc_fd = proc_fd, .pid = pid };

	error->text[0] = '\0';

	const int result = interpreter_find(proc_fd, pid, &process.interpreter, error);
	if (result < 0)
		return result;
	process.is_nested = inner_id_of(&process, pid) != pid;
	if (!(*found = malloc(sizeof process)))
		return -ENOMEM;
	**found = process;
	return 0;
}

void python_process_free(struct python_process *process)
{
	if (!process)
		return;
	free(process->threads.items);
	free(process->states.items);
	stack_free(&process->stack);
	free(process);
}

static int compare_inner_ids(const void *left, const void *right)
{
	return COMPARE(*(const pid_t *)left, *(const pid_t *)right);
}

static void list_threads(struct python_process *process)
{
	int_array tids = { 0 };
	char path[32];

	process->listed_in = process->walks;
	process->threads.count = 0;
	dir_list_numbers(process->proc_fd,
			 string_printf(path, sizeof path, "%d/task", process->pid), &tids);
	for (size_t i = 0; i < tids.count; i++) {
		const pid_t tid = tids.items[i];
		const struct known_thread thread = { process->is_nested ? inner_id_of(process, tid)
									: tid,
						     .tid = tid };

		(void)ARRAY_PUSH(&process->threads, thread);
	}
	ARRAY_SORT(&process->threads, compare_inner_ids);
	free(tids.items);
}

/*
 * Before 3.11 Python knows only the pthread_t, and early releases of 3.11 keep the parent's id
 * after a fork. The C library has the id at one of these places.
 */
static struct known_thread *match_thread(struct python_process *process,
					 struct remote_memory *memory, struct thread_state state)
{
#ifdef __x86_64__
	static const uint16_t id_offsets[] = { 720 /* glibc */, 48 /* musl */ };
#else
	static const uint16_t id_offsets[] = { 208, 32 };
#endif
	struct known_thread *thread =
		ARRAY_FIND(&process->threads, &state.native_id, compare_inner_ids);

	for (size_t i = 0; !thread && i < ARRAY_SIZE(id_offsets); i++) {
		memory_forget(memory);

		const pid_t id = memory_int(memory, state.pthread + id_offsets[i]);
		thread = ARRAY_FIND(&process->threads, &id, compare_inner_ids);
	}
	return thread;
}

static bool list_states(struct python_process *process, struct remote_memory *memory)
{
	for (int i = 0; i < LIST_TRIES; i++) {
		if (thread_states_read(&process->interpreter, memory, &process->states))
			return true;
		memory_forget(memory);
	}
	return false;
}

static void visit_threads(struct python_process *process, struct remote_memory *memory,
			  struct python_visitor *visitor)
{
	process->walks++;
	for (size_t i = 0; i < process->states.count; i++) {
		const struct thread_state state = process->states.items[i];
		struct known_thread *thread = match_thread(process, memory, state);

		if (!thread && process->listed_in != process->walks) {
			list_threads(process);
			thread = match_thread(process, memory, state);
		}
		/* A thread that has entered a subinterpreter has a state in each. */
		if (!thread || thread->visited_in == process->walks)
			continue;
		thread->visited_in = process->walks;
		if (visitor->wants && !visitor->wants(visitor, thread->tid))
			continue;
		if (!stack_read(&process->interpreter, memory, state.address,
				visitor->wants_all_lines, &process->stack))
			visitor->take(visitor, thread->tid, NULL);
		else if (process->stack.frames.count)
			visitor->take(visitor, thread->tid, &process->stack);
	}
}

int python_process_walk(struct python_process *process, struct python_visitor *visitor)
{
	struct remote_memory memory;
	int result = interpreter_open_memory(process->proc_fd, process->pid, &memory);

	if (result < 0)
		return error_is_shortage(result) ? result : -ESRCH;
	result = !interpreter_is_there(&process->interpreter, &memory) ? -ESRCH
		 : list_states(process, &memory)		       ? 0
								       : -EAGAIN;
	if (result == 0)
		visit_threads(process, &memory, visitor);
	file_close(memory.fd);
	return result;
}

const char *python_file_label(const char *path)
{
	const char *slash = strrchr(path, '/');

	if (slash && strncmp(slash, "/__", strlen("/__")) == 0) /* __init__.py, __main__.py */
		slash = memrchr(path, '/', (size_t)(slash - path));
	return slash ? slash + 1 : path;
}
