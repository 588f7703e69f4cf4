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

int reader_read(struct reader *reader, struct watched *watched, enum origin origin,
		struct proc_path path, struct span *text)
{
	struct read_guard *guard = reader->guard;

	*text = span_of("");
	if (watched->stuck & ORIGIN(origin) || guard->is_last_scanner)
		return -EWOULDBLOCK;
	guard->watched = watched;
	guard->origin = origin;
	reader->pid = watched->pid;
	reader->origin = origin;

	uint64_t turn = atomic_fetch_add(&guard->turn, 1) + 1;
	const int result =
		file_read_record(reader->proc_fd, path.text, RECORD_LIMIT, &reader->buffer);
	if (!atomic_compare_exchange_strong(&guard->turn, &turn, turn + 1))
		longjmp(reader->abandoned, 1);
	*text = buffer_span(&reader->buffer);
	return result;
}

bool read_guard_seize(struct read_guard *guard, uint64_t turn)
{
	if (!atomic_compare_exchange_strong(&guard->turn, &turn, turn + 1))
		return false;
	guard->watched->stuck |= ORIGIN(guard->origin);
	return true;
}
