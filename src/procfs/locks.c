#include "proctop/procfs/locks.h"

#include <limits.h>
#include <sys/sysmacros.h>

#include "proctop/base/array.h"

static bool parse_kind(struct span word, enum lock_kind *kind)
{
	static const char *const words[LOCK_KIND_COUNT] = {
		[LOCK_KIND_FLOCK] = "FLOCK",
		[LOCK_KIND_POSIX] = "POSIX",
		[LOCK_KIND_OFD] = "OFDLCK",
		[LOCK_KIND_LEASE] = "LEASE",
	};

	for (*kind = 0; *kind < LOCK_KIND_COUNT; (*kind)++)
		if (span_is(word, words[*kind]))
			return true;
	*kind = LOCK_KIND_LEASE;
	return span_is(word, "DELEG"); /* the NFS server's lease */
}

/* "MAJOR:MINOR:INODE", the first two in hexadecimal. */
static bool parse_file(struct span word, struct file_id *file)
{
	uint64_t major_number;
	uint64_t minor_number;

	if (!span_to_hex(span_cut(&word, ':'), &major_number) ||
	    !span_to_hex(span_cut(&word, ':'), &minor_number))
		return false;
	file->device = makedev((unsigned)major_number, (unsigned)minor_number);
	return span_to_u64(word, &file->inode);
}

static bool parse_range(struct span rest, struct file_lock *lock)
{
	const struct span first = span_word(&rest);
	const struct span last = span_word(&rest);

	lock->last = UINT64_MAX;
	return span_to_u64(first, &lock->first) &&
	       (span_is(last, "EOF") || span_to_u64(last, &lock->last));
}

bool lock_line_parse(struct span line, struct file_lock *lock)
{
	int64_t pid;

	span_strip_prefix(&line, "lock:");

	struct span word = span_word(&line);
	if (!span_strip_suffix(&word, ":") || !span_to_u64(word, &lock->number))
		return false;
	word = span_word(&line);
	lock->is_waiting = span_is(word, "->");
	if (!parse_kind(lock->is_waiting ? span_word(&line) : word, &lock->kind))
		return false;
	span_word(&line); /* ADVISORY, or the state of a lease */
	lock->is_write = span_is(span_word(&line), "WRITE");
	if (!span_to_i64(span_word(&line), &pid) || pid < INT_MIN || pid > INT_MAX)
		return false;
	lock->pid = (pid_t)pid;
	return parse_file(span_word(&line), &lock->file) && parse_range(line, lock);
}

/* POSIX and OFD locks hold each other up; flock() knows only its own. */
static enum lock_kind family_of(const struct file_lock *lock)
{
	return lock->kind == LOCK_KIND_OFD ? LOCK_KIND_POSIX : lock->kind;
}

bool locks_conflict(const struct file_lock *a, const struct file_lock *b)
{
	return file_id_compare(a->file, b->file) == 0 && family_of(a) == family_of(b) &&
	       (a->is_write || b->is_write) && a->first <= b->last && b->first <= a->last;
}

int file_id_compare(struct file_id a, struct file_id b)
{
	return a.device != b.device ? COMPARE(a.device, b.device) : COMPARE(a.inode, b.inode);
}
