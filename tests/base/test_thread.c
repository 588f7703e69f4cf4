#include "proctop/base/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "proctop/base/array.h"
#include "support/test.h"

enum {
	PATIENCE_MS = 10000
};

/* An async call that waits for a word from the test. */
struct gated {
	struct async_call async_call;
	int go_fd;
	int destroyed_fd;
	atomic_int destructions;
	sigset_t blocked;
};

static bool rings_within(int fd, int wait_ms)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, wait_ms) == 1;
}

static void run_gated(struct async_call *async_call)
{
	struct gated *gated = CONTAINER_OF(async_call, struct gated, async_call);

	rings_within(gated->go_fd, PATIENCE_MS);
	pthread_sigmask(SIG_BLOCK, NULL, &gated->blocked);
}

static void destroy_gated(struct async_call *async_call)
{
	struct gated *gated = CONTAINER_OF(async_call, struct gated, async_call);
	const int fd = gated->destroyed_fd;

	atomic_fetch_add(&gated->destructions, 1);
	wakeup_signal(fd);
}

static void gated_init(struct gated *gated)
{
	*gated = (struct gated){
		.async_call = { .run = run_gated, .destroy = destroy_gated },
		.go_fd = wakeup_open(),
		.destroyed_fd = wakeup_open(),
	};
}

static void gated_expect_end(struct gated *gated)
{
	assert_true(rings_within(gated->destroyed_fd, PATIENCE_MS));
	wakeup_clear(gated->destroyed_fd);
	assert_int_equal(atomic_load(&gated->destructions), 1);
	close(gated->go_fd);
	close(gated->destroyed_fd);
}

static void gated_finish(struct gated *gated)
{
	wakeup_signal(gated->go_fd);
	assert_true(rings_within(gated->async_call.done_fd, PATIENCE_MS));
	assert_true(async_call_is_done(&gated->async_call));
}

static void test_one_clearing_silences_many_rings(void **state)
{
	const int fd = wakeup_open();

	(void)state;
	assert_int_equal(fcntl(fd, F_GETFD), FD_CLOEXEC);
	wakeup_clear(fd);
	assert_false(rings_within(fd, 0));
	wakeup_signal(fd);
	wakeup_signal(fd);
	assert_true(rings_within(fd, 0));
	wakeup_clear(fd);
	assert_false(rings_within(fd, 0));
	close(fd);
}

static void test_a_finished_async_call_lasts_until_it_is_dropped(void **state)
{
	struct gated gated;

	(void)state;
	gated_init(&gated);
	assert_int_equal(async_call_start(&gated.async_call), 0);
	assert_false(async_call_is_done(&gated.async_call));
	assert_false(rings_within(gated.async_call.done_fd, 0));
	gated_finish(&gated);
	assert_false(rings_within(gated.destroyed_fd, 20));
	async_call_drop(&gated.async_call);
	gated_expect_end(&gated);
}

static void test_an_abandoned_async_call_cleans_up_after_itself(void **state)
{
	struct gated gated;

	(void)state;
	gated_init(&gated);
	assert_int_equal(async_call_start(&gated.async_call), 0);

	const int done_fd = gated.async_call.done_fd;
	async_call_drop(&gated.async_call);
	assert_int_equal(atomic_load(&gated.destructions), 0);
	wakeup_signal(gated.go_fd);
	gated_expect_end(&gated);
	assert_int_equal(fcntl(done_fd, F_GETFD), -1);
}

static void test_a_new_thread_takes_faults_and_no_other_signal(void **state)
{
	struct gated gated;
	sigset_t ours;

	(void)state;
	gated_init(&gated);
	assert_int_equal(async_call_start(&gated.async_call), 0);
	gated_finish(&gated);
	assert_true(sigismember(&gated.blocked, SIGWINCH));
	assert_true(sigismember(&gated.blocked, SIGTERM));
	assert_false(sigismember(&gated.blocked, SIGSEGV));
	pthread_sigmask(SIG_BLOCK, NULL, &ours);
	assert_false(sigismember(&ours, SIGTERM));
	async_call_drop(&gated.async_call);
	gated_expect_end(&gated);
}

static void test_an_async_call_that_cannot_start_is_destroyed(void **state)
{
	struct gated gated;
	struct rlimit usual;

	(void)state;
	gated_init(&gated);
	assert_int_equal(getrlimit(RLIMIT_NOFILE, &usual), 0);
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, usual.rlim_max }), 0);

	const int result = async_call_start(&gated.async_call);
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &usual), 0);
	assert_int_equal(result, -EMFILE);
	gated_expect_end(&gated);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_one_clearing_silences_many_rings),
		cmocka_unit_test(test_a_finished_async_call_lasts_until_it_is_dropped),
		cmocka_unit_test(test_an_abandoned_async_call_cleans_up_after_itself),
		cmocka_unit_test(test_a_new_thread_takes_faults_and_no_other_signal),
		cmocka_unit_test(test_an_async_call_that_cannot_start_is_destroyed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
