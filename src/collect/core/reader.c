#include "reader.h"

#include <errno.h>
#include <string.h>

#include "proctop/base/file.h"

/* `status` lists every supplementary group, of which there may be 65,536. */
#define RECORD_LIMIT ((size_t)1 << 20)

static int *fd_place(const struct reader *reader, struct proc_entry *proc, enum proc_file file,
		     const struct proc_path *path)
{
	if (path->pid != proc->pid)
		return NULL;
	if (!path->tid)
		return cached_fd_place(&proc->cached, cached_fd_slot(file));
	if (file == FROM_SCHEDSTAT)
		return cached_schedstat_place(reader->fd_cache, &proc->cached, path->pid,
					      path->tid);
	return file == FROM_IO && path->tid == path->pid ? &proc->cached.fds[CACHED_MAIN_THREAD_IO]
							 : NULL;
}

static uint64_t announce(struct reader *reader, pid_t pid, proc_file_set *stuck, proc_file_set file)
{
	struct read_guard *guard = reader->guard;

	guard->stuck = reader->stuck = stuck;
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

int reader_fetch(struct reader *reader, struct proc_entry *proc, enum proc_file file,
		 struct proc_path path, path_fetcher *fetch, struct span *text)
{
	struct read_guard *guard = reader->guard;

	*text = span_of("");
	if (proc->stuck & PROC_FILE(file) || guard->is_last_scanner)
		return -EWOULDBLOCK;

	int *place = fd_place(reader, proc, file, &path);
	int fd = cached_fds_take(reader->fd_cache, place);
	const uint64_t turn = announce(reader, proc->pid, &proc->stuck, PROC_FILE(file));
	const int result = fetch ? fetch(reader->proc_fd, path.text, &reader->buffer)
				 : file_read_kept_record(&fd, reader->proc_fd, path.text,
							 RECORD_LIMIT, &reader->buffer);

	conclude(reader, turn, fd);
	if (result == 0 && !fetch)
		cached_fds_offer(reader->fd_cache, &proc->cached, place, fd);
	else
		file_close(fd);
	*text = buffer_span(&reader->buffer);
	return result;
}

int reader_read_host(struct reader *reader, proc_file_set *stuck, const struct quick_read *read,
		     struct span *text)
{
	const struct quick_read own = *read; /* another scanner may free the queue */
	_Alignas(max_align_t) char data[QUICK_DATA_LIMIT];
	int result = 0;

	*text = span_of("");
	if (*stuck >> own.file & 1)
		return -EWOULDBLOCK;
	if (own.size)
		memcpy(data, own.data, MIN(own.size, sizeof data));

	int fd = own.kept_fd ? *own.kept_fd : -1;
	if (own.kept_fd) /* whoever hangs in a read must be the one to close the file */
		*own.kept_fd = -1;

	const uint64_t turn = announce(reader, 0, stuck, PROC_FILE(own.file));
	reader->buffer.length = 0;
	if (own.call)
		own.call(data, &reader->buffer);
	else
		result = file_read_kept(&fd, reader->proc_fd, own.path, HOST_FILE_LIMIT,
					&reader->buffer);
	conclude(reader, turn, fd);
	if (own.kept_fd && reader->fd_cache->room)
		*own.kept_fd = fd;
	else
		file_close(fd);
	if (own.size)
		memcpy(own.data, data, MIN(own.size, sizeof data));
	if (result == 0)
		*text = buffer_span(&reader->buffer);
	return result;
}

bool read_guard_seize(struct read_guard *guard, uint64_t turn)
{
	if (!atomic_compare_exchange_strong(&guard->turn, &turn, turn + 1))
		return false;
	*guard->stuck |= guard->file;
	return true;
}
