#include <sys/sysmacros.h>

#include "proctop/procfs/locks.h"
#include "support/test.h"

static struct file_lock lock_of(const char *line)
{
	struct file_lock lock;

	assert_true(lock_line_parse(span_of(line), &lock));
	return lock;
}

static void holders_and_waiters_of_both_files(void **state)
{
	const struct file_lock holder = lock_of("12: POSIX  ADVISORY  WRITE 686 fe:1a:1234 8 15");
	const struct file_lock waiter =
		lock_of("12:  -> OFDLCK ADVISORY  READ -1 fe:1a:1234 0 EOF");
	const struct file_lock own = lock_of("lock:\t1: FLOCK  ADVISORY  WRITE 7 00:1f:99 0 EOF");

	(void)state;
	assert_true(holder.number == 12 && !holder.is_waiting && holder.is_write);
	assert_true(holder.kind == LOCK_KIND_POSIX && holder.pid == 686);
	assert_true(holder.file.device == makedev(254, 26) && holder.file.inode == 1234);
	assert_true(holder.first == 8 && holder.last == 15);
	assert_true(waiter.is_waiting && !waiter.is_write && waiter.kind == LOCK_KIND_OFD);
	assert_true(waiter.pid == -1 && waiter.last == UINT64_MAX);
	assert_true(own.kind == LOCK_KIND_FLOCK && own.file.inode == 99);
	assert_int_equal(lock_of("3: DELEG  ACTIVE    READ 9 08:01:5 0 EOF").kind, LOCK_KIND_LEASE);
}

static void other_lines_are_refused(void **state)
{
	static const char *const lines[] = { "", "pos:\t0",
					     "1: POSIX  *NOINODE* WRITE 5 <none>:0 0 EOF",
					     "1: UNKNOWN UNKNOWN  READ 5 08:01:5 0 EOF",
					     "1: POSIX  ADVISORY  WRITE 686 08:01:1234 0" };
	struct file_lock lock;

	(void)state;
	for (size_t i = 0; i < sizeof lines / sizeof *lines; i++)
		assert_false(lock_line_parse(span_of(lines[i]), &lock));
}

static bool conflict(const char *a, const char *b)
{
	const struct file_lock locks[] = { lock_of(a), lock_of(b) };

	assert_int_equal(locks_conflict(&locks[0], &locks[1]),
			 locks_conflict(&locks[1], &locks[0]));
	return locks_conflict(&locks[0], &locks[1]);
}

static void a_conflict_takes_one_file_one_family_a_writer_and_an_overlap(void **state)
{
	static const char reader[] = "1: POSIX ADVISORY READ 1 08:01:5 10 19";

	(void)state;
	assert_true(conflict(reader, "2: OFDLCK ADVISORY WRITE -1 08:01:5 19 EOF"));
	assert_false(conflict(reader, "2: OFDLCK ADVISORY WRITE -1 08:01:5 20 EOF"));
	assert_false(conflict(reader, "2: OFDLCK ADVISORY READ -1 08:01:5 0 EOF"));
	assert_false(conflict(reader, "2: POSIX ADVISORY WRITE 2 08:02:5 0 EOF"));
	assert_false(conflict(reader, "2: FLOCK ADVISORY WRITE 2 08:01:5 0 EOF"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(holders_and_waiters_of_both_files),
		cmocka_unit_test(other_lines_are_refused),
		cmocka_unit_test(a_conflict_takes_one_file_one_family_a_writer_and_an_overlap),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
