#include "reader.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "proctop/base/file.h"

/* `status` lists every supplementary group, of which there may be 65,536. */
#define RECORD_LIMIT ((size_t)1 << 20)

static char *put_number(char *out, pid_t number)
{
	char digits[12];
	size_t count = 0;

	do {
		digits[count++] = (char)('0' + number % 10);
		number /= 10;
	} while (number > 0);
	while (count)
		*out++ = digits[--count];
	*out++ = '/';
	return out;
}

struct proc_path proc_path(pid_t pid, pid_t tid, const char *name)
{
	struct proc_path path;
	char *end = put_number(path.text, pid);

	path.pid = pid;
	path.tid = tid;
	if (tid)
		end = put_number(stpcpy(end, "task/"), tid);
	span_copy(span_of(name), end, sizeof path.text - (size_t)(end - path.text));
	return path;
}

bool proc_has_ended(int proc_fd, pid_t pid, pid_t tid)
{
	const struct proc_path path = proc_path(pid, tid, "stat");
	struct stat file;

	return fstatat(proc_fd, path.text, &file, 0) && (errno == ENOENT || errno == ESRCH);
}

static enum cached_file cached_as(enum proc_file proc_file, const struct proc_path *path)
{
	if (path->tid)
		return proc_file == FROM_IO && path->tid == path->pid ? CACHED_MAIN_THREAD_IO
								      : CACHED_NEVER;
	if (proc_file == FROM_STAT)
		return CACHED_STAT;
	if (proc_file == FROM_STATM)
		return CACHED_STATM;
	return proc_file == FROM_IO ? CACHED_IO : CACHED_NEVER;
}

static uint64_t announce(struct reader *reader, pid_t pid, uint32_t *stuck, uint32_t file)
{
	struct read_guard *guard = reader->guard;

	guard->stuck = stuck;
	guard->file = reader->file = file;
	reader->pid = pid;
	atomic_store_explicit(&guard->is_of_host, !pid, memory_order_relaxed);
	return atomic_fetch_add(&guard->turn, 1) + 1;
}

/* Does not return if another scanner has taken over, and then closes the descriptor. */
static void conclude(struct reader *reader, uint64_t turn, int fd)
{
	if (atomic_compare_exchange_strong(&reader->guard->turn, &turn, turn + 1))
		return;
	file_close(fd);
	longjmp(reader->abandoned, 1);
}

int reader_read(struct reader *reader, struct proc_entry *proc, enum proc_file proc_file,
		struct proc_path path, struct span *text)
{
	struct read_guard *guard = reader->guard;

	*text = span_of("");
	if (proc->stuck & PROC_FILE(proc_file) || guard->is_last_scanner)
		return -EWOULDBLOCK;

	const enum cached_file file =
		path.pid == proc->pid ? cached_as(proc_file, &path) : CACHED_NEVER;
	int fd = cached_fds_take(reader->fd_cache, &proc->cached, file);
	const uint64_t turn = announce(reader, proc->pid, &proc->stuck, PROC_FILE(proc_file));
	const int result = file_read_kept_record(&fd, reader->proc_fd, path.text, RECORD_LIMIT,
						 &reader->buffer);

	conclude(reader, turn, fd);
	if (result == 0)
		cached_fds_offer(reader->fd_cache, &proc->cached, file, fd);
	else
		file_close(fd);
	*text = buffer_span(&reader->buffer);
	return result;
}

int reader_read_host(struct reader *reader, uint32_t *stuck, uint32_t file, const char *path,
		     struct span *text)
{
	*text = span_of("");
	if (*stuck & file)
		return -EWOULDBLOCK;

	const uint64_t turn = announce(reader, 0, stuck, file);
	const int result = file_read(reader->proc_fd, path, HOST_FILE_LIMIT, &reader->buffer);

	conclude(reader, turn, -1);
	if (result == 0)
		*text = buffer_span(&reader->buffer);
	return result;
}

int reader_call_host(struct reader *reader, uint32_t *stuck, uint32_t file,
		     void (*call)(void *context, struct buffer *scratch), void *context)
{
	if (*stuck & file)
		return -EWOULDBLOCK;

	const uint64_t turn = announce(reader, 0, stuck, file);
	call(context, &reader->buffer);
	conclude(reader, turn, -1);
	return 0;
}

bool read_guard_seize(struct read_guard *guard, uint64_t turn)
{
	if (!atomic_compare_exchange_strong(&guard->turn, &turn, turn + 1))
		return false;
	*guard->stuck |= guard->file;
	return true;
}
